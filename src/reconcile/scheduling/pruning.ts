import { heldBack } from "../../slots/cause.js";
import type { Child } from "../../slots/child.js";
import { isSpared, keptBy, type SlotPlan } from "../../slots/driver.js";
import type { SlotRules } from "../../slots/drivers.js";
import type { Life } from "../parent/state.js";
import type { Readiness } from "./readiness.js";
import type { Turns } from "./rollout.js";
import { held, type ObservedChild, retire, ruled, type Ruling, unconditionally } from "./ruling.js";

/** What an unplanned child must wait for, if anything. */
type Hold = (observed: ObservedChild) => string | undefined;

export function ruleOnUnplanned(observed: ObservedChild, plan: SlotPlan | undefined, life: Life, hold: Hold): Ruling {
  const { child, decision } = observed;
  if (
    decision.retirement === "due" &&
    decision.orphansIfReplaced &&
    !child.stopped &&
    (!plan || isSpared(plan, child.id))
  ) {
    return held(child, "retiring", heldBack(child.description, "a plan says whether it is replaced"));
  }
  const settled = unconditionally(observed, life);
  if (settled) return settled;
  if (!plan) return ruled(child, { outcome: "unknown" });
  if (isSpared(plan, child.id)) return ruled(child, { outcome: "kept" });
  const until = hold(observed);
  return until ? held(child, "retiring", heldBack(child.description, until)) : retire(observed, life);
}

/**
 * An unplanned child stays until its planned siblings are written, the slots that may use it are ready, and it is its turn.
 * `retiring` are the later slots that have yet to lose a child.
 */
export function holdOf(
  slot: SlotRules,
  plan: SlotPlan | undefined,
  siblings: readonly Ruling[],
  successors: readonly SlotRules[],
  readiness: Readiness,
  retiring: ReadonlySet<string>,
  turns: Turns,
): Hold {
  // A plan that names what to keep has said that the rest may go, whatever becomes of its siblings.
  const namesWhatToKeep = plan?.waits.some(keptBy);
  const unwritten = namesWhatToKeep
    ? []
    : siblings.filter(({ child, planned, written }) => child && planned && !written);
  const holds = (sibling: Ruling, { namespace, isNamespace }: Child): boolean => {
    // A Namespace takes all that is in it along, so it waits for any sibling.
    if (!slot.many || isNamespace || sibling.child?.namespace === namespace) return true;
    // A sibling that is stuck for good in another namespace must not keep a copy in this one.
    return sibling.cause?.rank !== "stalled" && !readiness.isStrandedBeside(sibling, namespace);
  };
  return (observed) => {
    const { child } = observed;
    if (unwritten.some((sibling) => holds(sibling, child))) return "its slot is written";
    const successor = successors.find(
      ({ name }) => retiring.has(name) || readiness.isUnready(name, child.namespace, "prune"),
    );
    // In a rollout, later slots may be waiting for changes that a child which does not serve is holding up.
    const isInTheWay = slot.maxUnavailable !== undefined && !observed.judgement.available;
    if (successor && !isInTheWay) return `slot "${successor.name}" is ready`;
    return turns.take(observed) ? undefined : "it is its turn in the rollout";
  };
}

/** The slots that come after this one, directly or by way of others. */
export function successorsOf(slot: SlotRules, slots: readonly SlotRules[]): SlotRules[] {
  const reached = new Set([slot.name]);
  return slots.filter(({ name, after }) => after.some((earlier) => reached.has(earlier)) && reached.add(name));
}
