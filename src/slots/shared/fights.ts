import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { isFight, now, secondsToLast, secondsToWait } from "../../controller/damping.js";
import { describeObject } from "../../kinds/key.js";
import type { KubeObject } from "../../kinds/object.js";
import { canonical } from "../canonical.js";
import type { Cause } from "../cause.js";
import { parentDiffers, readsDiffer, resolvedDiffers } from "../premises.js";
import { isParent, type PartWrites, type SharedChild, type SharedPass } from "./child.js";
import { fingerprintOf } from "./part.js";

// Damps the writes of a part that are called for again and again, as `object/fights.ts` does for whole children.

/** The child, marked if it is in a fight, and left as it is while its backoff lasts. */
export async function damped(pass: SharedPass, child: SharedChild): Promise<SharedChild> {
  const { memory, plan, object, matches, stopped } = child;
  if (!memory.writes || !plan || !object || stopped) return child;
  const hasLasted = secondsToLast(memory.writes) === 0 && (matches || !memory.writes.undone);
  const isNews = !matches && !hasLasted && (await followsFromNews(pass, child, memory.writes));
  if (hasLasted || isNews) return { ...child, memory: { ...memory, writes: undefined } };
  const writes = { ...memory.writes, undone: !matches };
  const counted = { ...child, memory: { ...memory, writes } };
  const seconds = matches ? secondsToLast(writes) : secondsToWait(writes);
  if (!isFight(writes) || seconds === 0 || (pass.forced && !matches)) return counted;
  // It is judged as it is, so that it holds back no slot that comes after it.
  return { ...counted, matches: true, caveat: causeOfFight(child, writes, seconds) };
}

/** The child, with the write counted that has just been made. `before` is the child as that write found it. */
export function withWrite(
  pass: SharedPass,
  before: SharedChild,
  child: SharedChild,
  rival: string | undefined,
): SharedChild {
  const earlier = child.memory.writes;
  const plan = fingerprintOf(child.plan?.body);
  const writes: PartWrites = {
    count: (earlier?.count ?? 0) + 1,
    lastAt: now(),
    plan,
    premises: pass.premises,
    left: fingerprintOfContent(child.object),
    held: child.held,
    // A plan may well draw a new password once someone has removed the old one.
    replanned: earlier !== undefined && earlier.plan !== plan && isDeepStrictEqual(before.held, earlier.held),
    undone: false,
    rival,
  };
  const caveat = isFight(writes) ? causeOfFight(child, writes, secondsToLast(writes)) : undefined;
  return { ...child, caveat, memory: { ...child.memory, writes } };
}

/** Whether the plan has changed for a reason other than our own last write, or the mere passing of time. */
async function followsFromNews(pass: SharedPass, child: SharedChild, writes: PartWrites): Promise<boolean> {
  const { id, ref, plan, object } = child;
  const { premises } = pass;
  if (fingerprintOf(plan?.body) === writes.plan) return false;
  // A timestamp changes only with the millisecond.
  await sleep(2);
  const again = pass
    .rebuild()
    ?.get(child.slot ?? "")
    ?.children.find((each) => each.id === id);
  if (!isDeepStrictEqual(again?.body, plan?.body)) return false;
  const isEdited = fingerprintOfContent(object) !== writes.left;
  const isSelf = isParent(pass, ref);
  if (isSelf ? isEdited : parentDiffers(writes.premises, premises)) return true;
  if (readsDiffer(writes.premises, premises, (input) => !isEdited && id.endsWith(` ${input}`))) return true;
  // An answer from outside the cluster may be a mere timestamp. It is suspect in a pass that our write brought about.
  const isEcho = isSelf ? premises.trigger === "edited" : premises.trigger.endsWith(describeObject(ref.kind, ref.key));
  return !isEcho && !(premises.trigger === "timer" && isFight(writes)) && resolvedDiffers(writes.premises, premises);
}

/** A workload's controller answers each new template with an annotation, so those are left out too. */
function fingerprintOfContent(object: (KubeObject & { status?: unknown }) | undefined): string {
  const { metadata, status: _status, ...content } = object ?? {};
  const annotations = { ...metadata?.annotations, "deployment.kubernetes.io/revision": undefined };
  return fingerprintOf(canonical([content, metadata?.labels, annotations]));
}

function causeOfFight({ description, slot }: SharedChild, writes: PartWrites, recheckSeconds: number): Cause {
  const rival = writes.rival ? `The manager "${writes.rival}"` : "Another writer";
  const [reason, message] = writes.replanned
    ? [
        "PlanUnstable",
        `The plan changes ${description} with every pass, so its writes are slowed. A timestamp or a random value does that`,
      ]
    : [
        "ChildContested",
        `${rival} keeps changing what slot "${slot}" sets in ${description}, so its repairs are slowed`,
      ];
  return { rank: "overdue", reason, message, recheckSeconds, verbatim: true };
}
