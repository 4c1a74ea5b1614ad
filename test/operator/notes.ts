import { controller, one, operator, terminal } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { Note } from "./resources.js";

const notes = controller(Note, {
  children: { card: one(ConfigMap) },
  reads: { maps: ConfigMap },
  resolve: async ({ parent, read }) => {
    if (parent.spec.text === "wait") await read.maps.get("awaited");
  },
  validate: ({ parent }) => {
    if (parent.spec.text === "stall") throw terminal("BadText", "The text is no good");
    if (parent.spec.text === "throw") throw new Error("out of ink");
  },
  build: ({ parent }) => ({ card: ConfigMap.plan({ metadata: { name: parent.metadata.name }, data: parent.spec }) }),
});

export default operator({ name: "notes", controllers: [notes] });
