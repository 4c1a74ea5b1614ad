import type { KubeObject } from "../../kinds/object.js";
import { findCondition } from "../../status/conditions.js";
import type { Decision, Need, Retirement } from "../child.js";
import { tierOf } from "./any-kind.js";
import type { ObjectChild } from "./child.js";
import type { Difference } from "./matching.js";
import { isSpent } from "./once.js";
import { type ChildSlot, type Drain, drainRequestedAt, separatesMetadata } from "./slot.js";

export function decide(child: ObjectChild): Decision {
  const { observed, entry, plan } = child;
  const need = needOf(child);
  const holder = plan?.slot ?? (observed?.ownership === "ours" ? observed.slot : undefined);
  const tier = holder?.holdsAnyKind ? tierOf(child.ref.kind) : 0;
  if (observed?.ownership !== "ours") {
    // Where metadata is written apart, an adoption writes no content.
    const hold = need === "adopt" && plan && !separatesMetadata(plan.slot) ? plan.desired.hold : undefined;
    return {
      need,
      retirement: "not-begun",
      exists: false,
      drains: false,
      retains: false,
      hold,
      tier,
      isMissed: observed?.isMissed,
    };
  }
  const slot = retiringSlot(child);
  const isOutdated = observed.difference === "plan" || observed.difference === "drift";
  return {
    need,
    retirement: isSpent(child) ? "not-begun" : retirementOf(slot?.drain, observed.object),
    exists: true,
    uid: observed.object.metadata.uid,
    drains: slot?.drain !== undefined,
    retains: Boolean(slot ? slot.retain : entry?.retain),
    orphansIfReplaced: slot?.replace === "orphan",
    isOutdated,
    mustBeReplaced: child.mustBeReplaced,
    hold: isOutdated ? plan?.desired.hold : undefined,
    needsMetadata: observed.lacksMetadata,
    tier,
  };
}

function needOf(child: ObjectChild): Need {
  const { plan, observed, live, getBeforeCreate } = child;
  if (!plan || isSpent(child)) return "nothing";
  if (!observed) return getBeforeCreate && !live ? "look-up" : "create";
  if (observed.ownership !== "ours") return observed.ownership === "adoptable" ? "adopt" : "free-name";
  return needByDifference[observed.difference];
}

const needByDifference: Record<Difference, Need> = {
  none: "nothing",
  marks: "repair",
  drift: "repair",
  plan: "change",
  ended: "revive",
};

/** The slot by whose rules a child goes: the one that plans it, unless the one that holds it has asked it to drain. */
export function retiringSlot({ plan, observed }: ObjectChild): ChildSlot | undefined {
  if (observed?.ownership !== "ours") return undefined;
  const { slot, object } = observed;
  return plan && retirementOf(slot?.drain, object) === "not-begun" ? plan.slot : slot;
}

function retirementOf(drain: Drain | undefined, object: KubeObject): Retirement {
  if (object.metadata.deletionTimestamp) return "terminating";
  if (!drain || drainRequestedAt(drain, object) === undefined) return "not-begun";
  return hasDrained(drain, object) ? "due" : "draining";
}

/** An answer for an earlier generation is no answer. */
function hasDrained(drain: Drain, object: KubeObject): boolean {
  const answer = findCondition(object, drain.condition);
  return answer?.status === "True" && (answer.observedGeneration ?? Infinity) >= (object.metadata.generation ?? 0);
}
