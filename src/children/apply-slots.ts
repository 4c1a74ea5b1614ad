import { mapConcurrently } from "../runtime/concurrency.js";
import type { Waiting } from "../runtime/interruption.js";
import { describeObject, identityOf } from "../runtime/key.js";
import type { Result } from "./applied.js";
import { type Cause, causeOf, forChildren, heldBack } from "./cause.js";
import { converge, mustLookFirst, record } from "./converge.js";
import { isRetiring } from "./decide.js";
import { refOf } from "./desired.js";
import { applyExternal, matchExternals, retireExternals } from "./external-slots.js";
import type { SlotPlan, SlotPlans } from "./plan.js";
import { retire, type Work } from "./retire.js";
import { type ChildSlot, isInventoried, needsFinalizer, type Slot, type Slots } from "./slot.js";
import { childConcurrency, type Member } from "./snapshot.js";
import { tearDown } from "./tear-down.js";

/**
 * The apply stage of a living parent. It writes the planned children slot by slot, and then retires the rest.
 * Without a plan it only finishes the retirements that have begun.
 */
export async function applySlots(work: Work, plans: SlotPlans | undefined): Promise<Map<string, Result[]>> {
  const { pass } = work;
  const slots = Object.entries(pass.slots);
  const emptied = slots.filter(([, slot]) => pass.draining && slot.type !== "external" && slot.drain);
  const rest = slots.filter((entry) => !emptied.includes(entry));
  const planned = new Set(rest.flatMap(([name]) => plans?.get(name)?.children.map(({ id }) => id) ?? []));
  if (plans) await work.snapshot.awaitLateCreates(planned);
  const others = work.snapshot.members().filter(({ id }) => !planned.has(id));
  const unplanned = new Map(rest.map(([name]) => [name, others.filter((member) => member.slot === name)]));
  if (needsCleanup(work, plans)) await pass.holdFinalizer();
  matchExternals(pass, plans);

  const results = new Map<string, Result[]>();
  /** Slots that are not ready. Their unplanned children do not count: those wait for the slots that come after. */
  const unready = new Set<string>();
  for (const [name, slot] of rest) {
    const plan = plans?.get(name);
    if (!plan) continue;
    const awaited = slot.after?.find((earlier) => unready.has(earlier));
    const gate = awaited ? forChildren(`Slot "${name}" comes after "${awaited}"`, "ordering") : undefined;
    const found =
      slot.type === "external"
        ? await applyExternal(pass, name, slot, plan, gate)
        : await applyChildren(work, slot, plan, gate, unplanned.get(name) ?? [], () => unplanned.delete(name));
    // What has yet to be made cannot hold up a drain.
    const moot = pass.draining && found.length === 0 && !unplanned.get(name)?.length;
    for (const wait of moot ? [] : plan.waits) {
      pass.recheckIn(wait.options.recheckSeconds);
      found.push({ outcome: "waiting", planned: true, cause: causeOf(wait, name) });
    }
    if (gate || found.some((result) => result.cause)) unready.add(name);
    results.set(name, found);
  }

  const kept = new Set<string>();
  for (const [name, slot] of rest.toReversed()) {
    const plan = plans?.get(name);
    let found = results.get(name) ?? [];
    const successor = [...unready].find((other) => comesAfter(pass.slots, other, name));
    // A plan that names what to keep has said that the rest may go, whatever becomes of its siblings.
    const named = plan?.waits.some(({ options }) => options.keep);
    const unwritten = named ? [] : found.filter((each) => each.planned && !each.written && !isPlaceholder(each));
    // A sibling that is stuck for good in another namespace must not keep a copy in this one.
    const holds = ({ namespace, cause }: Result, home: string | undefined): boolean =>
      slot.type !== "many" || namespace === home || cause?.rank !== "stalled";
    const hold: Hold = (namespace) =>
      unwritten.some((each) => holds(each, namespace))
        ? "its slot is written"
        : successor && `slot "${successor}" is ready`;
    // What a later slot keeps as it is may still use what this one no longer plans.
    const inUse = [...kept].some((other) => comesAfter(pass.slots, other, name));
    const sparing = plan && inUse ? { ...plan, keep: true } : plan;
    const externals = pass.inventory.externals.length;
    const left =
      slot.type === "external"
        ? await retireExternals(pass, name, slot, sparing, hold(undefined))
        : await retireChildren(work, slot, sparing, hold, unplanned.get(name) ?? []);
    // Two identities may be two spellings of one thing, which has then gone with the old one.
    if (
      slot.type === "external" &&
      plan &&
      found[0]?.written &&
      pass.inventory.externals.length < externals &&
      !pass.dryRun
    ) {
      found = await applyExternal(pass, name, slot, plan, undefined);
    }
    if (plan?.keep && left.length > 0) kept.add(name);
    if (left.some((result) => result.cause)) unready.add(name);
    if (plan || left.length > 0) results.set(name, withKept(slot, found, left));
  }
  for (const [name, left] of await tearDown(work, emptied, "delete", others)) results.set(name, left);

  // A name that was recorded, never created and is no longer planned. The snapshot has read it live.
  for (const entry of plans ? pass.inventory.children : []) {
    const id = identityOf(entry, entry);
    if (!entry.uid && !planned.has(id) && work.snapshot.isVacant(id)) pass.inventory.remove(entry);
  }
  return results;
}

