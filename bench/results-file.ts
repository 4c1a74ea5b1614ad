import { readFile, rename, writeFile } from "node:fs/promises";
import type { Results } from "./figures.js";

/** Replaces the file in one step, so that an interruption leaves the last whole version. */
export async function writeResults(file: string, results: Results): Promise<void> {
  const rounded = (_: string, value: unknown): unknown => (typeof value === "number" ? +value.toFixed(4) : value);
  await writeFile(`${file}.new`, `${JSON.stringify(results, rounded, 2)}\n`);
  await rename(`${file}.new`, file);
}

export async function readResults(file: string): Promise<Results> {
  const text = await readFile(file, "utf8");
  try {
    const results = JSON.parse(text) as Results;
    if (!results.settings || !results.runs) throw new Error("it has no settings or no runs");
    return results;
  } catch (cause) {
    throw new Error(`${file} was not written by the benchmark's --json: ${(cause as Error).message}`, { cause });
  }
}
