import { checkFinal, checkInProgress, kstatusHealth } from "trueup/status";
import { expect, test } from "vitest";
import { generateCases } from "./generate.js";
import { buildTimeout, judge, ruleIds } from "./judge.js";

const ids = ({ failures, warnings }) => [...failures, ...warnings].map(({ rule }) => rule);

test("Flux's checkers and kstatus agree with ours on 10,000 generated objects", { timeout: buildTimeout }, async () => {
  const cases = generateCases(10_000, 1);
  const verdicts = await judge(cases);

  expect(verdicts).toHaveLength(10_000);
  cases.forEach(({ object, negative }, index) => {
    const ours = {
      final: ids(checkFinal(object, { negative })),
      inProgress: ids(checkInProgress(object)),
      health: kstatusHealth(object).health,
    };
    expect(ours, JSON.stringify(cases[index])).toEqual(verdicts[index]);
  });

  // Agreement would mean little if the objects never reached a rule.
  const violated = new Set(verdicts.flatMap(({ final, inProgress }) => [...final, ...inProgress]));
  expect(violated).toEqual(new Set(ruleIds));
  const reached = new Set(cases.map(({ object }, index) => `${object.kind} ${verdicts[index].health}`));
  for (const { object } of cases)
    for (const health of ["Current", "InProgress", "Terminating"])
      expect(reached).toContain(`${object.kind} ${health}`);
  for (const kind of ["Widget", "Deployment", "Pod", "Job", "CustomResourceDefinition"])
    expect(reached).toContain(`${kind} Failed`);
});
