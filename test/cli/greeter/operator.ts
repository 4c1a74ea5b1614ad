import { controller, one, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { Farewell, Greeting } from "./resources.js";

const controllers = [Greeting, Farewell].map((kind) =>
  controller(kind, {
    children: { card: one(ConfigMap) },
    build: ({ parent }) => ({ card: ConfigMap.plan({ metadata: { name: parent.metadata.name }, data: parent.spec }) }),
  }),
);

export default operator({ name: "greeter", controllers });
