import { checkSeconds } from "../../controller/settings.js";
import { type ActionEntry, type ActionRun, type InventoryEntry, isActionEntry } from "../../resource/stored-format.js";
import type { AppliedAction } from "../applied.js";
import { defaultTimeoutSeconds } from "../author-call.js";
import { forChildren } from "../cause.js";
import type { Decision } from "../child.js";
import type { Arrival, Driver, Owner, ParentContext, Statement } from "../driver.js";
import { invalidPlan } from "../invalid-plan.js";
import type { Judged, Judgement } from "../outcome.js";
import type { ObservedItem } from "../seen.js";
import {
  actionChild,
  type ActionChild,
  type ActionPass,
  type ActionState,
  type DesiredAction,
  idOfAction,
  recordOf,
} from "./child.js";
import { perform, prepare } from "./perform.js";
import type { Action, ActionRecord } from "./slot.js";
import { askedOf, transition } from "./transition.js";
import { storedValue } from "./values.js";

const maxKeyLength = 1024;

/** Does a step for each key, and remembers the last one in the parent's inventory. */
export const actionDriver: Driver<Action, DesiredAction, ActionChild> = {
  optionNames: { input: true, result: true, reads: true, after: true, timeoutSeconds: true, run: true },
  traitsOf: ({ reads = {} }) => ({
    many: false,
    drains: false,
    retiresWithHelp: false,
    needsFinalizer: false,
    needsRecord: true,
    needsNoPlan: true,
    reads: Object.values(reads),
    permissions: [],
  }),
  check,
  plan,
  describePlanned: ({ id }) => id,
  understands: (entry) => isActionEntry(entry) && typeof entry.state?.key === "string",
  deadlineElsewhere,
  runnerOf: (entry) => (isUnderWay(entry) ? entry.state.runner?.selector : undefined),
  attach: (_cluster, { calls }) => ({
    caches: [],
    remembered: 0,
    snapshot: (parent, slot) => {
      const record = recordsOf(parent).get(slot);
      return record ? [itemOfRecord(record)] : [];
    },
    observe: async (pass) => observe(pass),
    perform: (pass, verb, child) => perform(pass, calls, verb, child),
  }),
  decide,
  prepare,
  judge,
  explainLeftover: ({ description, slot, slotName, record }) =>
    slot === undefined && record?.state.done === false
      ? `${description} is not done, and its slot "${slotName}" is no longer declared`
      : undefined,
  itemOf: ({ record }) => record && itemOfRecord(record),
  view,
  dryRun: (slot) => ({ ...slot, result: undefined, run: slot.run && (() => {}) }),
  intercept: (slot, around) => ({
    ...slot,
    run: slot.run && ((context) => around("run", async () => slot.run?.(context))),
  }),
  show: ({ record: { state } }) => ({ key: state.key, input: state.input }),
  imagine,
};

function check(controller: string, slots: ReadonlyMap<string, Action>): void {
  for (const [name, slot] of slots) {
    checkSeconds(`Controller "${controller}": timeoutSeconds of slot "${name}"`, slot.timeoutSeconds);
    if (slot.result && !slot.run)
      throw new Error(`Controller "${controller}": slot "${name}" has a result, and no run.`);
  }
}

function plan({ parent }: Owner, name: string, slot: Action, item: unknown): DesiredAction {
  const { key, input: given } = item as Partial<ActionRun>;
  const refusal = (mistake: string): Error => invalidPlan(`Slot "${name}": ${mistake}`);
  if (typeof key !== "string" || key.length === 0 || key.length > maxKeyLength || /\p{Cs}/u.test(key)) {
    throw refusal(`an action takes { key, input }, and its key is text of 1 to ${maxKeyLength} characters.`);
  }
  if (!slot.input && given !== undefined) throw refusal("an input is planned, but the action has no schema for one.");
  const input = slot.input && storedValue("input", slot.input, given, refusal);
  const record = recordOf(name, parent.metadata.uid, { key, input, done: false });
  return { id: idOfAction(name), slot: name, entry: undefined, record };
}

