import type { TimedOutCalls } from "../../controller/timed-out-calls.js";
import type { ExternalEntry } from "../../resource/stored-format.js";
import { causeOf, heldBack } from "../cause.js";
import { isSpared } from "../driver.js";
import { outcomeOf } from "../outcome.js";
import { ExternalCalls } from "./calls.js";
import { type ExternalChild, type ExternalPass, recordedChildren, unobservedChild } from "./child.js";
import { withAnswers } from "./output.js";
import { hasEqualIdentity, hasSameCode, isBorrowed, marked, sharesDelete } from "./same-thing.js";
import { replanned } from "./state.js";

/** The things that a parent plans or has recorded. One that its slot drops while another wants it passes to that slot. */
export async function observe(pass: ExternalPass, timedOut: TimedOutCalls): Promise<ExternalChild[]> {
  const children = plannedAndRecorded(pass);
  const isWanted = ({ id, slot, planned, entry }: ExternalChild): boolean => {
    const plan = slot === undefined ? undefined : pass.plans.get(slot);
    return planned || (!!plan && isSpared(plan, id) && !!entry && !entry.deleting);
  };
  const dropped = [...children.values()].filter(
    (child) => child.slot && pass.plans.has(child.slot) && !isWanted(child),
  );
  for (const child of children.values()) {
    // No step will be taken for one that is merely kept, so nothing else would tell of its failure.
    const cause = !child.planned && !dropped.includes(child) && child.answer?.cause;
    if (cause) children.set(child.id, { ...child, stopped: { outcome: outcomeOf(cause), cause } });
  }
  for (const old of dropped) {
    for (const heir of [...children.values()].filter((each) => hasEqualIdentity(each, old) && isWanted(each))) {
      const changed = await handOver(pass, timedOut, old, heir);
      for (const child of changed) children.set(child.id, child);
      if (changed.length > 0) break;
    }
  }
  return [...children.values()];
}

function plannedAndRecorded(pass: ExternalPass): Map<string, ExternalChild> {
  const children = new Map<string, ExternalChild>();
  for (const [name, slot] of pass.slots) {
    for (const { id, entry } of pass.plans.get(name)?.children ?? []) {
      children.set(id, unobservedChild(slot, { desired: entry }));
    }
  }
  for (const child of withAnswers(recordedChildren(pass), pass.earlier)) {
    const desired = children.get(child.id)?.desired;
    children.set(child.id, { ...child, desired, planned: desired !== undefined });
  }
  return children;
}

/** The two children as they are once the heir has the thing, or may have. Nothing, if they stand for two things. */
async function handOver(
  pass: ExternalPass,
  timedOut: TimedOutCalls,
  old: ExternalChild,
  heir: ExternalChild,
): Promise<ExternalChild[]> {
  const { options, desired } = heir;
  if (!old.entry || !options) return [];
  // The wait for another share's call goes by the slot that has the entry.
  const wait = pass.handover?.get(old.entry.slot);
  if (wait) return [old, heir].map((child) => ({ ...child, stopped: { outcome: "waiting", cause: wait } }));
  // Other code may serve another system, which must not get what this one assigned, nor be left to delete its thing.
  const isAlike = hasSameCode(old, heir);
  const spared = isAlike ? { ...old, entry: undefined } : { ...old, stopped: { outcome: "kept" as const } };
  if (heir.entry) {
    const mayBeOne = sharesDelete(old, heir) || isBorrowed(heir) || (isAlike && isBorrowed(old));
    return mayBeOne && !old.entry.deleting ? [spared] : [];
  }
  if (!desired || (old.entry.deleting && !isAlike)) return [];
  const entry: ExternalEntry = { ...old.entry, slot: heir.slotName };
  try {
    const calls = new ExternalCalls(pass, timedOut, options, false);
    const asked = isAlike ? replanned(entry, desired.state) : desired;
    if (!sharesDelete(old, heir) && !(await calls.observe(asked)).exists) return [];
    return [spared, isAlike ? { ...heir, entry } : marked(heir, true)];
  } catch (error) {
    const cause = causeOf(error, heir.description);
    const held = heldBack(old.description, `slot "${heir.slotName}" has been observed`);
    return [
      { ...old, stopped: { outcome: "retiring", cause: held } },
      { ...heir, stopped: { outcome: outcomeOf(cause), cause } },
    ];
  }
}
