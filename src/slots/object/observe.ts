import { setTimeout as sleep } from "node:timers/promises";
import { servedKind } from "../../cluster/absence.js";
import { Cache } from "../../cluster/cache/cache.js";
import { childConcurrency, mapConcurrently } from "../../controller/concurrency.js";
import { defineKind, groupKind, type Kind } from "../../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../../kinds/object.js";
import { type ChildEntry, isChildEntry, isOnceEntry, labels, type OnceEntry } from "../../resource/stored-format.js";
import { undiscovered, uninstalled } from "./absent-kinds.js";
import { isUndiscovered } from "./any-kind.js";
import { afterRead, claimantOf, type LastWrite, type ObjectChild, type ObjectPass, unreadChild } from "./child.js";
import type { ChildWatch } from "./child-watch.js";
import { type Ref, refOf } from "./desired.js";
import { findMissed } from "./missed.js";
import { isOffered, isOurs, markedParent } from "./membership.js";
import { slotFor } from "./slot.js";
import { seenObjects, versionToApply } from "./snapshot.js";
import { notWatched, unseenSlots, unwatchedKinds } from "./unwatched.js";

/** How long a write may be on its way from a process that has died. */
export const lateWriteMs = 1000;

/** A parent's children: from the caches in one go, and then from the server where the caches cannot vouch for them. */
export async function observe(
  pass: ObjectPass,
  watch: ChildWatch,
  /** The caches of the kinds that this parent's `anyKind` slots hold. */
  opened: readonly Cache[],
  lastWrites: ReadonlyMap<string, LastWrite> | undefined,
): Promise<ObjectChild[]> {
  const uncertain = watch.takeNeedsLiveRead(pass.key);
  const unwatched = unwatchedKinds(pass, [...watch.caches, ...opened]);
  const children: ObjectChild[] = [];
  const unread: number[] = [];
  const seen = seenObjects(pass, watch);
  for (const child of namesOf(pass, watch, [...uncertain.values(), ...seen.values()], lastWrites)) {
    const cache = isUndiscovered(child.ref.kind) ? undefined : watch.cacheOf(child.ref.kind);
    const cached = versionToApply(seen.get(child.id), cache?.get(child.ref.key));
    const reason = unwatched.size > 0 ? unwatched.get(groupKind(child.ref.kind)) : undefined;
    if (child.plan?.desired.undiscovered) {
      children.push(undiscovered(pass, child));
    } else if (child.plan?.slot.optional && cache?.kindIsAbsent) {
      children.push(uninstalled(child));
    } else if (reason && !pass.cleanup) {
      // Cleanup reads live before it lets go, and must work without a watch.
      if (uncertain.has(child.id)) watch.markNeedsLiveRead(pass.key, child.ref);
      children.push(notWatched(pass, child, cached, reason));
    } else if (!cache && !pass.cleanup && !pass.slots.get(child.entry?.slot ?? "")?.holdsAnyKind) {
      children.push(child);
    } else if (
      reason ||
      uncertain.has(child.id) ||
      (!cached && seen.has(child.id)) ||
      !isVouchedFor(pass, child, cached)
    ) {
      unread.push(children.push(reason ? { ...child, watched: false } : child) - 1);
    } else {
      children.push(afterRead(pass, child, cached, { live: false }));
    }
  }
  try {
    await mapConcurrently(unread, childConcurrency, async (at) => {
      children[at] = await readRecorded(pass, children[at] as ObjectChild);
    });
    await giveUpFreeNames(pass, children);
    if (unwatched.size === 0) return children;
    if (pass.cleanup) {
      return [...children, ...(await findMissed(pass, children)).map((child) => ({ ...child, watched: false }))];
    }
    return [...children, ...unseenSlots(pass, watch, children, unwatched)];
  } catch (error) {
    for (const ref of uncertain.values()) watch.markNeedsLiveRead(pass.key, ref);
    throw error;
  }
}

