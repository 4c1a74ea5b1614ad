import { isDeepStrictEqual } from "node:util";
import { describeObject, identityOf } from "../../kinds/key.js";
import type { CustomObject } from "../../resource/resource.js";
import {
  annotations,
  type InventoryEntry,
  isActionEntry,
  isChildEntry,
  isExternalEntry,
  isOnceEntry,
  isSharedEntry,
} from "../../resource/stored-format.js";
import { inventoryOf } from "../../resource/stored-inventory.js";
import { describeExternal } from "../../slots/effect.js";
import { canonical } from "../../slots/canonical.js";
import { type Cause, forCleanup } from "../../slots/cause.js";
import { drivers } from "../../slots/drivers.js";

/**
 * The largest parent that may take on more entries, as JSON. etcd stores 1.5 MiB by default, and the difference is
 * room for the conditions, so that a parent at the ceiling can still say what is wrong.
 */
export const maxParentBytes = 1_500_000;

/**
 * Entries of a parent that this one was restored from give no claim, and those of a later release no instructions.
 * A record claims nothing, so it outlasts a restore, and what was done is not done again. So does the entry of a shared
 * object, whose `managedFields` alone say what is ours.
 */
export function isManaged(parent: CustomObject, entry: InventoryEntry): boolean {
  const isOwn =
    entry.parentUid === parent.metadata.uid || isActionEntry(entry) || isOnceEntry(entry) || isSharedEntry(entry);
  return isOwn && drivers.some((driver) => driver.understands(entry));
}

export function managedEntriesOf(parent: CustomObject): InventoryEntry[] {
  return inventoryOf(parent).filter((entry) => isManaged(parent, entry));
}

/** The stored inventory with these as its managed entries. It keeps its order, so that an unchanged one compares equal. */
export function withEntries(parent: CustomObject, managed: readonly InventoryEntry[]): InventoryEntry[] {
  const byId = new Map(managed.map((entry) => [idOfEntry(entry), entry]));
  const entries: InventoryEntry[] = [];
  for (const stored of inventoryOf(parent)) {
    const id = idOfEntry(stored);
    const entry = byId.get(id) ?? (isManaged(parent, stored) ? undefined : stored);
    if (entry) entries.push(entry);
    byId.delete(id);
  }
  return [...entries, ...byId.values()];
}

/**
 * The managed entries of `later`, with the changes that `entries` make to those of `earlier`, where `later` has left them
 * alone. Nothing is added or removed, since whoever wrote `later` knows better what exists.
 */
export function rebased(
  entries: readonly InventoryEntry[],
  earlier: CustomObject,
  later: CustomObject,
): InventoryEntry[] {
  const before = byIdIn(earlier, entries);
  const byId = new Map(entries.map((entry) => [idOfEntry(entry), entry]));
  return managedEntriesOf(later).map((stored) => {
    const id = idOfEntry(stored);
    return (isDeepStrictEqual(stored, before.get(id)) && byId.get(id)) || stored;
  });
}

/** Those of the entries that the parent does not hold as they are. */
export function notStored(parent: CustomObject, entries: readonly InventoryEntry[]): InventoryEntry[] {
  const stored = byIdIn(parent, entries);
  return entries.filter((entry) => !isDeepStrictEqual(canonical(stored.get(idOfEntry(entry))), canonical(entry)));
}

/** Those of the entries that the parent holds in no form. */
export function notRecorded(parent: CustomObject, entries: readonly InventoryEntry[]): InventoryEntry[] {
  const stored = byIdIn(parent, entries);
  return entries.filter((entry) => stored.get(idOfEntry(entry))?.parentUid !== entry.parentUid);
}

/** The parent's size in bytes if it held these entries too. */
export function sizeWith(parent: CustomObject, more: readonly InventoryEntry[]): number {
  return Buffer.byteLength(JSON.stringify(parent)) + Buffer.byteLength(JSON.stringify(more));
}

/** What is said of the entries that nothing manages. While the parent lives, none has a bearing on Ready. */
export function unmanagedNotes(parent: CustomObject): string[] {
  return inventoryOf(parent).flatMap((entry) => {
    if (isManaged(parent, entry)) return [];
    return entry.parentUid === parent.metadata.uid
      ? `${describeEntry(entry)} is kept, as this version of the operator does not understand it`
      : `${describeEntry(entry)} is kept, as it was made for an earlier ${parent.kind} of this name`;
  });
}

/** An entry that is not understood may stand for something that has to be cleaned up. */
export function unmanagedCauses(parent: CustomObject): Cause[] {
  return inventoryOf(parent)
    .filter((entry) => entry.parentUid === parent.metadata.uid && !entry.retain && !isManaged(parent, entry))
    .map((entry) =>
      forCleanup(
        `${describeEntry(entry)} is not understood by this version of the operator. Run the version that made it ` +
          `or, to leave it behind, annotate the parent with ${annotations.deletionPolicy}=orphan`,
      ),
    );
}

function byIdIn(parent: CustomObject, wanted: readonly InventoryEntry[]): Map<string, InventoryEntry> {
  return new Map(wanted.length > 0 ? inventoryOf(parent).map((entry) => [idOfEntry(entry), entry]) : []);
}

function idOfEntry(entry: InventoryEntry): string {
  if (isChildEntry(entry)) return identityOf(entry, entry);
  return JSON.stringify(canonical("identity" in entry ? [entry.slot, entry.identity] : entry));
}

function describeEntry(entry: InventoryEntry): string {
  const { slot } = entry;
  if (isChildEntry(entry)) return describeObject(entry, entry);
  return isExternalEntry(entry) ? describeExternal(entry) : `An inventory entry of slot "${slot}"`;
}
