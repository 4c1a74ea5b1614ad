import { Command, InvalidArgumentError, Option } from "commander";
import { type SelectionOptions, withSelection } from "./selection-options.js";

export interface WhyFlags extends SelectionOptions {
  wait?: boolean;
  /** In seconds. */
  timeout: number;
  kstatus?: boolean;
}

const secondsIn: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };
const durationPart = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
const week = 7 * 24 * 3600;

/** kubectl's durations. A bare number is in seconds. */
function parseDuration(typed: string): number {
  const text = /^[\d.]+$/.test(typed) ? `${typed}s` : typed;
  if (text === "" || text.replace(durationPart, "") !== "")
    throw new InvalidArgumentError("Write it as 90s, 5m or 1h30m.");
  const parts = [...text.matchAll(durationPart)].map(
    ([, amount, unit = ""]) => Number(amount) * (secondsIn[unit] ?? 0),
  );
  const seconds = parts.reduce((sum, part) => sum + part);
  if (seconds > week) throw new InvalidArgumentError("The most is a week, 168h.");
  return seconds;
}

export function whyCommand(): Command {
  return withSelection(new Command("why"))
    .description("show an object and all that is under it, and find out what keeps it from being ready")
    .option("--wait", "follow the live objects until all are Current or one has failed")
    .addOption(
      new Option("--timeout <duration>", "how long to wait; implies --wait")
        .argParser(parseDuration)
        .default(300, "5m")
        .implies({ wait: true }),
    )
    .option("--kstatus", "judge as kstatus does (Flux, Helm, kpt), not strictly")
    .addHelpText(
      "after",
      "\nExit code: 0 if every object asked for is Current, 1 if one is not, 2 if it could not run.",
    )
    .action(async (args: string[], flags: WhyFlags) => (await import("./why-run.js")).runWhy(args, flags));
}
