import { operator } from "trueup";
import { claims } from "./database-claim.js";
import { databases } from "./database.js";

export { DatabaseClaim } from "./database-claim.js";
export { Database } from "./database.js";

export default operator({ name: "claim-operator", controllers: [claims, databases] });
