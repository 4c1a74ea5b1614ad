import { childConcurrency, mapConcurrently } from "../controller/concurrency.js";
import { type Cause, causeOf } from "../slots/cause.js";
import { type Child, isRetiring, isWrite } from "../slots/child.js";
import type { Driver, SlotPlans } from "../slots/driver.js";
import type { DeclaredSlot } from "../slots/drivers.js";
import type { Effect } from "../slots/effect.js";
import type { ObservedItem, Seen } from "../slots/seen.js";
import type { ParentRecord } from "./parent/record.js";
import type { Life } from "./parent/state.js";
import { changedSlots, isNews } from "./premise-check.js";
import { rolloutNotes, schedule } from "./schedule.js";
import type { Ruling, Step } from "./scheduling/ruling.js";
import type { BySlot } from "./scheduling/teardown.js";
import { type DriverInPass, type Tracked, TrackedChildren } from "./tracked-children.js";
import { writeAhead } from "./write-ahead.js";

/** No child needs more in one pass, conflicts included. A driver that did would otherwise hang its worker. */
const maxStepsPerChild = 32;

export interface Job {
  slots: readonly DeclaredSlot[];
  plans: SlotPlans;
  /** What the plans rest on. */
  seen: Seen;
  /** The slots in which nothing may be written for now, and why. */
  damped: ReadonlyMap<string, Cause> | undefined;
  /** Set in a share. */
  departure: AbortSignal | undefined;
  life: Life;
  drivers: readonly DriverInPass[];
  record: ParentRecord;
  /** Called before each batch of writes. */
  onWriting(): void;
  onEffect(effect: Effect): void;
}

export interface Execution {
  rulings: BySlot<Ruling>;
  anyExists: boolean;
  /** What is kept without being managed, and how far the rollouts are. */
  notes: string[];
  /** What is ours now, if the stages have looked at any of it. */
  items: ObservedItem[];
  /** Whether it has stopped short, since someone else has changed what the plans rest on. */
  interrupted: boolean;
}

/**
 * The apply stage. It observes the children, and then takes the steps that `schedule` allows until there are none.
 * A step that fails stops its own child, with a cause. Only a failure to observe, or to hold the finalizer, is thrown.
 */
export async function execute(job: Job): Promise<Execution> {
  const { slots, plans, life, drivers, record, seen } = job;
  const children = new TrackedChildren();
  for (const by of drivers) children.track(by, await by.running.observe(by.context));
  // The caches drop the children of a parent that leaves the share, and what follows from that must not be recorded.
  job.departure?.throwIfAborted();
  try {
    if (life.phase !== "deleting" && needsFinalizer(job, children.all)) await record.holdFinalizer();
    let interrupted = seen.size > 0 && isOtherThanSeen(job, children);
    for (let wrote = false; ;) {
      const observed = children.all;
      const { steps, upcoming, rulings } = schedule(slots, plans, observed, life);
      if (steps.length > 0 && !interrupted) {
        const batch = await takeSteps(job, children, steps, upcoming);
        wrote ||= batch.wrote;
        interrupted = batch.metConflict;
      } else if (wrote && !interrupted && reconsider(job, children)) {
        wrote = false;
      } else if (life.phase !== "deleting" || hasCause(rulings) || !(await findMissed(job, children))) {
        return {
          rulings,
          anyExists: observed.some(({ decision }) => decision.exists),
          notes: [
            ...rolloutNotes(slots, observed, rulings),
            ...notesOn(observed),
            ...heldNamespaces(observed, rulings),
          ],
          items: seen.size > 0 ? children.items : [],
          interrupted,
        };
      }
    }
  } finally {
    record.setEntries(children.entries);
    for (const by of drivers) by.running.follow?.(by.context, children.of(by));
  }
}

