import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { ownedFields } from "../../cluster/cache/trim.js";
import { isFight, now, Recent, secondsToLast, secondsToWait, type Streak } from "../../controller/damping.js";
import type { ObjectEffect } from "../effect.js";
import { parentDiffers, type Premises, readsDiffer, resolvedDiffers } from "../premises.js";
import { changedFields, type FieldPath, formatPath, holderOf } from "./changed-fields.js";
import type { ObjectChild, ObjectPass } from "./child.js";
import { decide } from "./decide.js";
import { causeOfFight } from "./fight-cause.js";
import { isNeverUpdated } from "./slot.js";

/** The recent writes to one child or, for a slot whose names keep changing, to that slot. */
interface Writes extends Streak {
  /** A hash of what was last written. */
  plan: string;
  premises: Premises;
  /** Whether the last write was for a changed plan. Otherwise it undid someone else's. */
  replanned: boolean;
  /** The fields that were ours after the last write. Whoever changes or removes one takes it out of this set. */
  held: object | undefined;
  /** The fields that these writes have changed, and of them the one that came up again. None, for a deletion. */
  fields: Set<string>;
  field: FieldPath | undefined;
  /** The manager that holds that field, once it has been looked up. */
  rival?: string | null;
  /** Whether another write has been called for since. */
  undone: boolean;
  /** Whether the last write deleted, drained or released the child. */
  retired: boolean;
  /** We have retired the child in order to replace it, so its create repairs nothing. */
  replacing: boolean;
}

interface History {
  bySubject: Map<string, Writes>;
  /** The versions that our own writes have produced. Reading one of them is no new input. */
  ownWrites: Map<string, { version: string | undefined; description: string }>;
  /** For this pass: the slots that plan other names than they hold, with a hash of those names. */
  renamed: Map<string | undefined, string>;
  /** For this pass: the children whose plan differs even for the same inputs. */
  irreproducible: Set<string>;
}

/**
 * Damps the writes to a child that are called for again and again, by another writer or by a plan that changes with
 * every pass. A write that follows from a new generation or input is never held. It remembers only writes that were
 * not the first for their generation, and a restart makes it count anew.
 */
export class Fights {
  readonly #histories = new Recent<History>();
  readonly #onFight: () => void;

  constructor(onFight: () => void) {
    this.#onFight = onFight;
  }

  get size(): number {
    return this.#histories.size;
  }

  forget(parentKey: string): void {
    this.#histories.delete(parentKey);
  }

  /** The children, with those in a fight marked, and held while their backoff lasts. */
  async damp(pass: ObjectPass, children: ObjectChild[]): Promise<ObjectChild[]> {
    const known = this.#histories.get(pass.key);
    if (!pass.hasWholePlan || (!known && pass.isFirstPass)) return children;
    const history = known ?? newHistory();
    history.renamed = renamedSlots(children, history);
    if (!known && history.renamed.size === 0) return children;
    const planned = children.filter((child) => child.planned);
    const called = new Set(planned.filter(callsForWrite).map((child) => subjectOf(child, history)));
    for (const [subject, writes] of history.bySubject) {
      const hasLasted = secondsToLast(writes) === 0 && !(writes.undone && called.has(subject));
      if (hasLasted || (pass.isFirstPass && !isFight(writes))) history.bySubject.delete(subject);
      writes.undone = called.has(subject);
    }
    // Names may change for ever, so only the latest are kept.
    for (const id of [...history.ownWrites.keys()].slice(0, -Math.max(children.length * 2, 16)))
      history.ownWrites.delete(id);
    const changesAgain = (child: ObjectChild): boolean => {
      const writes = history.bySubject.get(subjectOf(child, history));
      return writes !== undefined && callsForWrite(child) && writes.plan !== planOf(child, history);
    };
    history.irreproducible = await irreproducibleOf(pass, planned.filter(changesAgain));
    if (history.bySubject.size + history.renamed.size > 0) this.#histories.set(pass.key, history);
    else this.#histories.delete(pass.key);
    return Promise.all(children.map(async (child) => (child.planned ? damped(pass, history, child) : child)));
  }