/** Every name that the parent plans, in plan order, and then every other that it has recorded or may own. */
function namesOf(
  pass: ObjectPass,
  watch: ChildWatch,
  suspected: readonly Ref[],
  lastWrites: ReadonlyMap<string, LastWrite> | undefined,
): ObjectChild[] {
  const { uid, namespace } = pass.owner.parent.metadata;
  const others = new Map(suspected.map((ref) => [ref.id, ref]));
  // A watch may outlast the version that it was opened for, so for `anyKind` only discovery counts.
  const kindOf = (slot: string, named: Parameters<typeof undeclaredKind>[0]): Kind =>
    (pass.slots.get(slot)?.holdsAnyKind ? pass.owner.servedKinds?.get(named) : watch.cacheOf(named)?.kind) ??
    undeclaredKind(named);
  const entries = new Map<string, ChildEntry>();
  for (const entry of pass.inventory.filter(isChildEntry)) {
    const ref = refOf(kindOf(entry.slot, entry), entry);
    entries.set(ref.id, entry);
    others.set(ref.id, ref);
  }
  const records = new Map<string, OnceEntry>();
  for (const record of pass.inventory.filter(isOnceEntry)) {
    const { identity } = record;
    const ref = refOf(kindOf(record.slot, identity), identity);
    records.set(ref.id, record);
    others.set(ref.id, ref);
  }
  for (const cache of watch.caches) {
    for (const { metadata } of cache.ownedBy(uid)) {
      // An owner reference from another namespace is not one.
      if (namespace && metadata.namespace !== namespace) continue;
      const ref = refOf(cache.kind, metadata);
      others.set(ref.id, ref);
    }
  }
  const { getBeforeCreate } = pass;
  const children: ObjectChild[] = [];
  for (const [name, slot] of pass.slots) {
    for (const desired of pass.plans.get(name)?.children ?? []) {
      const { id } = desired;
      others.delete(id);
      const known = {
        entry: entries.get(id),
        record: records.get(id),
        // No other child may be written from a new password before it is known that there is no old one.
        getBeforeCreate: getBeforeCreate || (desired.secret !== undefined && pass.seen.has(name)),
        lastWrite: lastWrites?.get(id),
      };
      children.push(unreadChild(desired, { desired, slot: slotFor(slot, desired.kind) }, known));
    }
  }
  for (const ref of [...others.values()].sort((a, b) => (a.id < b.id ? -1 : 1))) {
    children.push(unreadChild(ref, undefined, { entry: entries.get(ref.id), record: records.get(ref.id) }));
  }
  return children;
}

/** Enough of a kind to name an entry by. Only discovery can tell where it is served. */
export function undeclaredKind({
  apiVersion,
  kind,
  namespace,
}: Pick<ChildEntry, "apiVersion" | "kind" | "namespace">): Kind {
  return defineKind({ apiVersion, kind, plural: "", namespaced: Boolean(namespace), hasStatus: false, custom: false });
}

function isVouchedFor(
  pass: ObjectPass,
  { entry, record, planned, plan }: ObjectChild,
  cached: KubeObject | undefined,
): boolean {
  // A stall for good must not rest on a cache that is behind.
  if (planned && !cached && record?.state.created && !record.state.healthy) return false;
  // Under a name that has no UID yet, the cache may still hold a predecessor.
  if (entry) return cached !== undefined && entry.uid !== undefined && isOurs(claimantOf(pass), cached, entry);
  return !(planned && cached && claimantToCheck(pass, plan, cached));
}

async function readRecorded(pass: ObjectPass, child: ObjectChild): Promise<ObjectChild> {
  if (!isUndiscovered(child.ref.kind)) return readLive(pass, child);
  const kind = await servedKind(pass.cluster.client, child.ref.kind);
  return kind ? readLive(pass, { ...child, ref: refOf(kind, child.ref.key) }) : { ...child, entry: undefined };
}

export async function readLive(pass: ObjectPass, child: ObjectChild): Promise<ObjectChild> {
  const { cluster, owner, writer } = pass;
  const object = await cluster.getLive(child.ref.kind, child.ref.key, writer.origin);
  const key = child.planned && object && claimantToCheck(pass, child.plan, object);
  const claimant = key && (await cluster.client.find(owner.kind as Kind, key));
  const claimantGone =
    Boolean(key) && (claimant || undefined)?.metadata.uid !== object?.metadata.labels?.[labels.parentUid];
  return afterRead(pass, child, object, { live: true, claimantGone });
}

/** The other parent that marks an object which is offered to us. One of another kind cannot be read, and counts as living. */
function claimantToCheck(pass: ObjectPass, plan: ObjectChild["plan"], object: KubeObject): ObjectKey | undefined {
  const marked = markedParent(claimantOf(pass), object);
  if (!marked || !isOffered(pass.owner.parent, object, plan?.slot)) return undefined;
  const [type, namespace, name] = marked.split("/");
  return name && type === groupKind(pass.owner.kind) ? { namespace: namespace || undefined, name } : undefined;
}

/**
 * Drops the names that were recorded, are free and are no longer planned. Each is read again a moment later: its
 * create may be on its way from a process that has died, and would then belong to nobody.
 */
async function giveUpFreeNames(pass: ObjectPass, children: ObjectChild[]): Promise<void> {
  const isFree = ({ entry, live, observed, planned }: ObjectChild): boolean => !!entry && live && !observed && !planned;
  if (!pass.hasWholePlan || !children.some(isFree)) return;
  await sleep(lateWriteMs, undefined, { signal: pass.signal() });
  const free = [...children.entries()].filter(([, child]) => isFree(child));
  await mapConcurrently(free, childConcurrency, async ([at, child]) => {
    const again = await readLive(pass, child);
    children[at] = again.observed ? again : { ...again, entry: undefined };
  });
}
