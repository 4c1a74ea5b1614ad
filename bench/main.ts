import { Command, InvalidArgumentError, Option } from "commander";
import { benchmark } from "./benchmark.js";
import { type Name, names } from "./contenders.js";
import { type Phase, phases, type Results, type Settings } from "./figures.js";
import { checkWritable, readResults, writeResults } from "./results-file.js";
import { resultTables, targetTable } from "./table.js";
import { growthOf, sizeBetween, targetsOf } from "./targets.js";

interface Flags extends Settings {
  only: Name[];
  phases: Phase[];
  json?: string;
  report?: string;
  compare?: string;
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

function someOf(flags: string, description: string, known: readonly string[]): Option {
  return new Option(flags, description).default(known, known.join(",")).argParser((text) => {
    const given = text.split(",").map((name) => name.trim());
    const unknown = given.find((name) => !known.includes(name));
    if (unknown === undefined) return [...new Set(given)];
    throw new InvalidArgumentError(`${JSON.stringify(unknown)} is not one of ${known.join(", ")}.`);
  });
}

async function main({ only, phases: wanted, json, report, compare, ...settings }: Flags): Promise<void> {
  // Whatever is wrong with the files shows before the run, not after it.
  const other = compare === undefined ? undefined : await readResults(compare);
  const stored = report === undefined ? undefined : await readResults(report);
  if (other) sizeBetween(stored?.settings ?? settings, other.settings);
  if (json !== undefined) await checkWritable(json);
  const save = async (results: Results): Promise<void> => (json ? writeResults(json, results) : undefined);
  const results = stored ?? (await benchmark({ chosen: only, phases: wanted, settings }, save));
  console.log(`${resultTables(results)}\n\n${targetTable(targetsOf(results))}`);
  if (other) console.log(`\n${targetTable(growthOf(results, other))}`);
  if (results.failures.length > 0) process.exitCode = 1;
}

const program: Command = new Command("npm run bench --")
  .description("Measure trueup beside other operators, each on a fresh local control plane.")
  .option("--parents <n>", "parents to create", count, 1000)
  .option("--children <n>", "ConfigMaps of each parent", count, 5)
  .option("--rounds <n>", "turns of each contender", count, 3)
  .option("--json <file>", "write the results here, after every turn")
  .addOption(someOf("--only <a,b>", "the contenders to run", names))
  .addOption(someOf("--phases <a,b>", "the phases to run; startup and create always do", phases))
  .option("--edits <n>", "single edits in the latency phase", count, 200)
  .option("--idle-seconds <n>", "length of the idle phase", count, 3)
  .option("--floor-concurrency <n>", "the floor's requests in flight", count, 32)
  .option("--peer-concurrency <n>", "passes at once in the other operators; trueup runs 16", count, 16)
  .addOption(new Option("--profile <what>", "profile trueup, or the API server").choices(["cpu", "heap", "server"]))
  .addOption(new Option("--report <file>", "run nothing, and print the results in this file").conflicts("json"))
  .option("--compare <file>", "judge growth against these results, which are for another size")
  .action((flags: Flags) => main(flags).catch((error: Error) => program.error(`error: ${error.message}`)));

await program.parseAsync();
