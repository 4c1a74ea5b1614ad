import { describeObject } from "../../kinds/key.js";
import type { KubeObject } from "../../kinds/object.js";
import { isChildEntry, isOnceEntry } from "../../resource/stored-format.js";
import { type Applied, viewOfObject } from "../applied.js";
import { forChildren, verbatim } from "../cause.js";
import type { Driver, SlotTraits } from "../driver.js";
import type { Judged, Judgement } from "../outcome.js";
import { checkPlanned, checkSlots } from "./check.js";
import type { ObjectChild } from "./child.js";
import { decide, retiringSlot } from "./decide.js";
import { type Desired, refOf } from "./desired.js";
import { imagine, imagineObserved } from "./imagine.js";
import { causeOfTerminating, judgeDrain, judgeHealth } from "./judge.js";
import { judgeByRecord } from "./once.js";
import { prepare } from "./perform.js";
import { RunningObjects } from "./running.js";
import { type ChildSlot, isInventoried, optionNames } from "./slot.js";
import { isNews, itemOf } from "./snapshot.js";

const unwatchedPollSeconds = 5;

/** Owns whole Kubernetes objects, by an owner reference or by the inventory. */
export const objectDriver: Driver<ChildSlot, Desired, ObjectChild> = {
  optionNames,
  traitsOf,
  check: checkSlots,
  plan: checkPlanned,
  describePlanned: ({ kind, key }) => describeObject(kind, key),
  idAt: ({ parent }, { kind, holdsAnyKind }, { namespace = parent.metadata.namespace, name }) =>
    holdsAnyKind ? undefined : refOf(kind, { namespace, name }).id,
  understands: (entry) => isChildEntry(entry) || isOnceEntry(entry),
  attach: (cluster, loop, slots) => new RunningObjects(cluster, loop, slots),
  decide,
  prepare,
  judge,
  explainLeftover,
  itemOf,
  view,
  show,
  imagineObserved,
  imagine,
};

function traitsOf(slot: ChildSlot): SlotTraits {
  const drains = slot.drain !== undefined;
  // A slot that retains never deletes, but where owner references are policed, changing one takes that verb.
  const verbs = ["get", "list", "watch", "create", "patch", "delete"] as const;
  return {
    many: slot.type === "many",
    drains,
    retiresWithHelp: drains,
    needsFinalizer: drains || isInventoried(slot),
    needsRecord: drains || isInventoried(slot) || Boolean(slot.once),
    observesEarly: slot.holdsAnyKind,
    isNews: (seen, now) => isNews(slot, seen as KubeObject, now as KubeObject),
    maxRetirements: slot.maxRetirements,
    maxUnavailable: slot.rollout?.maxUnavailable,
    reads: [],
    // Which kinds `anyKind` may touch is the author's to say, in `permissions`.
    permissions: slot.holdsAnyKind ? [] : [{ kind: slot.kind, verbs, crossNamespace: slot.detached ?? false }],
  };
}

/** A child of `anyKind` shows its type too, since its slot does not tell it. */
function show({ kind: { apiVersion, kind }, body, undiscovered }: Desired): object {
  return undiscovered ? { apiVersion, kind, ...body } : body;
}

function judge(child: ObjectChild): Judgement {
  const { plan, observed, description } = child;
  if (observed?.ownership === "ours") {
    const { retirement } = decide(child);
    const drain = retiringSlot(child)?.drain;
    if (retirement !== "not-begun") {
      const { object } = observed;
      const judgement: Judgement =
        retirement !== "terminating" && drain
          ? judgeDrain(drain, object, Date.now())
          : { outcome: "retiring", cause: causeOfTerminating(object) };
      return child.watched ? judgement : { ...judgement, recheckSeconds: unwatchedPollSeconds };
    }
  }
  if (!plan) {
    if (observed?.ownership !== "ours") return { outcome: "absent" };
    return { outcome: "kept", available: isAvailable(observed.slot, child) };
  }
  const recorded = judgeByRecord(child);
  if (recorded) return recorded;
  if (!observed) return { outcome: "waiting", cause: forChildren(`${description} is missing`) };
  if (observed.ownership === "ours" && observed.difference === "none") {
    const { outcome, cause, recheckSeconds } = judgeAsItIs(plan.slot, child, observed.object);
    const available = outcome === "ready";
    if (!available || !observed.lacksMetadata) return { outcome, cause, recheckSeconds, written: true, available };
    return judgeDiffering(child, plan.slot.rollout !== undefined);
  }
  if (observed.ownership === "ours" || observed.ownership === "adoptable") {
    return judgeDiffering(child, isAvailable(plan.slot, child));
  }
  const message = `${description} ${observed.explanation}`;
  return observed.ownership === "foreign"
    ? { outcome: "blocked", cause: { rank: "stalled", reason: "ChildConflict", message, verbatim: true } }
    : { outcome: "waiting", cause: verbatim(forChildren(message)) };
}

function judgeDiffering({ description }: ObjectChild, available: boolean): Judgement {
  return { outcome: "waiting", cause: forChildren(`${description} differs from its plan`), available };
}

/** By its health and by what `build` has said of it, whichever plan it carries. */
function judgeAsItIs(slot: ChildSlot, { plan, description }: ObjectChild, object: KubeObject): Judgement {
  // The author's rule gets a copy, since the object is the cache's.
  const judgement = judgeHealth(slot, slot.health ? structuredClone(object) : object);
  const unready = plan?.desired.unready;
  if (judgement.outcome !== "ready" || !unready) return judgement;
  return { outcome: "progressing", cause: forChildren(`${description} is not ready: ${unready}`) };
}

function isAvailable(slot: ChildSlot | undefined, child: ObjectChild): boolean {
  if (!slot?.rollout || child.observed?.ownership !== "ours") return false;
  return judgeAsItIs(slot, child, child.observed.object).outcome === "ready";
}

function explainLeftover({ description, slot, observed, entry, live }: ObjectChild): string | undefined {
  if (slot !== undefined) return undefined;
  if (observed?.ownership === "ours") {
    return `${description} is kept, as its slot "${observed.slotName}" is no longer declared`;
  }
  return entry && !live ? `${description} is kept, as no slot holds its kind any more` : undefined;
}

function view(judged: Judged, child: ObjectChild | undefined): Applied {
  return viewOfObject(
    judged,
    child?.ref.key,
    child?.observed?.ownership === "ours" ? child.observed.object : undefined,
  );
}
