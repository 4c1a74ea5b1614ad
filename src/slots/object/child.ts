import { describeObject, identityOf } from "../../kinds/key.js";
import { groupKind, type Kind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { type ChildEntry, isOnceEntry, labels, type OnceEntry } from "../../resource/stored-format.js";
import { observedGeneration } from "../../status/conditions.js";
import { isSecret } from "../../telemetry/redactor.js";
import type { Child } from "../child.js";
import type { ParentContext, PassContext } from "../driver.js";
import { contentDifference, hasEnded, lacksMetadata } from "./content.js";
import { type Desired, entryOf, type Ref } from "./desired.js";
import { fingerprintOfObject, fingerprintOfPlan } from "./fingerprint.js";
import { type Difference, differenceOf, isMarked } from "./matching.js";
import {
  type Claimant,
  explainOwnership,
  isLeftByNamesake,
  isOurs,
  type Ownership,
  ownershipOfOther,
} from "./membership.js";
import { recordAfterRead } from "./once-record.js";
import type { Rejection } from "./rejection.js";
import {
  type ChildSlot,
  isInventoried,
  isNeverUpdated,
  replacesIfImmutable,
  separatesMetadata,
  slotFor,
} from "./slot.js";

export type ObjectPass = PassContext<ChildSlot, Desired>;

/** An object that a pass has found under a name. */
export type ObservedObject =
  | {
      readonly ownership: Exclude<Ownership, "ours">;
      readonly object: KubeObject;
      readonly explanation: string;
      /** The stages have looked for it in `observed`, and may have made up what it holds. */
      readonly isMissed: boolean;
    }
  | {
      readonly ownership: "ours";
      readonly object: KubeObject;
      /** In a slot that separates metadata, it is of the content alone. */
      readonly difference: Difference;
      readonly lacksMetadata: boolean;
      /** The slot that it is in now, which may not be the one that plans it. */
      readonly slotName: string;
      /** Missing if that slot is no longer declared. */
      readonly slot: ChildSlot | undefined;
    };

/** What a child's last write has taught. It outlives the pass, and only saves requests. */
export interface LastWrite {
  readonly rejection?: Rejection;
  /** The server stored something that does not match the plan, and would do so again. Both are fingerprints. */
  readonly altered?: { readonly plan: string; readonly object: string };
}

/** One name that matters to a parent, with what the pass knows of it. */
export interface ObjectChild extends Child {
  readonly ref: Ref;
  readonly entry: ChildEntry | undefined;
  readonly record: OnceEntry | undefined;
  readonly plan: { readonly desired: Desired; readonly slot: ChildSlot } | undefined;
  readonly observed: ObservedObject | undefined;
  /** Whether `observed` is the server's answer in this pass. */
  readonly live: boolean;
  /** False while the watch of its kind does not work. */
  readonly watched: boolean;
  readonly getBeforeCreate: boolean;
  /** How often a write has found it changed. */
  readonly conflicts: number;
  readonly lastWrite: LastWrite | undefined;
  /** This pass has found that only a new object can carry the plan, and that the server would take one. */
  readonly mustBeReplaced: boolean;
}

/** A name of which nothing has been read yet. */
export function unreadChild(
  ref: Ref,
  plan: ObjectChild["plan"],
  known: {
    entry?: ChildEntry | undefined;
    record?: OnceEntry | undefined;
    getBeforeCreate?: boolean;
    lastWrite?: LastWrite | undefined;
  },
): ObjectChild {
  const isNamespace = ref.kind.kind === "Namespace" && ref.kind.apiVersion === "v1";
  return {
    id: ref.id,
    description: describeObject(ref.kind, ref.key),
    slot: plan?.desired.slot,
    planned: plan !== undefined,
    namespace: isNamespace ? ref.key.name : ref.key.namespace,
    isNamespace,
    entry: known.entry,
    record: known.record,
    stopped: undefined,
    caveat: undefined,
    ref,
    plan,
    observed: undefined,
    live: false,
    watched: true,
    // A name goes into the inventory only once it is known to be free, or what is there would pass for ours.
    getBeforeCreate: Boolean(known.getBeforeCreate || known.record || (plan && isInventoried(plan.slot))),
    conflicts: 0,
    lastWrite: known.lastWrite,
    mustBeReplaced: false,
  };
}

type Findings = Pick<ObjectChild, "slot" | "entry" | "observed" | "live" | "lastWrite" | "mustBeReplaced">;

/**
 * Every child comes by here, and the fields are named in the order of `unreadChild`. Node 20 gives the result of each
 * spread another hidden class, and compiles the whole engine again when it meets one.
 */
function withFindings(pass: ObjectPass, child: ObjectChild, found: Findings): ObjectChild {
  const next: ObjectChild = {
    id: child.id,
    description: child.description,
    slot: found.slot,
    planned: child.planned,
    namespace: child.namespace,
    isNamespace: child.isNamespace,
    entry: found.entry,
    record: child.record,
    stopped: child.stopped,
    caveat: child.caveat,
    ref: child.ref,
    plan: child.plan,
    observed: found.observed,
    live: found.live,
    watched: child.watched,
    getBeforeCreate: child.getBeforeCreate,
    conflicts: child.conflicts,
    lastWrite: found.lastWrite,
    mustBeReplaced: found.mustBeReplaced,
  };
  return next.record || next.plan?.slot.once ? { ...next, record: recordAfterRead(pass, next) } : next;
}

export function claimantOf({ owner, writer }: ParentContext): Claimant {
  return { operator: owner.operator, kind: owner.kind, parent: owner.parent, manager: writer.fieldManager };
}

/**
 * The child once its name has been read. `claimantGone`: the other parent that the object's marks name no longer exists.
 * An entry lapses when its object is gone or replaced. One without a UID stays while its create may be tried again.
 */
export function afterRead(
  pass: ObjectPass,
  child: ObjectChild,
  object: KubeObject | undefined,
  how: { live: boolean; claimantGone?: boolean },
): ObjectChild {
  const { live, claimantGone = false } = how;
  const { slot, lastWrite, mustBeReplaced } = child;
  if (!object) {
    const entry = child.entry?.uid ? undefined : child.entry;
    return withFindings(pass, child, { slot, entry, observed: undefined, live, lastWrite, mustBeReplaced });
  }
  const claimant = claimantOf(pass);
  if (isOurs(claimant, object, child.entry))
    return asOurs(pass, child, object, compare(pass, child, object), { live, lastWrite });
  const ownership = ownershipOfOther(claimant, object, { claimantGone, slot: child.plan?.slot });
  // Any other object that is in the way has nothing to do with the parent.
  const mayBeMeant =
    ownership === "adoptable" || isSecret(object) || (ownership === "foreign" && isLeftByNamesake(claimant, object));
  const isMissed = mayBeMeant && child.planned && pass.seen.has(slot ?? "");
  const observed = { ownership, object, explanation: explainOwnership(claimant, object), isMissed };
  return withFindings(pass, child, { slot, entry: undefined, observed, live, lastWrite, mustBeReplaced });
}

/** The child once its plan has been written. It counts as planned, whatever a webhook has made of it. */
export function afterWrite(pass: ObjectPass, child: ObjectChild, object: KubeObject): ObjectChild {
  const { plan } = child;
  let lastWrite: LastWrite | undefined;
  if (plan && !isNeverUpdated(plan.slot) && differenceOf(plan.desired, object, pass.writer.fieldManager) !== "none") {
    lastWrite = {
      altered: { plan: fingerprintOfPlan(plan.desired), object: fingerprintOfObject(plan.desired, object) },
    };
  }
  return asOurs(pass, child, object, asPlanned, { live: true, lastWrite });
}

/** The same, for a write of its metadata alone. */
export function afterMetadataWrite(pass: ObjectPass, child: ObjectChild, object: KubeObject): ObjectChild {
  const { difference } = compare(pass, child, object);
  if (difference === "none") return afterWrite(pass, child, object);
  return asOurs(pass, child, object, { difference, lacksMetadata: false }, { live: true, lastWrite: child.lastWrite });
}

interface Comparison {
  readonly difference: Difference;
  readonly lacksMetadata: boolean;
}

const asPlanned: Comparison = { difference: "none", lacksMetadata: false };

function asOurs(
  pass: ObjectPass,
  child: ObjectChild,
  object: KubeObject,
  { difference, lacksMetadata }: Comparison,
  { live, lastWrite }: Pick<Findings, "live" | "lastWrite">,
): ObjectChild {
  const { plan, ref } = child;
  let { entry } = child;
  if (plan && difference === "none" && !lacksMetadata) {
    const { uid } = pass.owner.parent.metadata;
    entry = isInventoried(plan.slot) ? entryOf(ref, plan.desired.slot, plan.slot, uid, object.metadata.uid) : undefined;
  } else if (entry && entry.uid === undefined) {
    // Until then it is ours only by a label, which anyone can remove.
    entry = { ...entry, uid: object.metadata.uid };
  }
  const slotName = holdingSlotOf(pass, ref.kind, object, entry);
  const declared = pass.slots.get(slotName);
  const slot = declared && slotFor(declared, ref.kind);
  const observed = { ownership: "ours", object, difference, lacksMetadata, slotName, slot } as const;
  const holder = plan?.desired.slot ?? (slot && slotName);
  return withFindings(pass, child, { slot: holder, entry, observed, live, lastWrite, mustBeReplaced: false });
}

function compare({ writer, owner }: ObjectPass, { plan, lastWrite }: ObjectChild, object: KubeObject): Comparison {
  if (!plan) return asPlanned;
  const { desired, slot } = plan;
  const manager = writer.fieldManager;
  if (isNeverUpdated(slot))
    return isMarked(desired, object) ? asPlanned : { difference: "marks", lacksMetadata: false };
  const ended = replacesIfImmutable(slot) && hasEnded(object);
  const altered = ended ? undefined : lastWrite?.altered;
  if (altered && altered.plan === fingerprintOfPlan(desired) && altered.object === fingerprintOfObject(desired, object))
    return asPlanned;
  if (separatesMetadata(slot)) {
    const difference = ended ? "ended" : contentDifference(desired, object, manager);
    return { difference, lacksMetadata: lacksMetadata(desired, object, manager, difference) };
  }
  const settled = observedGeneration(owner.parent) === owner.parent.metadata.generation;
  const difference = differenceOf(desired, object, manager, settled);
  return difference === "none" ? asPlanned : { difference, lacksMetadata: false };
}

/** The slot that a child is in now. One without a label or a record is taken to be in the most careful slot for its kind. */
export function holdingSlotOf(
  { slots, inventory }: ParentContext<ChildSlot>,
  kind: Kind,
  object: KubeObject,
  entry: ChildEntry | undefined,
): string {
  const known = entry?.slot ?? object.metadata.labels?.[labels.slot];
  if (known) return known;
  const id = identityOf(kind, object.metadata);
  const record = inventory.filter(isOnceEntry).find(({ identity }) => identityOf(identity, identity) === id);
  if (record) return record.slot;
  const fitting = [...slots].filter(([, slot]) => groupKind(slot.kind) === groupKind(kind));
  return (fitting.find(([, slot]) => slot.drain ?? slot.retain) ?? fitting[0])?.[0] ?? "";
}
