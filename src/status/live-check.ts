import { isDeepStrictEqual } from "node:util";
import { applyRules, type CheckOptions, type CheckResult, factsOf } from "./checkers.js";
import { isRecord, valueAt } from "./fields.js";
import type { Facts, Rule } from "./rules.js";

export interface LiveOptions extends CheckOptions {
  /** Apply only the in-progress checker. Default: false. */
  inProgress?: boolean | undefined;
}

export interface LiveResult extends CheckResult {
  /** Set if the controller has yet to answer a change, which is nobody's fault. */
  pending?: string;
}

/** Judges an object of a running cluster, whose controller may not have had time to answer the last change. */
export function checkLive(object: unknown, options: LiveOptions = {}): LiveResult {
  return checkAsWritten(factsOf(object, options), [options.inProgress ? "in-progress" : "final", "both"]);
}

/**
 * Judges one of a series of versions, given the one just before it if that is known. The result is `undefined` if the
 * status did not change. Nothing marks the end of a pass, so the final rules apply whenever Reconciling is not True.
 */
export function checkVersion(object: unknown, previous: unknown, options: LiveOptions = {}): LiveResult | undefined {
  const status = valueAt(object, "status");
  if (previous !== undefined && isDeepStrictEqual(status, valueAt(previous, "status"))) return undefined;
  if (previous === undefined && !isRecord(status)) return { failures: [], warnings: [], pending: "no status yet" };

  const facts = factsOf(object, options);
  const midPass = options.inProgress || facts.reconciling?.status === "True";
  const checkers: Rule["checkers"][] = midPass ? ["in-progress", "both"] : ["in-progress", "both", "final"];
  // A status that we saw being written answers for the generation that it was written onto.
  return previous === undefined ? checkAsWritten(facts, checkers) : applyRules(facts, checkers);
}

/** Holds a status to the newest generation that it mentions, since the object may have moved on after the write. */
function checkAsWritten(facts: Facts, checkers: Rule["checkers"][]): LiveResult {
  const mentioned = facts.conditions.reduce((max, each) => Math.max(max, each.observedGeneration ?? 0), facts.root);
  if (mentioned < 1 || mentioned >= facts.generation) return applyRules(facts, checkers);
  const pending = `generation ${facts.generation} has not been observed yet; judged as of generation ${mentioned}`;
  return { ...applyRules({ ...facts, generation: mentioned }, checkers), pending };
}