function comesAfter(slots: Slots, later: string, earlier: string): boolean {
  return slots[later]?.after?.some((name) => name === earlier || comesAfter(slots, name, earlier)) ?? false;
}

function needsCleanup({ pass, snapshot }: Work, plans: SlotPlans | undefined): boolean {
  if (pass.inventory.children.length + pass.inventory.externals.length > 0) return true;
  return Object.entries(pass.slots).some(([name, slot]) => {
    if (!needsFinalizer(slot)) return false;
    const plan = plans?.get(name);
    return (
      Boolean(plan?.children.length || plan?.external) || snapshot.members().some((member) => member.slot === name)
    );
  });
}

async function applyChildren(
  work: Work,
  slot: ChildSlot,
  plan: SlotPlan,
  gate: Cause | undefined,
  unplanned: Member[],
  taken: () => void,
): Promise<Result[]> {
  let hold = gate;
  let left: Result[] = [];
  if (slot.replace && !gate && !work.pass.draining && plan.children.length > 0 && unplanned.length > 0) {
    taken();
    left = await retireChildren(work, slot, plan, () => undefined, unplanned);
    const leaving = left.find(({ outcome }) => outcome === "retiring");
    if (leaving) hold = forChildren(`${slot.kind.kind} ${leaving.name} must go before its replacement`, "ordering");
  }
  if (isInventoried(slot) && !hold) await recordNames(work, slot, plan);
  return [
    ...(await mapConcurrently(plan.children, childConcurrency, (child) => converge(work, slot, child, hold))),
    ...left,
  ];
}

/** Records all the free names of a slot at once, so that one status write serves all its creates. */
async function recordNames(work: Work, slot: ChildSlot, plan: SlotPlan): Promise<void> {
  const { pass, snapshot } = work;
  if (pass.suspended || pass.draining) return;
  const missing = plan.children.filter((child) => !snapshot.find(child));
  // A read that fails is tried again, and reported, when the child's turn comes.
  const unread = missing.filter((child) => mustLookFirst(work, slot, child));
  await mapConcurrently(unread, childConcurrency, (child) => snapshot.look(child).catch(() => {}));
  for (const child of missing) if (snapshot.isVacant(child.id)) record(work, slot, child);
}

/** What an unplanned child in this namespace must wait for, if anything. */
type Hold = (namespace: string | undefined) => string | undefined;

/** A retirement that has begun waits for nothing. */
async function retireChildren(
  work: Work,
  slot: ChildSlot,
  plan: SlotPlan | undefined,
  hold: Hold,
  members: Member[],
): Promise<Result[]> {
  const home = work.pass.parent.metadata.namespace;
  const keeps = ({ options }: Waiting, { id, kind }: Member): boolean =>
    options.keep?.some(({ namespace = home, name }) => refOf(kind, { namespace, name }).id === id) ?? true;
  const results = await mapConcurrently(members, childConcurrency, async (member): Promise<Result | undefined> => {
    const left = { planned: false, ...member.key, object: member.object };
    if (isRetiring(slot, member.object)) return retire(work, member, slot);
    if (!plan) return { ...left, outcome: "unknown" };
    if (plan.keep || plan.waits.some((wait) => keeps(wait, member))) return { ...left, outcome: "kept" };
    const until = hold(member.key.namespace);
    if (!until) return retire(work, member, slot);
    return { ...left, outcome: "retiring", cause: heldBack(describeObject(member.kind, member.key), until) };
  });
  return results.filter((result) => result !== undefined);
}

/** The result that stands for a `waiting` value, and not for a child. */
function isPlaceholder({ cause }: Result): boolean {
  return cause?.rank === "waiting";
}

/** Where a slot has one place, what is kept there while it waits is what `status` should see. */
function withKept(slot: Slot, found: Result[], left: Result[]): Result[] {
  const kept = left.find(({ outcome }) => outcome === "kept");
  const [first] = found;
  if (slot.type === "many" || !kept || !first || !isPlaceholder(first)) return [...found, ...left];
  return [{ ...kept, ...first }, ...left.filter((result) => result !== kept)];
}
