import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { hasCode } from "../../client/errors.js";
import { isRejection, isStale } from "../../client/rejection.js";
import { servedKind } from "../../cluster/absence.js";
import { dryRun } from "../../cluster/dry-run.js";
import { Superseded } from "../../controller/interruption.js";
import type { Body, KubeObject, ObjectMeta } from "../../kinds/object.js";
import type { Verb } from "../child.js";
import type { Performed, Prepared } from "../driver.js";
import type { ObjectEffect } from "../effect.js";
import { isUndiscovered } from "../object/any-kind.js";
import { lateWriteMs } from "../object/observe.js";
import { rejectionOf } from "../object/rejection.js";
import { preconditionOf } from "../object/requests.js";
import { afterApply, afterRead, isParent, refused, type SharedChild, type SharedPass, writerOf } from "./child.js";
import { causeOfConflict, type Dispute, disputesIn, isAnotherParent } from "./conflict.js";
import { withWrite } from "./fights.js";
import { type DesiredPart, fingerprintOf, heldPart, type PartRef, partRefOf, stillPlanned } from "./part.js";

// Every apply carries the UID and version that were observed, so that it can never create, and takes only what was checked.

/** How often an object that keeps changing under us is read again, before the pass leaves it to a retry. */
const maxConflicts = 4;

type Outcome = Performed<SharedChild>;

export function prepare(_pass: SharedPass, verb: Verb, child: SharedChild): Prepared<SharedChild> {
  const entry = child.plan?.entry;
  if (!entry || (verb !== "create" && verb !== "update")) return { child };
  return { child: { ...child, entry }, writeAhead: true, claims: !child.held };
}

export async function perform(pass: SharedPass, verb: Verb, child: SharedChild): Promise<Outcome> {
  const { plan, object, held, conflicts } = child;
  if (verb === "release") return { children: [{ ...child, entry: undefined, held: undefined }], effects: [] };
  if (!plan && !held) return { children: [await readUnheld(pass, child)], effects: [] };
  if (verb === "look-up" || !object) return { children: [await readLive(pass, child)], effects: [] };
  if (isParent(pass, child.ref) && isEdited(pass.owner.parent, object)) throw new Superseded();
  try {
    return await (plan ? write(pass, child, plan, object) : withdraw(pass, child, object));
  } catch (error) {
    if (!(isStale(error) || hasCode(error, 404)) || conflicts >= maxConflicts) throw error;
    return { children: [await readLive(pass, { ...child, conflicts: conflicts + 1 })], effects: [] };
  }
}

/** An entry goes only on a second read: the apply that it was recorded for may be on its way from a process that has died. */
async function readUnheld(pass: SharedPass, child: SharedChild): Promise<SharedChild> {
  const read = await readLive(pass, child);
  if (read.held || !read.object) return read;
  await sleep(lateWriteMs, undefined, { signal: pass.signal() });
  return readLive(pass, child);
}

async function readLive(pass: SharedPass, child: SharedChild): Promise<SharedChild> {
  const { cluster, writer } = pass;
  const { key, subresource } = child.ref;
  const kind = isUndiscovered(child.ref.kind) ? await servedKind(cluster.client, child.ref.kind) : child.ref.kind;
  // What this finds of the parent itself is news for its next pass, which a read with an origin would not queue.
  const object = kind && (await cluster.getLive(kind, key, isParent(pass, child.ref) ? undefined : writer.origin));
  return afterRead(pass, kind ? { ...child, ref: partRefOf(kind, key, subresource) } : child, object, { live: true });
}

/** Whether the parent is no longer what the stages have planned from. */
function isEdited({ metadata: planned }: KubeObject, { metadata: found }: KubeObject): boolean {
  const essenceOf = ({ uid, generation, labels, annotations }: ObjectMeta): unknown[] => [
    uid,
    found.generation && generation,
    labels,
    annotations,
  ];
  return !isDeepStrictEqual(essenceOf(planned), essenceOf(found));
}

