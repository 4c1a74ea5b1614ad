import { InvalidArgumentError } from "commander";

const secondsIn: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };
const durationPart = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
const week = 7 * 24 * 3600;

/** One of kubectl's durations, in seconds. A bare number is in seconds. */
export function parseDuration(typed: string): number {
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
