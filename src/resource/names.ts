import { createHash } from "node:crypto";

export interface ChildNameOptions {
  /** 253 suits most kinds, 63 a Service, Job or Namespace, and 52 a StatefulSet or CronJob. */
  limit: 253 | 63 | 52;
}

type Part = string | number;

const hashLength = 10;

/**
 * A valid name of at most 253 characters, or `limit`: the readable part of `parts`, then a hash of them as given.
 * It is lower case, starts with a letter and has no dots. The same parts give the same name in every release.
 */
export function childName(...parts: Part[]): string;
export function childName(options: ChildNameOptions, ...parts: Part[]): string;
export function childName(...args: (ChildNameOptions | Part)[]): string {
  const [first, ...rest] = args;
  const [limit, parts] = typeof first === "object" && first !== null ? [first.limit, rest] : [253, args];
  if (![253, 63, 52].includes(limit)) throw new Error(`childName: the limit must be 253, 63 or 52, not ${limit}.`);
  if (parts.length === 0) throw new Error("childName needs at least one part.");
  const texts = parts.map((part, index) => {
    if (typeof part === "string" || (typeof part === "number" && Number.isFinite(part))) return String(part);
    const found = typeof part === "object" && part !== null ? "an object" : String(part);
    throw new Error(`childName: part ${index + 1} must be a string or a number, but is ${found}.`);
  });

  // Stored format from here on: another result would replace every child that was named with it. That rules out
  // Unicode's case and normalization tables, which differ between versions of Node.
  const hash = createHash("sha256").update(JSON.stringify(texts)).digest("hex").slice(0, hashLength);
  const words = texts
    .flatMap((text) => text.match(/[A-Za-z0-9]+/g) ?? [])
    .join("-")
    .toLowerCase();
  const readable = (/^[a-z]/.test(words) ? words : `x-${words}`).slice(0, limit - hashLength - 1);
  return `${readable.replace(/-$/, "")}-${hash}`;
}
