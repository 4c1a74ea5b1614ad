import type { FieldSet } from "../../../kinds/object.js";
import { isLeaf, itemTest, keyFieldsOf, partAt } from "./field-sets.js";

/** The part of a live value that a manager holds. Applied by that manager, it changes no value and drops no field. */
export function appliedPart(value: unknown, held: FieldSet): unknown {
  const paths = Object.keys(held).filter((path) => path !== ".");
  const partOf = (inner: unknown, below: FieldSet = {}): unknown =>
    isLeaf(below) && !("." in below) ? inner : appliedPart(inner, below);
  if (Array.isArray(value)) {
    const items = paths.map((path) => ({ path, matches: itemTest(path) }));
    return value.flatMap((item: unknown) => {
      const path = items.find(({ matches }) => matches(item))?.path;
      if (!path) return [];
      if (path.startsWith("v:")) return [item];
      return [{ ...Object.fromEntries(keyFieldsOf(path)), ...(appliedPart(item, held[path] ?? {}) as object) }];
    });
  }
  const fields = paths.map((path) => [path, partAt(value, path)] as const).filter(([, inner]) => inner !== undefined);
  return Object.fromEntries(fields.map(([path, inner]) => [path.slice(2), partOf(inner, held[path])]));
}
