import { InvalidArgumentError } from "commander";

/** Collects a flag that may be repeated, or list its values with commas. An empty one must not come to mean "all". */
export function names(value: string, earlier: string[] = []): string[] {
  const given = value.split(",").map((name) => name.trim());
  if (given.includes("")) throw new InvalidArgumentError("A name is empty.");
  return [...new Set([...earlier, ...given])];
}
