import { isDeepStrictEqual } from "node:util";
import type { Writer } from "../../cluster/cluster.js";
import type { Streak } from "../../controller/damping.js";
import { identityOf } from "../../kinds/key.js";
import type { FieldSet, KubeObject } from "../../kinds/object.js";
import { type SharedEntry, sharedFieldManager } from "../../resource/stored-format.js";
import type { Cause } from "../cause.js";
import type { Child } from "../child.js";
import type { ParentContext, PassContext } from "../driver.js";
import { judgeRejection, type Rejection } from "../object/rejection.js";
import type { Premises } from "../premises.js";
import { describePart, type DesiredPart, fingerprintOf, heldFields, heldPart, type PartRef } from "./part.js";
import type { SharedSlot } from "./slot.js";

export type SharedPass = PassContext<SharedSlot, DesiredPart>;

/** What earlier passes have learnt of a part. It only saves and slows requests. */
export interface PartMemory {
  /** Fingerprints of a plan, and of what the server stores for it. It may rewrite values, as `1000m` to `1`. */
  readonly settled?: { readonly plan: string; readonly held: string } | undefined;
  /** The plan was refused for this version of the object. */
  readonly refused?: { readonly plan: string; readonly version: string; readonly why: Cause | Rejection } | undefined;
  readonly writes?: PartWrites | undefined;
}

/** The recent writes of a part. */
export interface PartWrites extends Streak {
  readonly plan: string;
  readonly premises: Premises;
  /** A fingerprint of the object as the last write has left it, less its status. */
  readonly left: string;
  /** The fields that were ours after the last write. Whoever changes or removes one takes it out of this set. */
  readonly held: FieldSet | undefined;
  /** Whether the last write was for a changed plan. Otherwise it undid someone else's. */
  readonly replanned: boolean;
  /** Whether another write has been called for since. */
  readonly undone: boolean;
  /** The manager from which a field was last taken. */
  readonly rival: string | undefined;
}

/** An object in which a parent plans or holds fields, with what the pass knows of it. */
export interface SharedChild extends Child {
  readonly ref: PartRef;
  readonly entry: SharedEntry | undefined;
  /** Missing if its slot is no longer declared. */
  readonly options: SharedSlot | undefined;
  readonly plan: DesiredPart | undefined;
  /** Perhaps no more than its metadata, unless it is `held` or `isWhole`. */
  readonly object: KubeObject | undefined;
  readonly isWhole: boolean;
  readonly held: FieldSet | undefined;
  /** Whether it has the planned fields, and we hold no others. */
  readonly matches: boolean;
  /** How often a write has found it changed. */
  readonly conflicts: number;
  readonly memory: PartMemory;
}

export function unreadPart(
  ref: PartRef,
  known: Pick<SharedChild, "slot" | "options" | "plan" | "entry"> & { memory?: PartMemory | undefined },
): SharedChild {
  const { slot, options, plan, entry, memory = {} } = known;
  return {
    id: ref.id,
    description: describePart(ref),
    slot,
    planned: plan !== undefined,
    namespace: ref.key.namespace,
    // Nothing is written into a Namespace on the strength of a label that we have put on it.
    isNamespace: false,
    entry,
    record: undefined,
    stopped: undefined,
    caveat: undefined,
    ref,
    options,
    plan,
    object: undefined,
    isWhole: false,
    held: undefined,
    matches: false,
    conflicts: 0,
    memory,
  };
}

export function writerOf({ writer, owner }: ParentContext): Writer {
  return { ...writer, fieldManager: sharedFieldManager(writer.fieldManager, owner.parent.metadata) };
}

export function isParent({ owner }: ParentContext, { kind, key }: PartRef): boolean {
  return identityOf(kind, key) === identityOf(owner.kind, owner.parent.metadata);
}

/** The child once its object has been read. Only a `live` answer can show that an entry is no longer needed. */
export function afterRead(
  pass: ParentContext,
  child: SharedChild,
  object: KubeObject | undefined,
  { live }: { live: boolean },
): SharedChild {
  const { ref, plan, memory } = child;
  const held = heldFields(object, writerOf(pass).fieldManager, ref);
  const entry = held ? (plan?.entry ?? child.entry) : live && !plan ? undefined : child.entry;
  const read = { ...child, object, held, entry, isWhole: live || isParent(pass, ref), matches: false };
  // A health rule needs the whole object, even if the part has no fields.
  if (!plan || !object || (child.options?.health && !held && !read.isWhole)) return read;
  const settled = { plan: fingerprintOf(plan.body), held: fingerprintOf(heldPart(ref, object, held)) };
  const matches = settled.plan === settled.held || isDeepStrictEqual(settled, memory.settled);
  return matches ? { ...read, matches, memory: { settled, writes: memory.writes } } : read;
}

/** The child once the server has said what it stores for the plan. */
export function afterApply(pass: ParentContext, child: SharedChild, object: KubeObject): SharedChild {
  const held = heldPart(child.ref, object, heldFields(object, writerOf(pass).fieldManager, child.ref));
  const settled = { plan: fingerprintOf(child.plan?.body), held: fingerprintOf(held) };
  return afterRead(pass, { ...child, memory: { settled, writes: child.memory.writes } }, object, { live: true });
}

/** A refused child keeps no sibling that the plan has dropped: its fields are nobody's successors. */
export function refused(child: SharedChild, why: Cause | Rejection): SharedChild {
  const memory = {
    ...child.memory,
    refused: { plan: fingerprintOf(child.plan?.body), version: child.object?.metadata.resourceVersion ?? "", why },
  };
  const judgement =
    "rank" in why ? { outcome: "blocked" as const, cause: why } : judgeRejection(why, performance.now());
  return { ...child, memory, stopped: { ...judgement, written: true } };
}

/** Why the plan has been refused, if it has and the object is as it was then. */
export function standingRefusal({ plan, object, memory }: SharedChild): Cause | Rejection | undefined {
  const { refused: last } = memory;
  const stands =
    last && plan && last.version === object?.metadata.resourceVersion && last.plan === fingerprintOf(plan.body);
  return stands ? last.why : undefined;
}