function recordsOf({ inventory }: ParentContext<Action>): Map<string, ActionEntry> {
  return new Map(inventory.filter(isActionEntry).map((record) => [record.slot, record]));
}

function observe(pass: ActionPass): ActionChild[] {
  const records = recordsOf(pass);
  const { uid } = pass.owner.parent.metadata;
  return [...new Set([...pass.slots.keys(), ...records.keys()])].flatMap((name) => {
    const options = pass.slots.get(name);
    const stored = records.get(name);
    if (!options || pass.cleanup) {
      return stored
        ? actionChild(name, options, { record: stored, next: undefined, hasKey: false, planned: false })
        : [];
    }
    const asked = askedOf(pass, name);
    const handover = pass.handover?.get(name);
    if (handover && stored) {
      // Whatever is planned now, the record must go on telling of that run, also to a third share.
      const child = actionChild(name, options, { record: stored, next: stored, hasKey: Boolean(asked), planned: true });
      return { ...child, stopped: { outcome: "waiting", cause: handover } };
    }
    const { now, next } = transition(stored?.state, asked, pass.forced);
    if (!now && !next) return [];
    // With nothing to run, it is done once it is stored.
    const step =
      next && (options.run ? runHere(pass, options, next) : { key: next.key, input: next.input, done: true });
    const [record, nextRecord] = [now, step].map((state) => state && recordOf(name, uid, state));
    return actionChild(name, options, { record, next: nextRecord, hasKey: Boolean(asked), planned: true });
  });
}

function runHere({ cluster: { share } }: ActionPass, options: Action, next: ActionState): ActionState {
  const { timeoutSeconds = defaultTimeoutSeconds } = options;
  return share || next.runner ? { ...next, runner: share && { selector: share.selector, timeoutSeconds } } : next;
}

function isUnderWay(entry: InventoryEntry): entry is ActionEntry {
  return isActionEntry(entry) && entry.state?.done === false && !entry.state.failure;
}

/** A record that names no runner is from an operator without a selector, which may still be stopping. */
function deadlineElsewhere(slot: Action, entry: InventoryEntry, { selector }: Arrival): number | undefined {
  if (!isUnderWay(entry)) return undefined;
  const { runner } = entry.state;
  if (runner?.selector === selector) return undefined;
  return runner?.timeoutSeconds ?? slot.timeoutSeconds ?? defaultTimeoutSeconds;
}

function decide({ next, record, planned }: ActionChild): Decision {
  // A record that is done leaves a draining parent nothing to wait for.
  const exists = record !== undefined && (!planned || !record.state.done);
  return { need: next ? "run" : "nothing", retirement: "not-begun", exists, drains: false, retains: false };
}

function judge({ description, record, next, hasKey, planned }: ActionChild): Judgement {
  if (next) return { outcome: "waiting", cause: forChildren(`${description} is not done`) };
  const failure = planned && record?.state.failure;
  if (!failure) return { outcome: hasKey ? "ready" : "kept", written: true };
  const message = `${description} has failed: ${failure.message}`;
  return { outcome: "failed", cause: { rank: "stalled", reason: failure.reason, message } };
}

function itemOfRecord({ slot, state: { key, input, done, result } }: ActionEntry): ObservedItem {
  const value: ActionRecord = { key, input, done, result };
  return { id: idOfAction(slot), slot, version: JSON.stringify([key, done]), value };
}

function view({ outcome, ready, planned, message }: Judged, child: ActionChild | undefined): AppliedAction {
  const { key, input, done = false, result } = structuredClone(child?.record?.state) ?? {};
  return { outcome, ready, planned: planned && (child?.hasKey ?? true), message, key, input, done, result };
}

function imagine(name: string, slot: Action, planned: DesiredAction | undefined, statement: Statement): ActionChild {
  const { seen, result } = statement;
  const record = planned && seen ? recordOf(name, "", { ...planned.record.state, done: true, result }) : undefined;
  const next = record ? undefined : planned?.record;
  return actionChild(name, slot, { record, next, hasKey: planned !== undefined, planned: planned !== undefined });
}
