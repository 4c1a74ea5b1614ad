import { hasCode } from "../../client/errors.js";
import { isRejection, isStale } from "../../client/rejection.js";
import { dryRun } from "../../cluster/dry-run.js";
import type { KubeObject } from "../../kinds/object.js";
import { controllerOf } from "../../kinds/owner.js";
import { labels } from "../../resource/stored-format.js";
import type { ObjectEffect } from "../effect.js";
import type { Verb } from "../child.js";
import type { Performed, Prepared } from "../driver.js";
import { afterRead, type ObjectChild, type ObjectPass } from "./child.js";
import { retiringSlot } from "./decide.js";
import { entryOf, onceRecordOf } from "./desired.js";
import { fingerprintOfObject } from "./fingerprint.js";
import { readLive } from "./observe.js";
import { hurried, isDue, judgeRejection, NeedsNewObject, type Rejection, rejectionOf } from "./rejection.js";
import * as requests from "./requests.js";
import { isInventoried } from "./slot.js";
import { effectOf, planOfStep, write } from "./write.js";

/** How often a child that keeps changing under us is read again, before the pass leaves it to a retry. */
const maxConflicts = 4;

type Plan = NonNullable<ObjectChild["plan"]>;

export function prepare({ owner }: ObjectPass, verb: Verb, child: ObjectChild): Prepared<ObjectChild> {
  const { plan, observed, ref } = child;
  if (!plan || !writesPlan(verb) || rejectionOfPlan(child)?.passed === false) return { child };
  const { slot, desired } = plan;
  const { uid } = owner.parent.metadata;
  const record = slot.once && verb === "create" ? onceRecordOf(ref, desired.slot, uid, {}) : undefined;
  if (!isInventoried(slot)) {
    if (record) return { child: { ...child, record }, writeAhead: true, claims: true };
    const takesOwnership = observed !== undefined && controllerOf(observed.object)?.uid !== uid;
    return { child, claims: verb === "create", takesOwnership };
  }
  const entry = entryOf(ref, desired.slot, slot, uid, observed?.object.metadata.uid);
  // One without our label may have been released since the cached inventory was written.
  const isLabelled = observed?.object.metadata.labels?.[labels.parentUid] === uid;
  const isOursByEntry = observed?.ownership === "ours" && isLabelled && !controllerOf(observed.object);
  return { child: { ...child, entry, record: record ?? child.record }, writeAhead: true, claims: !isOursByEntry };
}

function writesPlan(verb: Verb): boolean {
  return verb === "create" || verb === "update" || verb === "update-metadata";
}

export async function perform(pass: ObjectPass, verb: Verb, child: ObjectChild): Promise<Performed<ObjectChild>> {
  if (verb === "look-up") return { children: [await readLive(pass, child)], effects: [] };
  const { plan, observed, conflicts } = child;
  try {
    if (writesPlan(verb) && plan) return await writeUnlessRejected(pass, child, plan);
    if (observed) return await retire(pass, verb, child, observed.object);
    throw new Error(`There is nothing to ${verb}`);
  } catch (error) {
    const changed = isStale(error) || (observed !== undefined && hasCode(error, 404));
    if (!changed || conflicts >= maxConflicts) throw error;
    return { children: [await readLive(pass, { ...child, conflicts: conflicts + 1 })], effects: [] };
  }
}

/** A plan that has been rejected is not written again until a dry run of it passes. */
async function writeUnlessRejected(pass: ObjectPass, child: ObjectChild, plan: Plan): Promise<Performed<ObjectChild>> {
  const { desired, slot } = plan;
  const earlier = rejectionOfPlan(child);
  const object = (): string => fingerprintOfObject(desired, child.observed?.object);
  try {
    if (!earlier || earlier.passed) return await write(pass, child, plan);
    if (!isDue(earlier, performance.now()) && earlier.object === object()) return rejected(child, earlier);
    await write({ ...pass, cluster: dryRun(pass.cluster) }, child, plan);
    // The write is a step of its own, since the inventory may have to hold the child first.
    return { children: [{ ...child, lastWrite: { rejection: { ...earlier, passed: true } } }], effects: [] };
  } catch (error) {
    if (!isRejection(error) && !(error instanceof NeedsNewObject)) throw error;
    const { description } = child;
    const attempt = { plan: planOfStep(child, desired), object: object(), description, slot, now: performance.now() };
    return rejected(child, rejectionOf(error, attempt, earlier));
  }
}

function rejected(child: ObjectChild, rejection: Rejection): Performed<ObjectChild> {
  const entry = child.observed?.ownership === "ours" ? child.entry : undefined;
  const stopped = judgeRejection(rejection, performance.now());
  return { children: [{ ...child, entry, lastWrite: { rejection }, stopped }], effects: [] };
}

/** The children that were rejected, ready for another dry run: a sibling may have made room for them. */
export function reconsider(children: readonly ObjectChild[]): ObjectChild[] {
  return children.flatMap((child) => {
    const rejection = child.lastWrite?.rejection;
    if (!rejection || child.stopped?.cause?.reason !== "ChildRejected") return [];
    return [{ ...child, stopped: undefined, lastWrite: { rejection: hurried(rejection) } }];
  });
}

async function retire(
  pass: ObjectPass,
  verb: Verb,
  child: ObjectChild,
  object: KubeObject,
): Promise<Performed<ObjectChild>> {
  const drain = retiringSlot(child)?.drain;
  const done = (
    effect: ObjectEffect["verb"],
    known: ObjectChild,
    after: KubeObject | undefined,
  ): Performed<ObjectChild> => ({
    children: [afterRead(pass, known, after, { live: true })],
    effects: [effectOf(effect, child, object, after)],
  });
  if (verb === "request-drain" && drain) {
    return done("drain", child, await requests.requestDrain(pass, child.ref, object, drain));
  }
  const unrecorded = { ...child, entry: undefined };
  if (verb === "release") return done("release", unrecorded, await requests.release(pass, child.ref, object));
  const keepsDependents = child.plan?.slot.replace === "orphan";
  const left = await requests.remove(pass, child.ref, object, keepsDependents ? "Orphan" : "Background");
  const children = [afterRead(pass, left ? child : unrecorded, left, { live: true })];
  return { children, effects: [{ ...effectOf("delete", child, object, left), keepsDependents }] };
}

function rejectionOfPlan(child: ObjectChild): Rejection | undefined {
  const { plan, lastWrite } = child;
  const rejection = lastWrite?.rejection;
  return plan && rejection && rejection.plan === planOfStep(child, plan.desired) ? rejection : undefined;
}
