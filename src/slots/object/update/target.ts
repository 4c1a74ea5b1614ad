import type { FieldSet } from "../../../kinds/object.js";
import { isRecord } from "../../../status/fields.js";
import { isLeaf, itemTest, keyFieldsOf, overlaps, partAt } from "./field-sets.js";
import { below, type Holders } from "./holders.js";

/** Field names and list indexes, from the top of an object. */
export type Path = readonly (string | number)[];

/** A field or list item that is not planned: a default, or what someone else has added. */
export interface Unplanned {
  readonly path: Path;
  readonly value: unknown;
  readonly held: Holders;
  /** The planned object or list that it is in. */
  readonly beside: object;
}

/** What a child should become. */
export interface Target {
  readonly content: Record<string, unknown>;
  readonly unplanned: readonly Unplanned[];
}

/** In these maps each entry stands for itself, and an empty one means the same as none. */
export const openMaps = new Set(["labels", "annotations", "data", "binaryData", "resources", "limits", "requests"]);

/** The atomic maps of built-in kinds that may be planned as `{}`. */
const atomicMaps = new Set(["nodeSelector", "selector", "podSelector", "namespaceSelector"]);

/**
 * Whether an apply of `planned` would end otherwise than it reads. It leaves a dropped field that another manager
 * also holds, and it makes null of an object whose last field it removes.
 */
export function applyFallsShort(
  planned: unknown,
  ours: FieldSet,
  theirs: FieldSet | undefined,
  custom: boolean,
): boolean {
  for (const path in ours) {
    const held = ours[path];
    if (!held || path === "." || (!theirs?.[path] && isLeaf(held))) continue;
    const part = partAt(planned, path);
    if (part === undefined) {
      if (overlaps(held, theirs?.[path])) return true;
    } else if (!isLeaf(held)) {
      const emptinessCounts = custom || (isRecord(part) && !openMaps.has(path.slice(2)));
      if (emptinessCounts && Object.keys(part ?? {}).length === 0) return true;
      if (applyFallsShort(part, held, theirs?.[path], custom)) return true;
    }
  }
  return false;
}

/** The live object with the plan laid over it, and without what the plan has dropped. It changes neither. */
export function targetOf(planned: object, live: object, holders: Holders): Target {
  const unplanned: Unplanned[] = [];

  function overlay(plan: unknown, found: unknown, held: Holders, path: Path): unknown {
    if (Array.isArray(plan) && Array.isArray(found)) return overlayList(plan, found, held, path);
    if (!isRecord(plan) || !isRecord(found) || replacesWhole(plan, held, path)) return plan;
    const fields = new Map<string, unknown>();
    for (const [name, value] of Object.entries(found)) {
      const left = Object.hasOwn(plan, name) ? undefined : remainderOf(name, value, below(held, `f:${name}`));
      if (left === undefined) continue;
      fields.set(name, left);
      unplanned.push({ path: [...path, name], value: left, held: below(held, `f:${name}`), beside: plan });
    }
    for (const [name, value] of Object.entries(plan)) {
      fields.set(name, overlay(value, found[name], below(held, `f:${name}`), [...path, name]));
    }
    return Object.fromEntries(fields);
  }

  function overlayList(plan: unknown[], found: unknown[], held: Holders, path: Path): unknown[] {
    const items = itemsOf(found, held);
    if (!items) return plan.length === 0 && !(held.ours ?? held.earlier ?? held.others) ? found : plan;
    const merged: { plan?: unknown; found?: Item }[] = plan.map((each) => ({ plan: each }));
    // The planned items keep their order, and each other item stays behind the one that it follows now.
    let position = 0;
    for (const item of items) {
      const twin = merged.find((each) => !each.found && item.is(each.plan));
      if (twin) {
        twin.found = item;
        position = merged.indexOf(twin) + 1;
      } else if (stays(item)) {
        merged.splice(position++, 0, { found: item });
      }
    }
    return merged.map(({ plan: item, found: twin }, at) => {
      if (item !== undefined) return twin ? overlay(item, twin.value, twin.held, [...path, at]) : item;
      if (twin) unplanned.push({ path: [...path, at], value: twin.value, held: twin.held, beside: plan });
      return twin && remainderOfItem(twin);
    });
  }

  return { content: overlay(planned, live, holders, []) as Record<string, unknown>, unplanned };
}

/** What is left of a field that is not planned. Defaults in a dropped object go with it. */
function remainderOf(name: string, value: unknown, held: Holders): unknown {
  if (!held.ours) return value;
  const items = Array.isArray(value) ? itemsOf(value, held)?.filter(stays) : undefined;
  if (items) return items.length > 0 ? items.map(remainderOfItem) : undefined;
  if (!isRecord(value) || isAtomic(held)) return held.others ? value : undefined;
  const fields: [string, unknown][] = [];
  let isWanted = false;
  for (const [field, inner] of Object.entries(value)) {
    const heldBelow = below(held, `f:${field}`);
    const left = remainderOf(field, inner, heldBelow);
    if (left === undefined) continue;
    fields.push([field, left]);
    isWanted ||= Boolean(heldBelow.ours ?? heldBelow.others) || openMaps.has(name);
  }
  return isWanted ? Object.fromEntries(fields) : undefined;
}

/** The apply after the patch would prune our fields from an item that stays, so the patch must be judged without them. */
function remainderOfItem({ value, held, keyFields }: Item): unknown {
  if (!held.ours || !isRecord(value) || isLeaf(held.ours)) return value;
  const fields = Object.entries(value).map(([name, inner]): [string, unknown] => [
    name,
    keyFields.includes(name) ? inner : remainderOf(name, inner, below(held, `f:${name}`)),
  ]);
  return Object.fromEntries(fields.filter(([, left]) => left !== undefined));
}

interface Item {
  value: unknown;
  keyFields: readonly string[];
  held: Holders;
  is(planned: unknown): boolean;
}

/** The items of a list that merges, each with its holders. Nothing for an atomic list. */
function itemsOf(list: unknown[], held: Holders): Item[] | undefined {
  const paths = Object.keys({ ...held.ours, ...held.earlier, ...held.others }).filter((path) => path !== ".");
  if (paths.length === 0) return undefined;
  const keys = paths.map((path) => ({ path, is: itemTest(path) }));
  const keyFields = paths[0]?.startsWith("k:") ? keyFieldsOf(paths[0]).map(([name]) => name) : undefined;
  return list.map((value) => {
    // Nobody holds an item that a webhook has added, but its key has the same fields as any other.
    const key = keyFields && Object.fromEntries(keyFields.map((name) => [name, partAt(value, `f:${name}`)]));
    const path = keys.find(({ is }) => is(value))?.path ?? `${key ? "k" : "v"}:${JSON.stringify(key ?? value)}`;
    return { value, keyFields: keyFields ?? [], held: below(held, path), is: itemTest(path) };
  });
}

function stays({ held: { ours, others } }: Item): boolean {
  return !ours || (others !== undefined && (isLeaf(others) || "." in others));
}

function isAtomic({ ours, earlier, others }: Holders): boolean {
  const held = [ours, earlier, others].filter((each) => each !== undefined);
  return held.some((each) => !("." in each)) && held.every(isLeaf);
}

/** An object that we apply as `{}` is recorded just as an atomic one is, so only its name can tell the two apart. */
function replacesWhole(plan: object, held: Holders, path: Path): boolean {
  const isAmbiguous = held.ours !== undefined && Object.keys(plan).length === 0;
  return isAtomic(held) && (!isAmbiguous || atomicMaps.has(String(path.at(-1))));
}
