import { type Cause, forCleanup, verbatim } from "../../slots/cause.js";
import type { SlotRules } from "../../slots/drivers.js";
import type { Life } from "../parent/state.js";
import { held, type ObservedChild, retire, ruled, type Ruling, step, unconditionally } from "./ruling.js";
import { outlastsSibling } from "./tiers.js";

/** By slot. `undefined` stands for the slots that are no longer declared. */
export type BySlot<T> = Map<string | undefined, T[]>;

/** Empties slots from the last to the first. A slot begins only once the later ones are known to be empty. */
export function emptyInReverse(
  slots: readonly SlotRules[],
  childrenOf: (slot: SlotRules) => readonly ObservedChild[],
  life: Life,
): BySlot<Ruling> {
  const rulings: BySlot<Ruling> = new Map();
  let waits = false;
  for (const slot of slots.toReversed()) {
    const children = childrenOf(slot);
    const outlasts = outlastsSibling(children);
    const rule = (each: ObservedChild): Ruling =>
      unconditionally(each, life) ??
      (waits || outlasts(each) ? held(each.child, "retiring", undefined) : retire(each, life));
    rulings.set(slot.name, children.map(rule));
    // Until the garbage collector has orphaned the owned children, one that it misses may yet have to drain.
    waits ||= children.length > 0 || (slot.drains && life.phase === "deleting" && !life.cascades);
  }
  return rulings;
}

/**
 * Rules on the children of a deleted parent. When no ruling has a step or a cause, nothing is left that needs the
 * finalizer. The other owned children stay until the garbage collector takes them.
 */
export function ruleOnCleanup(
  slots: readonly SlotRules[],
  children: BySlot<ObservedChild>,
  life: Life,
): BySlot<Ruling> {
  const ours: BySlot<ObservedChild> = new Map();
  const collected: BySlot<ObservedChild> = new Map();
  for (const slot of [...slots, undefined]) {
    const needsUs = ({ child }: ObservedChild): boolean =>
      child.entry !== undefined || (life.cascades && (life.orphans || Boolean(slot?.needsFinalizer)));
    const inSlot = children.get(slot?.name) ?? [];
    ours.set(slot?.name, inSlot.filter(needsUs));
    collected.set(
      slot?.name,
      inSlot.filter((each) => !needsUs(each)),
    );
  }
  const rulings = emptyInReverse(slots, ({ name }) => ours.get(name) ?? [], life);
  rulings.set(
    undefined,
    (ours.get(undefined) ?? []).map((each) => unconditionally(each, life) ?? retire(each, life)),
  );

  const mustGoFirst = life.cascades ? slotsInTheWay(slots, ours) : () => false;
  for (const [slot, inSlot] of collected) {
    for (const { child, decision } of inSlot) {
      let ruling = ruled(
        child,
        child.stopped ?? { outcome: decision.retirement === "terminating" ? "retiring" : "kept" },
      );
      if (!child.stopped && ruling.outcome === "kept" && mustGoFirst(slot)) ruling = step(child, "delete");
      rulings.get(slot)?.push(ruling);
    }
  }
  return rulings;
}

/**
 * Under `--cascade=orphan` the garbage collector overlooks a child that it has yet to hear of, and later takes it with
 * the parent. So where an owned child needs a drain or a release, the finalizer stays until the collector has finished.
 * What is still owned then is cleaned up as in any deletion.
 */
export function orphaningCauses(slots: readonly SlotRules[], life: Life): Cause[] {
  const waits = !life.cascades && (life.orphans || slots.some(({ drains }) => drains));
  return waits ? [verbatim(forCleanup("The garbage collector has yet to orphan the owned children"))] : [];
}

/**
 * A detached child may be held by an owned one, as a volume is by the pods that mount it. The garbage collector
 * waits for the parent, which waits for that child. So the owned children of later slots are deleted now, and those
 * of earlier slots unless a drain or an external may still need them.
 */
function slotsInTheWay(
  slots: readonly SlotRules[],
  ours: BySlot<ObservedChild>,
): (slot: string | undefined) => boolean {
  const leftIn = ({ name }: SlotRules): ObservedChild[] => ours.get(name) ?? [];
  const isStuck = (slot: SlotRules): boolean =>
    leftIn(slot).length > 0 &&
    leftIn(slot).every(({ child, decision }) => child.entry && decision.retirement === "terminating");
  const last = slots.findLastIndex(isStuck);
  if (last < 0) return () => false;
  const mayBeNeeded = slots.some((slot) => slot.retiresWithHelp && leftIn(slot).length > 0 && !isStuck(slot));
  return (name) => !mayBeNeeded || slots.findIndex((slot) => slot.name === name) > last;
}
