export type { Condition } from "../kinds/object.js";
export { checkFinal, checkInProgress, type CheckResult } from "./checkers.js";
export {
  conditionsOf,
  equalConditions,
  findCondition,
  getCondition,
  mirrorCondition,
  observedGeneration,
  progressive,
  setCondition,
} from "./conditions.js";
export { type Health, kstatusHealth, strictHealth } from "./health.js";
export { aggregateConditions, summarizeConditions } from "./summaries.js";
