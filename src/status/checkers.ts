import { conditionsOf, generationOf, observedGeneration } from "./conditions.js";
import { type Facts, type Rule, rules } from "./rules.js";

export interface Violation {
  /** Flux's id of the rule, such as `FAIL0007`. */
  rule: string;
  message: string;
}

export interface CheckResult {
  failures: Violation[];
  warnings: Violation[];
}

export interface CheckOptions {
  /** The condition types for which True means trouble, foremost first. Default: none, not even Stalled. */
  negative?: readonly string[] | undefined;
}

/** Judges the status that a controller left at the end of a pass. */
export function checkFinal(object: unknown, options: CheckOptions = {}): CheckResult {
  return applyRules(factsOf(object, options), ["final", "both"]);
}

/** Judges any status, also one written in mid-pass. */
export function checkInProgress(object: unknown): CheckResult {
  return applyRules(factsOf(object, {}), ["in-progress", "both"]);
}

export function factsOf(object: unknown, { negative = [] }: CheckOptions): Facts {
  const conditions = conditionsOf(object);
  const find = (type: string) => conditions.find((condition) => condition.type === type);
  return {
    generation: generationOf(object) ?? 0,
    root: observedGeneration(object) ?? 0,
    conditions,
    negative,
    ready: find("Ready"),
    reconciling: find("Reconciling"),
    stalled: find("Stalled"),
  };
}

export function applyRules(facts: Facts, checkers: readonly Rule["checkers"][]): CheckResult {
  const result: CheckResult = { failures: [], warnings: [] };
  for (const rule of rules) {
    const message = checkers.includes(rule.checkers) && rule.violation(facts);
    if (message) result[rule.id.startsWith("FAIL") ? "failures" : "warnings"].push({ rule: rule.id, message });
  }
  return result;
}
