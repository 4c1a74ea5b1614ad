import { setField } from "../kinds/copy.js";

/** A copy as JSON would carry it, with sorted keys. A null field is one that is not set. */
export function canonical(value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} cannot be sent as JSON`);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => canonical(item ?? null));
  if (value instanceof Date) return value.toJSON();
  const fields = value as Record<string, unknown>;
  const copy: Record<string, unknown> = {};
  for (const name of sortedNames(fields)) {
    const field = fields[name];
    if (field !== undefined && field !== null) setField(copy, name, canonical(field));
  }
  return copy;
}

/** A sort allocates about a kilobyte however short the list, and most lists are in order. */
function sortedNames(fields: object): string[] {
  const names = Object.keys(fields);
  return names.every((name, at) => at === 0 || names[at - 1]! < name) ? names : names.sort();
}
