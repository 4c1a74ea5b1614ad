import { mapPacked } from "../controller/map-packed.js";
import type { InventoryEntry } from "../resource/stored-format.js";
import { causeOf } from "../slots/cause.js";
import { type Child, isWrite } from "../slots/child.js";
import type { Prepared } from "../slots/driver.js";
import type { ParentRecord } from "./parent/record.js";
import type { Step } from "./scheduling/ruling.js";
import type { TrackedChildren } from "./tracked-children.js";

interface PreparedStep extends Prepared<Child> {
  step: Step;
  before: Child;
}

/**
 * Has the parent record make one write ahead for a whole batch. Returns the steps that may go on.
 * `inShare`: the parent may have moved on unseen, and a write from its old spec would undo the next share's work.
 */
export async function writeAhead(
  record: ParentRecord,
  children: TrackedChildren,
  steps: Step[],
  upcoming: Step[],
  inShare: boolean,
): Promise<Step[]> {
  const prepare = (step: Step): PreparedStep => {
    const { by, child: before } = children.get(step.child);
    const prepared = by.driver.prepare(by.context, step.verb, before);
    const { child, claims, takesOwnership, notReady } = prepared;
    return { step, before, child, writeAhead: prepared.writeAhead, claims, takesOwnership, notReady };
  };
  const parentBefore = record.parent;
  const batch = mapPacked(steps, prepare);
  const recorded = batch.filter((each) => each.writeAhead);
  const early = recorded.length > 0 ? upcoming.map(prepare).filter((each) => each.writeAhead) : [];
  const all = [...batch, ...early];
  for (const { before, child } of all) if (child !== before) children.amend(child);

  // A write may follow from a record, such as an action's result, that a crash must then not take back.
  const writes = batch.filter(({ step }) => isWrite(step.verb));
  const records = writes.length > 0 ? recordsOf(children) : [];
  if (recorded.length + records.length > 0) {
    record.setEntries(children.entries);
    const needed = [...recorded.flatMap(({ child }) => child.entry ?? []), ...records];
    const refusal = await record
      .writeAhead(needed, recorded.find((each) => each.notReady)?.notReady)
      .catch((error: unknown) => {
        // What was never done must not be rescued into the inventory of the pass that takes over.
        for (const { before } of all) children.amend(before);
        throw error;
      });
    const dependent = new Set([...recorded, ...early, ...(records.length > 0 ? writes : [])]);
    if (refusal) for (const { step, before } of dependent) children.stop(before, step.verb, refusal);
  }

  const isOpen = (step: Step): boolean => !children.get(step.child).child.stopped;
  const undoesNothing = ({ step, writeAhead }: PreparedStep): boolean => step.verb === "create" && !writeAhead;
  const needsShare = inShare && !(record.isNew && writes.every(undoesNothing));
  // A write ahead that has just passed its guard says as much as a read.
  const isVouchedFor = record.parent !== parentBefore;
  const needsRead = (each: PreparedStep): boolean =>
    !isVouchedFor &&
    (Boolean(each.takesOwnership) || isIrreversible(each.step) || (needsShare && isWrite(each.step.verb)));
  const claims = batch.filter((each) => (each.claims || needsRead(each)) && isOpen(each.step));
  if (claims.length > 0) {
    const confirmed = claims.some(needsRead)
      ? record.confirmAgain()
      : record.confirm(claims.some((each) => each.writeAhead));
    await confirmed.catch((error: unknown) => {
      const cause = causeOf(error, "Confirming the parent");
      for (const { step, before } of claims) children.stop(before, step.verb, cause);
    });
  }
  return steps.filter(isOpen);
}

/** Such a step must not overtake a suspension or an orphan policy of which the watch has yet to tell. */
function isIrreversible({ verb }: Step): boolean {
  return verb === "delete" || verb === "request-drain";
}

function recordsOf(children: TrackedChildren): InventoryEntry[] {
  return children.all.flatMap(({ child }) => (child.record && !child.stopped ? child.record : []));
}
