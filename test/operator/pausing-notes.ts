import { controller, external, one, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { z } from "zod";
import { Note } from "./resources.js";

// Stops its own process in the step that a Note's text names, so that it wakes in mid-pass, ahead of every timer.

let text = "";

function pausesIn(step) {
  if (text !== step) return false;
  text = "";
  console.log("pausing");
  return process.kill(process.pid, "SIGSTOP");
}

const notes = controller(Note, {
  children: {
    card: one(ConfigMap),
    thing: external({
      identity: z.object({}),
      observe: async () => ({ exists: !pausesIn("observe") }),
      create: async () => console.log("called create"),
      delete: async () => {},
    }),
  },
  build: ({ parent }) => {
    text = parent.spec.text;
    const data = { paused: String(pausesIn("build")) };
    return { card: ConfigMap.plan({ metadata: { name: parent.metadata.name }, data }), thing: { identity: {} } };
  },
});

export default operator({ name: "notes", controllers: [notes] });