async function takeSteps(
  job: Job,
  children: TrackedChildren,
  steps: Step[],
  upcoming: Step[],
): Promise<{ wrote: boolean; metConflict: boolean }> {
  const batch = { wrote: false, metConflict: false };
  const { record, departure } = job;
  departure?.throwIfAborted();
  const ready = await writeAhead(record, children, undamped(job, children, steps), upcoming, departure !== undefined);
  departure?.throwIfAborted();
  if (ready.some(({ verb }) => isWrite(verb))) job.onWriting();
  await mapConcurrently(ready, childConcurrency, async ({ verb, child: scheduled }) => {
    departure?.throwIfAborted();
    const { child, by, steps: taken } = children.get(scheduled);
    try {
      if (taken >= maxStepsPerChild) throw new Error("it keeps changing");
      const performed = await by.running.perform(by.context, verb, child, () => children.of(by));
      children.track(by, performed.children, taken + 1);
      for (const effect of performed.effects) job.onEffect(effect);
      if (performed.effects.length > 0) batch.wrote = true;
      // What has just been adopted was there all along, and the stages have planned without it.
      const hasFound = performed.effects.every((effect) => effect.verb === "adopt");
      if (hasFound && hasChangedUnderUs(job, child, children.get(child).child, by.driver)) batch.metConflict = true;
    } catch (error) {
      const subject = isRetiring(verb) ? `Retiring ${child.description}` : child.description;
      children.stop(child, verb, causeOf(error, subject));
    }
  });
  return batch;
}

/** Stops the children whose writes are damped, and returns the other steps. */
function undamped({ damped }: Job, children: TrackedChildren, steps: Step[]): Step[] {
  if (!damped) return steps;
  return steps.filter(({ child, verb }) => {
    const cause = isWrite(verb) ? damped.get(child.slot ?? "") : undefined;
    if (cause) children.stop(child, verb, cause);
    return !cause;
  });
}

function isOtherThanSeen({ seen, slots }: Job, children: TrackedChildren): boolean {
  return changedSlots(slots, seen, children.items, new Set()).some((slot) => slot.isNews !== undefined);
}

/** For a step that has changed no content: whether it has found a child other than the stages saw it. */
function hasChangedUnderUs({ seen, slots }: Job, before: Child, after: Child, driver: Driver): boolean {
  if (seen.size === 0) return false;
  const itemsOf = (child: Child, slot: string): ObservedItem[] => {
    const item = driver.itemOf(child);
    return item?.slot === slot ? [item] : [];
  };
  return slots.some(
    (slot) => seen.has(slot.name) && isNews(slot, itemsOf(before, slot.name), itemsOf(after, slot.name)),
  );
}

/** A write may have removed what stopped another child. Tells whether any is to be tried again. */
function reconsider({ drivers }: Job, children: TrackedChildren): boolean {
  let found = false;
  for (const by of drivers) {
    const again = by.running.reconsider?.(children.of(by)) ?? [];
    children.track(by, again);
    found ||= again.length > 0;
  }
  return found;
}

/** The finalizer must not go on the word of a cache. Tells whether live reads have found more to clean up. */
async function findMissed({ drivers }: Job, children: TrackedChildren): Promise<boolean> {
  let found = false;
  for (const by of drivers) {
    const missed = (await by.running.findMissed?.(by.context, children.of(by))) ?? [];
    children.track(by, missed);
    found ||= missed.length > 0;
  }
  return found;
}

function needsFinalizer({ slots, life }: Job, children: readonly Tracked[]): boolean {
  const guarded = new Set<string | undefined>(slots.filter((slot) => slot.needsFinalizer).map(({ name }) => name));
  for (const { child, decision } of children) {
    if (child.entry || (guarded.has(child.slot) && (child.planned || decision.exists))) return true;
  }
  return life.orphans;
}

function hasCause(rulings: BySlot<Ruling>): boolean {
  return [...rulings.values()].some((inSlot) => inSlot.some(({ cause }) => cause));
}

/** A stall hides the causes that only follow from it, and a Namespace that outstays its plan must not go unnoticed. */
function heldNamespaces(observed: readonly Tracked[], rulings: BySlot<Ruling>): string[] {
  if (!observed.some(({ child }) => child.isNamespace && !child.planned)) return [];
  const all = [...rulings.values()].flat();
  if (!all.some(({ cause }) => cause?.rank === "stalled")) return [];
  return all.flatMap(({ child, planned, cause }) =>
    child?.isNamespace && !planned && cause?.rank === "ordering" ? cause.message : [],
  );
}

function notesOn(observed: readonly Tracked[]): string[] {
  return observed.flatMap(
    ({ child, by }) => (child.planned ? child.stopped?.note : by.driver.explainLeftover(child)) ?? [],
  );
}
