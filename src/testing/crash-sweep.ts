import type { Operator } from "../operator/operator.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import { printable } from "../status/printable.js";
import type { AuditOptions } from "./audit-api.js";
import { crashRun, type Run } from "./crash-run.js";
import { differences, varyingPaths } from "./end-state.js";
import type { Scenario, ScenarioOptions } from "./scenario-api.js";

export interface SweepOptions extends Omit<ScenarioOptions, "operator" | "audit"> {
  /** The operator, or a function that makes one for each run, such as one with a stand-in for the outside world. */
  operator: Operator | ((scenario: Scenario) => Operator | Promise<Operator>);
  /** The life to repeat. Each step changes something and waits for the result. States are compared after each. */
  steps: readonly ((scenario: Scenario) => unknown)[];
  /** The run's share of what lies outside the cluster, as JSON values. It is compared like the objects. */
  snapshot?: (scenario: Scenario) => unknown;
  audit?: AuditOptions;
  /** Runs at once. It must be 1 for an operator with cluster-scoped parents. Default: 4. */
  concurrency?: number;
  /** Crash only after this write, counting from 1, to look into a failure. Default: after each. */
  only?: number;
}

export interface SweepResult {
  /** The writes of the undisturbed run. */
  writes: number;
  /** The write after which each run was killed, in order. */
  crashes: string[];
  /** The values that differ between two undisturbed runs. Only their presence was compared. */
  varying: string[];
}

const shownRuns = 3;
const shownProblems = 10;

/**
 * Runs the steps undisturbed, and then once for each write, killing and restarting the operator after that write.
 * Rejects if a run ends a step in another state than the undisturbed one, or if the auditor finds anything.
 */
export async function crashSweep(options: SweepOptions): Promise<SweepResult> {
  const { concurrency = 4, only } = options;
  checkOptions(options, concurrency);
  const undisturbed = async (): Promise<Run> => {
    const run = await crashRun(options);
    const left = run.leftovers.map((name) => `${name} is left, and the next run would act on it. Delete it in a step.`);
    if (run.problems.length + left.length > 0) throw failure("The undisturbed run fails", [...run.problems, ...left]);
    return run;
  };
  // A second run shows which values are random or assigned by the server, such as a password or a cluster IP.
  const [expected, again] = (await runAll([1, 2], concurrency, undisturbed)) as [Run, Run];
  const varying = expected.states.map((state, step) => varyingPaths(state, again.states[step] ?? state));
  const problemsOf = (run: Run): string[] => [
    ...run.states.flatMap((state, step) =>
      differences(expected.states[step] ?? state, state, varying[step] ?? []).map(
        (line) => `After step ${step + 1}, ${line}`,
      ),
    ),
    ...run.problems,
  ];
  if (problemsOf(again).length > 0) throw failure("Two undisturbed runs end differently", problemsOf(again));
  if (expected.writes === 0)
    throw new Error("The operator wrote nothing in these steps, so there is nothing to sweep.");

  const crashes: string[] = [];
  const failures: Error[] = [];
  const crash = async (write: number): Promise<boolean> => {
    if (failures.length >= shownRuns) return false;
    const run = await crashRun(options, write);
    if (run.crash) crashes[write - 1] = run.crash;
    const how = run.crash ? `Killed after write ${write} (${run.crash})` : `In a run of fewer than ${write} writes`;
    if (problemsOf(run).length > 0)
      failures.push(failure(`${how}; to repeat it, pass \`only: ${write}\``, problemsOf(run)));
    return run.crash !== undefined;
  };
  const writes = only ? [only] : Array.from({ length: expected.writes }, (_, index) => index + 1);
  await runAll(writes, concurrency, crash);
  // The number of status writes depends on timing, so other runs may go on for longer than the counted one.
  for (let write = expected.writes + 1; !only && write <= again.writes; write++) await crash(write);
  if (failures.length > 0) throw new Error(failures.map(({ message }) => message).join("\n\n"));
  if (only && !crashes[only - 1])
    throw new Error(`The operator made fewer than ${only} writes, so it was never killed.`);
  return { writes: expected.writes, crashes: crashes.filter(Boolean), varying: [...new Set(varying.flat())] };
}

/** Lets every run that has begun end and close its scenario, also when another has failed. */
async function runAll<T>(items: number[], concurrency: number, run: (item: number) => Promise<T>): Promise<T[]> {
  const errors: unknown[] = [];
  const results = await mapConcurrently(items, concurrency, async (item) =>
    errors.length > 0 ? undefined : run(item).catch((error: unknown) => void errors.push(error)),
  );
  if (errors.length > 0) throw errors[0];
  return results as T[];
}

function checkOptions({ steps, only, operator }: SweepOptions, concurrency: number): void {
  if (!Array.isArray(steps as unknown) || steps.length === 0) throw new Error("crashSweep needs at least one step.");
  for (const [name, value] of Object.entries({ concurrency, only })) {
    if (value === undefined || (Number.isInteger(value) && value > 0)) continue;
    throw new Error(`crashSweep: ${name} must be a whole number above 0, not ${value}.`);
  }
  const shared = typeof operator === "function" ? undefined : operator.controllers.find(({ kind }) => !kind.namespaced);
  if (shared && concurrency > 1) {
    throw new Error(
      `${shared.kind.kind} is cluster-scoped, so runs at the same time would act on each other's objects. ` +
        "Pass `concurrency: 1`, and use a control plane that no other test shares.",
    );
  }
}

function failure(heading: string, problems: readonly string[]): Error {
  const more = problems.length > shownProblems ? [`and ${problems.length - shownProblems} more`] : [];
  const lines = [...problems.slice(0, shownProblems), ...more].flatMap((problem) => problem.split("\n"));
  return new Error([`${heading}:`, ...lines.map((line) => `  ${printable(line)}`)].join("\n"));
}
