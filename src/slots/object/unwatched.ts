// What becomes of the children of a kind whose watch does not work.

import type { Cache } from "../../cluster/cache/cache.js";
import { groupKind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { annotations } from "../../resource/stored-format.js";
import { findCondition } from "../../status/conditions.js";
import { ChildWatch } from "./child-watch.js";
import { afterRead, type ObjectChild, type ObjectPass, unreadChild } from "./child.js";
import { causeOf } from "../cause.js";
import { refOf } from "./desired.js";
import { isInventoried } from "./slot.js";

/** Why nothing may be concluded from the cache of a kind, for those where that is so. */
export function unwatchedKinds({ owner }: ObjectPass, caches: readonly Cache[]): Map<string, string> {
  const reasons = new Map<string, string>();
  for (const cache of caches) {
    const reason = cache.kindIsAbsent ? undefined : cache.unknownChildrenReason(owner.parent);
    if (reason) reasons.set(groupKind(cache.kind), reason);
  }
  return reasons;
}

/** A child of a kind that cannot be watched is neither written nor judged, and keeps its entry. */
export function notWatched(
  pass: ObjectPass,
  child: ObjectChild,
  cached: KubeObject | undefined,
  reason: string,
): ObjectChild {
  const { slot, observed } = afterRead(pass, child, cached, { live: false });
  const recorded = child.entry && pass.slots.has(child.entry.slot) ? child.entry.slot : undefined;
  const cause = causeOf(new Error(reason), "apply");
  return { ...child, slot: slot ?? recorded, observed, stopped: { outcome: "unknown", cause } };
}

/**
 * A stand-in for the children that a slot may have dropped unseen. The inventory knows its own, and a cache that has
 * listed once knows the rest. Before that, only a parent that was at rest, or is new, can be taken to have none. Where
 * only the list for a parent that has come into the share has failed, nothing is assumed, so that it is tried again.
 */
export function unseenSlots(
  pass: ObjectPass,
  watch: ChildWatch,
  children: ObjectChild[],
  unwatched: Map<string, string>,
): ObjectChild[] {
  const { parent } = pass.owner;
  const { reason: lastReason = "Pending" } = findCondition(parent, "Ready") ?? {};
  const wasAtRest = !pass.isNewGeneration && lastReason !== "CleanupPending" && lastReason !== "ProgressingWithRetry";
  // Unlike an edit, the request to drain makes no new generation.
  const isDraining =
    parent.metadata.annotations?.[annotations.pendingDeletion] !== undefined && lastReason !== "Drained";
  return [...pass.slots].flatMap(([name, slot]) => {
    const reason = unwatched.get(groupKind(slot.kind));
    const cache = watch.cacheOf(slot.kind);
    const hasListed = cache?.synced && !cache.filter?.incompleteReason(parent.metadata.uid);
    if (!reason || isInventoried(slot) || hasListed || !pass.plans.has(name)) return [];
    const isNeeded = children.some((child) => child.slot === name);
    const hasNone = lastReason === "Pending" || (wasAtRest && !isNeeded && !(isDraining && slot.drain));
    const mayOwn = cache?.synced || watch.mayOwnUnseen(pass.key, parent.metadata.uid, name, hasNone);
    if (!mayOwn || isNeeded) return [];
    const child = unreadChild(refOf(slot.kind, { name: `(slot ${name})` }), undefined, {});
    return [{ ...notWatched(pass, child, undefined, reason), slot: name }];
  });
}
