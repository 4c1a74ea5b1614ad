import { ownedFields } from "../../cluster/cache/trim.js";
import { callAuthor } from "../../controller/author-code/calls.js";
import { formatKey, identityOf } from "../../kinds/key.js";
import { groupKind, type KindInfo } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { controllerOf } from "../../kinds/owner.js";
import { isForeign } from "../../resource/resource.js";
import { annotations, type ChildEntry, labels } from "../../resource/stored-format.js";
import type { ChildSlot } from "./slot.js";

/**
 * What an object is to a parent:
 * - `adoptable`: not ours, but a person or a rule offers it or this parent has released it, and it has no living owner;
 * - `leaving`: not ours, and terminating or garbage of a deleted namesake of the parent.
 */
export type Ownership = "ours" | "adoptable" | "leaving" | "foreign";

export interface Claimant {
  operator: string;
  kind: KindInfo;
  parent: KubeObject;
  manager: string;
}

/** Anyone who may write an object can label it. Only its owner reference or the inventory makes it ours. */
export function isOurs(claimant: Claimant, object: KubeObject, entry: ChildEntry | undefined): boolean {
  const { operator, kind, parent, manager } = claimant;
  const { uid } = parent.metadata;
  if (controllerOf(object)?.uid === uid) {
    // A foreign parent has other controllers, which set the same reference, and may copy the parent's own labels.
    const given = object.metadata.labels;
    return !isForeign(kind) || (given?.[labels.operator] === operator && given[labels.parentUid] === uid);
  }
  if (!entry) return false;
  const isLabelled = object.metadata.labels?.[labels.parentUid] === uid;
  if (!isLabelled && hasLeft(claimant, object)) return false;
  if (entry.uid !== undefined) return entry.uid === object.metadata.uid;
  // The name was free when it was recorded. The marks tell our create from one that won a race with it.
  return isLabelled && ownedFields(object, manager) !== undefined;
}

/** An entry outlasts its child's release until the next status is written, and another parent may adopt it meanwhile. */
function hasLeft(claimant: Claimant, object: KubeObject): boolean {
  const { kind, parent } = claimant;
  const marked = markedParent(claimant, object);
  if (marked !== undefined && marked !== identityOf(kind, parent.metadata)) return true;
  return object.metadata.annotations?.[annotations.releasedBy] === parent.metadata.uid;
}

/**
 * What an object is to us if it is not ours. `claimantGone`: the parent that its marks name no longer exists.
 * `slot` is the one that plans it.
 */
export function ownershipOfOther(
  claimant: Claimant,
  object: KubeObject,
  { claimantGone, slot }: { claimantGone: boolean; slot: ChildSlot | undefined },
): Exclude<Ownership, "ours"> {
  if (object.metadata.deletionTimestamp) return "leaving";
  const namesake = isLeftByNamesake(claimant, object);
  const unowned = namesake || (!controllerOf(object) && (claimantGone || !markedParent(claimant, object)));
  const comesBack =
    slot?.retain && object.metadata.annotations?.[annotations.releasedBy] === claimant.parent.metadata.uid;
  const isRestored = namesake && adoptsChildren(claimant.parent);
  if (unowned && (comesBack || isRestored || isOffered(claimant.parent, object, slot))) return "adoptable";
  // Without an owner reference, as after a restore, nothing will ever remove it.
  return namesake && controllerOf(object) ? "leaving" : "foreign";
}

/** Whether a person's annotation or the slot's rule says that the parent should have the object. */
export function isOffered(parent: KubeObject, object: KubeObject, slot: ChildSlot | undefined): boolean {
  if (isAnnotatedFor(parent, object)) return true;
  // The rule gets copies, since both are the caches'.
  return (
    Boolean(slot?.adopt) &&
    callAuthor("adopt", () => slot?.adopt?.(structuredClone(object), structuredClone(parent))) === true
  );
}

export function isAnnotatedFor({ metadata }: KubeObject, object: KubeObject): boolean {
  return object.metadata.annotations?.[annotations.adopt]?.trim().replace(/^\//, "") === formatKey(metadata);
}

export function adoptsChildren({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[annotations.adoptChildren]?.trim().toLowerCase() === "true";
}

/** Whether a child that is ours by its owner reference was made by the operator that this one has replaced. */
export function isInherited(object: KubeObject, manager: string): boolean {
  const { labels: given, annotations: noted } = object.metadata;
  return !given?.[labels.parentUid] && !noted?.[annotations.parent] && !ownedFields(object, manager);
}

/** The other parent that an object's marks name, as `KIND.GROUP/NAMESPACE/NAME`. */
export function markedParent({ parent }: Claimant, { metadata }: KubeObject): string | undefined {
  const uid = metadata.labels?.[labels.parentUid];
  return uid && uid !== parent.metadata.uid ? metadata.annotations?.[annotations.parent] : undefined;
}

export function isLeftByNamesake(claimant: Claimant, object: KubeObject): boolean {
  const { kind, parent } = claimant;
  const owner = controllerOf(object);
  if (!owner) return markedParent(claimant, object) === identityOf(kind, parent.metadata);
  if (owner.uid === parent.metadata.uid) return false;
  const sameNamespace = !kind.namespaced || object.metadata.namespace === parent.metadata.namespace;
  return sameNamespace && groupKind(owner) === groupKind(kind) && owner.name === parent.metadata.name;
}

/** Whose an object is, and what a person can do about it. */
export function explainOwnership(claimant: Claimant, object: KubeObject): string {
  const { kind, parent } = claimant;
  const offer = `To adopt it, annotate it with ${annotations.adopt}=${formatKey(parent.metadata)}`;
  const owner = controllerOf(object);
  const marked = markedParent(claimant, object);
  if (object.metadata.deletionTimestamp) return "is not ours, and is still terminating";
  if (isLeftByNamesake(claimant, object)) {
    const offerAll = `To take back all such children, as after a restore, annotate the ${kind.kind} with ${annotations.adoptChildren}=true`;
    return `was left by an earlier ${kind.kind} of this name. ${owner ? offer : offerAll}`;
  }
  if (owner?.uid === parent.metadata.uid) {
    return `belongs to another controller of this ${kind.kind}, as it lacks one of the labels ${labels.operator}=${claimant.operator} and ${labels.parentUid}=${owner.uid}`;
  }
  if (owner) return `belongs to ${owner.kind} ${owner.name}`;
  if (marked) return `belongs to ${marked}, by its label ${labels.parentUid}`;
  return `exists, and is not this ${kind.kind}'s. ${offer}`;
}
