import { operator } from "trueup";
import { greetings } from "./greeting.js";

// The name labels every child in the cluster, so settle on it before the first release.
export default operator({ name: "my-operator", controllers: [greetings] });