  /** Counts the writes of one step. Returns the child, marked if it is in a fight now. */
  count(pass: ObjectPass, before: ObjectChild, after: ObjectChild, effects: readonly ObjectEffect[]): ObjectChild {
    const effect = effects.at(-1);
    const known = this.#histories.get(pass.key);
    if (!effect || (!known && pass.isFirstPass)) return after;
    const history = known ?? newHistory();
    const subject = subjectOf(before, history);
    const earlier = history.bySubject.get(subject);
    const writes = counted(pass, history, before, effect, earlier);
    history.bySubject.set(subject, writes);
    history.ownWrites.delete(before.id);
    history.ownWrites.set(before.id, {
      version: effect.after?.metadata.resourceVersion,
      description: before.description,
    });
    this.#histories.set(pass.key, history);
    if (isFight(writes) && !(earlier && isFight(earlier))) this.#onFight();
    return {
      ...after,
      caveat: isFight(writes) ? causeOfFight(pass, before, writes, secondsToLast(writes)) : undefined,
    };
  }
}

function counted(
  pass: ObjectPass,
  history: History,
  child: ObjectChild,
  effect: ObjectEffect,
  earlier: Writes | undefined,
): Writes {
  const plan = planOf(child, history);
  const isRenaming = subjectOf(child, history) !== child.id;
  const retired = effect.verb === "delete" || effect.verb === "drain" || effect.verb === "release";
  const hasNewPlan = earlier !== undefined && earlier.plan !== plan;
  const heldIn = (object: ObjectEffect["after"]) => object && ownedFields(object, pass.writer.fieldManager);
  const isRepair = isDueUnderAnyPlan(child, effect) || !isDeepStrictEqual(heldIn(effect.before), earlier?.held);
  // One plan can take several writes in a pass, as for its metadata and then its content.
  const goesOn = !hasNewPlan && earlier?.premises === pass.premises;
  const replanned = goesOn ? earlier.replanned : hasNewPlan && (isRenaming || retired || earlier.retired || !isRepair);
  const paths = effect.before && effect.after ? changedFields(effect.before, effect.after) : [];
  const names = paths.length > 0 ? paths.map(formatPath) : [effect.verb];
  const replacing = retired && child.planned && effect.verb !== "release";
  const held = heldIn(effect.after);
  const next = { plan, premises: pass.premises, lastAt: now(), undone: false, held, retired, replacing };
  const isNews = hasNewPlan && !earlier.replacing && followsFromNews(pass, history, child, earlier);
  // A new plan does not end a fight with a rival.
  if (isNews && earlier.count > 1 && !earlier.replanned && child.planned) return { ...earlier, ...next };
  if (!earlier || isNews) {
    return { ...next, count: 1, replanned: false, fields: new Set(names), field: paths[0] };
  }
  const repeated = names.findIndex((name) => earlier.fields.has(name));
  const fields = new Set([...earlier.fields, ...names]);
  if (earlier.replacing || (!replanned && (isRenaming || repeated < 0))) return { ...earlier, ...next, fields };
  return { ...earlier, ...next, count: earlier.count + 1, replanned, fields, field: paths[Math.max(repeated, 0)] };
}

/** A plan may well draw a new password for a child that someone has deleted, or for one that it never updates. */
function isDueUnderAnyPlan({ plan }: ObjectChild, { verb }: ObjectEffect): boolean {
  return verb === "create" || (plan !== undefined && isNeverUpdated(plan.slot));
}

