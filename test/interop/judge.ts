import { join } from "node:path";
import { root, start } from "../support/cluster.js";

/** The first build of the judge compiles much of client-go. */
export const buildTimeout = 900_000;

// A phrase that only this rule's error has.
const phrases = {
  FAIL0001: "cannot be True when Ready",
  FAIL0002: "must always be present",
  FAIL0003: "False when Reconciling",
  FAIL0004: "False when Stalled",
  FAIL0005: "Only one of",
  FAIL0006: "less than or equal",
  FAIL0007: "False when the ObservedGeneration",
  FAIL0008: "False when any of",
  FAIL0009: "equal to the root",
  FAIL0011: "mid-reconciliation",
  WARN0001: "present when Ready",
  WARN0002: "highest priority",
  WARN0003: "Reconciling condition can be removed",
  WARN0004: "Stalled condition can be removed",
  WARN0005: "Missing ObservedGeneration",
};

export const ruleIds = Object.keys(phrases);

function toRuleIds({ failures, warnings }) {
  return [...failures, ...warnings].map((text) => ruleIds.find((id) => text.includes(phrases[id])) ?? text);
}

/** For each `{ object, negative }`: the rules that Flux finds violated (`final`, `inProgress`), and kstatus's `health`. */
export async function judge(cases) {
  const options = { cwd: join(root, "test/interop/judge"), input: JSON.stringify(cases) };
  const { code, stdout, stderr } = await start("go", ["run", "."], options);
  if (code !== 0) throw new Error(`The Go judge failed:\n${stderr}`);
  return JSON.parse(stdout).map(({ final, inProgress, health }) => ({
    final: toRuleIds(final),
    inProgress: toRuleIds(inProgress),
    health,
  }));
}
