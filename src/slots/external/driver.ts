import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { checkSeconds } from "../../controller/settings.js";
import { type ExternalEntry, type InventoryEntry, isExternalEntry } from "../../resource/stored-format.js";
import type { AppliedExternal } from "../applied.js";
import { defaultTimeoutSeconds } from "../author-call.js";
import type { Arrival, Driver, Owner, Statement } from "../driver.js";
import { invalidPlan } from "../invalid-plan.js";
import type { Judged } from "../outcome.js";
import { storable } from "../storable.js";
import {
  type DesiredExternal,
  type ExternalChild,
  type Fields,
  idOfExternal,
  recordedChildren,
  unobservedChild,
} from "./child.js";
import { decide, judge } from "./judge.js";
import { observe } from "./observe.js";
import { itemOf, observeEarly, withAnswers } from "./output.js";
import { perform, prepare } from "./perform.js";
import { withCalls } from "./same-thing.js";
import type { ExternalSlot } from "./slot.js";
import { observedState } from "./state.js";

/** Owns things outside Kubernetes, through the author's calls and by the inventory. */
export const externalDriver: Driver<ExternalSlot, DesiredExternal, ExternalChild> = {
  optionNames: {
    many: true,
    identity: true,
    state: true,
    output: true,
    reads: true,
    after: true,
    retain: true,
    replace: true,
    timeoutSeconds: true,
    pollSeconds: true,
    observe: true,
    create: true,
    update: true,
    delete: true,
  },
  traitsOf: ({ reads = {}, many = false, output }) => ({
    many,
    drains: false,
    retiresWithHelp: true,
    needsFinalizer: true,
    needsRecord: true,
    hasOutput: output !== undefined,
    observesEarly: output !== undefined,
    isNews: output && ((seen, now) => !isDeepStrictEqual(seen, now)),
    reads: Object.values(reads),
    permissions: [],
  }),
  check,
  plan,
  describePlanned: ({ id }) => id,
  understands: isExternalEntry,
  deadlineElsewhere,
  attach: (_cluster, { calls }) => ({
    caches: [],
    remembered: 0,
    snapshot: (parent, slot, earlier) =>
      withAnswers(recordedChildren(parent), earlier).flatMap((child) => (child.slot === slot && itemOf(child)) || []),
    observeEarly: (pass) => observeEarly(pass, calls),
    observe: (pass) => observe(pass, calls),
    perform: (pass, verb, child, siblings) => perform(pass, calls, verb, child, siblings()),
  }),
  decide,
  prepare,
  judge,
  explainLeftover,
  itemOf,
  view,
  dryRun,
  intercept,
  show: ({ entry: { identity, state } }) => ({ identity, state }),
  imagine,
};

function check(controller: string, slots: ReadonlyMap<string, ExternalSlot>): void {
  for (const [name, slot] of slots) {
    for (const option of ["timeoutSeconds", "pollSeconds"] as const) {
      checkSeconds(`Controller "${controller}": ${option} of slot "${name}"`, slot[option]);
    }
  }
}

function plan({ parent }: Owner, name: string, slot: ExternalSlot, item: unknown): DesiredExternal {
  const { identity, state = {} } = (item ?? {}) as Partial<ExternalEntry>;
  const parse = (part: string, schema: z.ZodType | undefined, value: unknown): Fields => {
    const { stored = {}, mistake } = schema ? storable(part, schema, value) : {};
    if (mistake) throw invalidPlan(`Slot "${name}": ${mistake}`);
    return stored as Fields;
  };
  const entry: ExternalEntry = {
    slot: name,
    parentUid: parent.metadata.uid,
    identity: parse("identity", slot.identity, identity),
    state: parse("state", slot.state, state),
  };
  if (slot.retain) entry.retain = true;
  return { id: idOfExternal(entry), slot: name, entry };
}

/** An update leaves no trace in the entry. At a start only a create or a delete counts, or every restart would wait. */
function deadlineElsewhere(slot: ExternalSlot, entry: InventoryEntry, arrival: Arrival): number | undefined {
  if (!isExternalEntry(entry)) return undefined;
  const isAtRest = arrival.atStart && entry.assigned && !entry.deleting && !arrival.isDeleted;
  return isAtRest ? undefined : (slot.timeoutSeconds ?? defaultTimeoutSeconds);
}

function explainLeftover({ description, slot, slotName, entry, stopped }: ExternalChild): string | undefined {
  if (!entry) return undefined;
  if (slot === undefined) return `${description} is kept, as its slot "${slotName}" is no longer declared`;
  return stopped?.outcome === "kept"
    ? `${description} is kept while another slot plans what may be the same thing`
    : undefined;
}

function view({ outcome, ready, planned, message }: Judged, child: ExternalChild | undefined): AppliedExternal {
  const state = child?.entry && child.observation?.exists !== false ? observedState(child.entry) : undefined;
  return { outcome, ready, planned, message, identity: state && structuredClone(child?.identity), state };
}

/** It is observed for real, until a write would have changed it. */
function dryRun(slot: ExternalSlot): ExternalSlot {
  const written = new Set<string>();
  const write = async ({ identity }: { identity: object }): Promise<void> => void written.add(JSON.stringify(identity));
  return withCalls(slot, {
    observe: async (context) =>
      written.has(JSON.stringify(context.identity)) ? { exists: true } : slot.observe(context),
    create: write,
    update: slot.update && write,
    delete: async () => ({ gone: true }),
  });
}

function intercept(
  slot: ExternalSlot,
  around: (call: string, proceed: () => Promise<unknown>) => Promise<unknown>,
): ExternalSlot {
  const verbs = (["observe", "create", "update", "delete"] as const).filter((verb) => slot[verb]);
  const calls = verbs.map((verb) => [verb, (context: never) => around(verb, async () => slot[verb]?.(context))]);
  return withCalls(slot, Object.fromEntries(calls));
}

function imagine(
  name: string,
  slot: ExternalSlot,
  planned: DesiredExternal | undefined,
  statement: Statement,
): ExternalChild {
  const desired = planned?.entry;
  const known = desired ?? { slot: name, parentUid: "", identity: slot.many ? { uid: statement.uid } : {}, state: {} };
  const entry = { ...known, assigned: statement.seen || statement.state ? { ...statement.state } : undefined };
  return { ...unobservedChild(slot, { desired, entry }), observation: desired && { exists: true } };
}