async function damped(pass: ObjectPass, history: History, child: ObjectChild): Promise<ObjectChild> {
  const subject = subjectOf(child, history);
  const writes = history.bySubject.get(subject) ?? history.bySubject.get(slotSubject(child));
  if (!writes || !isFight(writes) || child.stopped) return child;
  if (!callsForWrite(child) || !history.bySubject.has(subject)) {
    return { ...child, caveat: causeOfFight(pass, child, writes, secondsToLast(writes)) };
  }
  const { observed, ref } = child;
  // Only now does the rival hold the field, and the caches do not keep its name.
  if (writes.rival === undefined && writes.field && observed && !writes.replanned) {
    const whole = await pass.cluster.client.find(ref.kind, ref.key);
    writes.rival = (whole && holderOf(whole, writes.field, pass.writer.fieldManager)) ?? null;
  }
  const isNews = planOf(child, history) !== writes.plan && followsFromNews(pass, history, child, writes);
  const seconds = secondsToWait(writes);
  if (seconds === 0 || isNews || writes.replacing || pass.forced || pass.isFirstPass) return child;
  const caveat = causeOfFight(pass, child, writes, seconds);
  if (observed?.ownership !== "ours") return { ...child, stopped: { outcome: "waiting", cause: caveat } };
  // It is judged as it is, so that it holds back no slot that comes after it.
  return { ...child, observed: { ...observed, difference: "none", lacksMetadata: false }, caveat };
}

/** Whether a change of plan has a reason other than our own last write, or the mere passing of time. */
function followsFromNews({ premises }: ObjectPass, history: History, child: ObjectChild, writes: Writes): boolean {
  const { ownWrites, irreproducible } = history;
  if (parentDiffers(writes.premises, premises)) return true;
  if (irreproducible.has(child.id)) return false;
  const isOwnDoing = (id: string, version: string | undefined): boolean =>
    ownWrites.has(id) && ownWrites.get(id)?.version === version;
  if (readsDiffer(writes.premises, premises, isOwnDoing)) return true;
  // An answer from outside the cluster may be a mere timestamp. It is suspect in a pass that we brought about.
  const { trigger } = premises;
  const isEcho = [...ownWrites.values()].some(({ description }) => trigger.endsWith(description));
  return !isEcho && !(trigger === "timer" && isFight(writes)) && resolvedDiffers(writes.premises, premises);
}

/** Those of the children for which `build` gives another plan a moment later, from the same inputs. */
async function irreproducibleOf(pass: ObjectPass, children: readonly ObjectChild[]): Promise<Set<string>> {
  if (children.length === 0) return new Set();
  // A timestamp changes only with the millisecond.
  await sleep(2);
  const again = new Map(
    [...(pass.rebuild()?.values() ?? [])].flatMap((plan) => plan.children.map((each) => [each.id, each.body])),
  );
  return new Set(
    children.filter(({ id, plan }) => !isDeepStrictEqual(again.get(id), plan?.desired.body)).map(({ id }) => id),
  );
}

function newHistory(): History {
  return { bySubject: new Map(), ownWrites: new Map(), renamed: new Map(), irreproducible: new Set() };
}

function callsForWrite(child: ObjectChild): boolean {
  const { need, retirement, hold, needsMetadata } = decide(child);
  return needsMetadata || (retirement === "not-begun" && need !== "nothing" && need !== "free-name" && !hold);
}

/** The slots that are to make a child in place of another, or that are in a fight over their names. */
function renamedSlots(children: readonly ObjectChild[], { bySubject }: History): History["renamed"] {
  const leaving = children.filter(({ planned, observed }) => !planned && observed?.ownership === "ours");
  const slots = new Set(leaving.map(({ slot }) => slot));
  const renamed: History["renamed"] = new Map();
  const missing = new Map(
    children.filter(({ planned, observed }) => planned && !observed).map((child) => [child.slot, child]),
  );
  for (const child of missing.values()) {
    if (!(slots.has(child.slot) || bySubject.has(slotSubject(child)))) continue;
    const names = children.filter(({ planned, slot }) => planned && slot === child.slot).map(({ id }) => id);
    const plan = hash("sha256", names.join());
    if (bySubject.get(slotSubject(child))?.plan !== plan) renamed.set(child.slot, plan);
  }
  return renamed;
}

function slotSubject({ slot }: ObjectChild): string {
  return `slot ${slot}`;
}

function subjectOf(child: ObjectChild, { renamed, bySubject }: History): string {
  return !child.observed && renamed.has(child.slot) && !bySubject.has(child.id) ? slotSubject(child) : child.id;
}

function planOf(child: ObjectChild, history: History): string {
  const names = subjectOf(child, history) === child.id ? undefined : history.renamed.get(child.slot);
  return names ?? hash("sha256", JSON.stringify(child.plan?.desired.body ?? null));
}