async function write(pass: SharedPass, child: SharedChild, plan: DesiredPart, object: KubeObject): Promise<Outcome> {
  const { ref, held, memory, options, description } = child;
  try {
    // After a restart, only the server can tell a changed plan from values that it has rewritten.
    if (held && !memory.settled) {
      const tried = await apply({ ...pass, cluster: dryRun(pass.cluster) }, ref, object, plan.body, true);
      const isSettled = isDeepStrictEqual(
        afterApply(pass, child, tried).memory,
        afterApply(pass, child, object).memory,
      );
      if (isSettled) return { children: [afterApply(pass, child, object)], effects: [] };
    }
    try {
      return written(pass, child, object, await apply(pass, ref, object, plan.body, false), undefined);
    } catch (error) {
      const disputes = disputesIn(error);
      if (disputes.length === 0) throw error;
      const untakable = options?.force ? disputes.filter(({ manager }) => isAnotherParent(manager)) : disputes;
      if (untakable.length > 0) return await giveWay(pass, child, plan, object, untakable);
      return written(pass, child, object, await apply(pass, ref, object, plan.body, true), disputes[0]?.manager);
    }
  } catch (error) {
    if (!isRejection(error)) throw error;
    const earlier = memory.refused?.plan === fingerprintOf(plan.body) ? memory.refused.why : undefined;
    const attempt = { plan: "", object: "", description, slot: {}, now: performance.now() };
    const rejection = rejectionOf(error, attempt, earlier && "retryAt" in earlier ? earlier : undefined);
    return { children: [refused(child, rejection)], effects: [] };
  }
}

function written(
  pass: SharedPass,
  child: SharedChild,
  before: KubeObject,
  after: KubeObject,
  rival: string | undefined,
): Outcome {
  const isRepair = child.memory.settled?.plan === fingerprintOf(child.plan?.body);
  const effect = effectOf(isRepair ? "repair" : "update", child, before, after);
  return { children: [withWrite(pass, child, afterApply(pass, child, after), rival)], effects: [effect] };
}

/** Nothing of a plan that conflicts is applied. The fields that it has dropped go all the same. */
async function giveWay(
  pass: SharedPass,
  child: SharedChild,
  plan: DesiredPart,
  object: KubeObject,
  disputes: readonly Dispute[],
): Promise<Outcome> {
  const { ref, held = {} } = child;
  const cause = causeOfConflict(child, disputes);
  const kept = heldPart(ref, object, stillPlanned(held, plan.body));
  if (isDeepStrictEqual(kept, heldPart(ref, object, held))) return { children: [refused(child, cause)], effects: [] };
  const after = await apply(pass, ref, object, kept, false);
  const children = [refused(afterRead(pass, child, after, { live: true }), cause)];
  return { children, effects: [effectOf("update", child, object, after)] };
}

async function withdraw(pass: SharedPass, child: SharedChild, object: KubeObject): Promise<Outcome> {
  try {
    const after = await apply(pass, child.ref, object, { metadata: { name: child.ref.key.name } }, false);
    return {
      children: [afterRead(pass, child, after, { live: true })],
      effects: [effectOf("withdraw", child, object, after)],
    };
  } catch (error) {
    if (!isRejection(error)) throw error;
    const advice = "If the object cannot do without them, apply them under another field manager";
    throw new Error(`${error.message}. ${advice}`, { cause: error });
  }
}

function apply(pass: SharedPass, ref: PartRef, object: KubeObject, body: Body, force: boolean): Promise<KubeObject> {
  const guarded = { ...body, metadata: { ...body.metadata, ...ref.key, ...preconditionOf(object) } };
  return pass.cluster.apply(ref.kind, guarded, writerOf(pass), { force, subresource: ref.subresource });
}

function effectOf(verb: ObjectEffect["verb"], child: SharedChild, before: KubeObject, after: KubeObject): ObjectEffect {
  const { kind, key, subresource } = child.ref;
  return { verb, slot: child.slot ?? child.entry?.slot ?? "", kind, key, before, after, subresource };
}
