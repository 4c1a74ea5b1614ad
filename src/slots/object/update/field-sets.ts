import { isDeepStrictEqual } from "node:util";
import type { FieldSet } from "../../../kinds/object.js";
import { isRecord } from "../../../status/fields.js";

// In a FieldSet, `f:NAME` is a field, `k:{…}` an item of a keyed list, `v:…` an item of a set, and `.` the place itself.

/** Whether it is held with nothing below it, as a plain value or an atomic list or map is. */
export function isLeaf(fields: FieldSet): boolean {
  for (const path in fields) if (path !== ".") return false;
  return true;
}

/** Whether both hold one and the same value. */
export function overlaps(ours: FieldSet | undefined, theirs: FieldSet | undefined): boolean {
  if (!ours || !theirs) return false;
  if (isLeaf(ours)) return isLeaf(theirs) || "." in theirs;
  return Object.keys(ours).some((path) => path !== "." && overlaps(ours[path], theirs[path]));
}

export type KeyFields = readonly (readonly [name: string, value: unknown])[];

/** Every pass meets the same few keys, such as the names of containers. */
const parsedKeys = new Map<string, KeyFields>();
const mostParsedKeys = 1024;

/** The fields by which a `k:` path names its list item. */
export function keyFieldsOf(path: string): KeyFields {
  let fields = parsedKeys.get(path);
  if (!fields) {
    if (parsedKeys.size >= mostParsedKeys) parsedKeys.clear();
    parsedKeys.set(path, (fields = Object.entries(JSON.parse(path.slice(2)) as object)));
  }
  return fields;
}

/** Makes a test for the list item that a `k:` or `v:` path stands for. */
export function itemTest(path: string): (item: unknown) => boolean {
  if (path.startsWith("v:")) {
    const member: unknown = JSON.parse(path.slice(2));
    return (item) => isDeepStrictEqual(item, member);
  }
  const fields = keyFieldsOf(path);
  // A plan may leave out a part of the key that has a default. In built-in kinds that is the protocol of a port.
  const omitted = (name: string, value: unknown): unknown => (name === "protocol" ? "TCP" : value);
  return (item) => isRecord(item) && fields.every(([name, value]) => (item[name] ?? omitted(name, value)) === value);
}

/** What a path stands for in a value, if that has it. */
export function partAt(value: unknown, path: string): unknown {
  if (!path.startsWith("f:")) return Array.isArray(value) ? value.find(itemTest(path)) : undefined;
  const name = path.slice(2);
  return isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

export function fieldSetOf(paths: readonly string[]): FieldSet {
  return paths.reduceRight<FieldSet>((below, path) => ({ [path]: below }), {});
}
