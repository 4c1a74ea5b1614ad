import { hash } from "node:crypto";
import type { WriteBody } from "../../client/api.js";
import { identityOf } from "../../kinds/key.js";
import { groupKind, type Kind, type KindInfo, type PlanOptions } from "../../kinds/kind.js";
import type { Body, ObjectKey, OwnerReference } from "../../kinds/object.js";
import { isForeign } from "../../resource/resource.js";
import { annotations, type ChildEntry, labels, type OnceEntry, recordMark } from "../../resource/stored-format.js";
import { isRecord } from "../../status/fields.js";
import { isSecret } from "../../telemetry/redactor.js";
import { canonical } from "../canonical.js";
import { causeOf } from "../cause.js";
import type { Owner, PlannedChild } from "../driver.js";
import { isUndiscovered } from "./any-kind.js";
import { withEmptyKeys } from "./empty-keys.js";
import { type ChildSlot, isInventoried, separatesMetadata } from "./slot.js";

/** Names one child. */
export interface Ref {
  /** The same for every API version of the kind. */
  readonly id: string;
  kind: Kind;
  key: ObjectKey;
}

export function refOf(kind: Kind, { namespace, name }: ObjectKey): Ref {
  const key = { namespace: kind.namespaced ? namespace : undefined, name };
  return { id: identityOf(kind, key), kind, key };
}

/** A planned child, in the form that is compared and sent. */
export interface Desired extends Ref, PlannedChild {
  /** The author's body, as plain JSON with sorted keys. */
  body: Body;
  /** The body without the keys whose value is null, if it has any. */
  withoutEmptyKeys: Body | undefined;
  digest: string;
  /** Of all but the metadata, in a slot that separates the two. */
  contentDigest: string | undefined;
  marks: Marks;
}

/** The metadata that makes an object one of ours. */
export interface Marks {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  owner: OwnerReference | undefined;
}

export function desiredOf(
  owner: Owner,
  name: string,
  slot: ChildSlot,
  planned: Body,
  { hold, unready }: PlanOptions = {},
): Desired {
  const { operator, kind, parent } = owner;
  const { uid } = parent.metadata;
  const ref = refOf(slot.kind, {
    namespace: planned.metadata.namespace || parent.metadata.namespace,
    name: planned.metadata.name,
  });
  const { body, digested, digest } = bodiesOf(ref, planned);
  const withoutEmptyKeys = body === digested ? undefined : digested;
  const marks: Marks = {
    labels: { [labels.operator]: operator, [labels.parentUid]: uid, [labels.slot]: name },
    annotations: { [annotations.parent]: identityOf(kind, parent.metadata) },
    owner: isInventoried(slot)
      ? undefined
      : {
          apiVersion: kind.apiVersion,
          kind: kind.kind,
          name: parent.metadata.name,
          uid,
          controller: true,
          // Where owner references are policed, this takes the right to update the parent's finalizers.
          blockOwnerDeletion: !isForeign(kind),
        },
  };
  // The child's own UID is not known yet, and has the length of the parent's.
  const entry = isInventoried(slot) ? entryOf(ref, name, slot, uid, uid) : undefined;
  const secret = isSecret(ref.kind) ? body : undefined;
  return {
    id: ref.id,
    kind: ref.kind,
    key: ref.key,
    slot: name,
    entry,
    record: slot.once ? onceRecordOf(ref, name, uid, { created: true, healthy: true }) : undefined,
    secret,
    body,
    withoutEmptyKeys,
    digest,
    contentDigest: separatesMetadata(slot) ? contentDigestOf(ref.kind, body) : undefined,
    marks,
    hold: hold ? causeOf(hold, name) : undefined,
    unready: unready || undefined,
    undiscovered: isUndiscovered(ref.kind) ? ref.kind : undefined,
  };
}

/** A planned body as it is sent, and without its empty keys, as it is digested. */
export function bodiesOf(
  ref: Pick<Ref, "key"> & { kind: KindInfo },
  planned: Body,
): { body: Body; digested: Body; digest: string } {
  const digested = canonicalBody(ref, planned);
  const body = withEmptyKeys(ref.kind, planned, digested) ?? digested;
  const digest = digestOf(ref.kind, digested);
  // The control plane fills in the rules of an aggregated role, so manifests give an empty list only for form's sake.
  if ("aggregationRule" in body && "rules" in body && groupKind(ref.kind) === "ClusterRole.rbac.authorization.k8s.io") {
    for (const each of [body, digested]) Reflect.deleteProperty(each, "rules");
  }
  return { body, digested, digest };
}

export function onceRecordOf(
  { kind, key }: Ref,
  slot: string,
  parentUid: string,
  state: OnceEntry["state"],
): OnceEntry {
  const identity = canonical({ [recordMark]: "once", apiVersion: kind.apiVersion, kind: kind.kind, ...key });
  return { slot, parentUid, retain: true, identity: identity as OnceEntry["identity"], state };
}

/** `uid` is missing for a child that is yet to be created. */
export function entryOf(
  { kind, key }: Ref,
  name: string,
  slot: ChildSlot,
  parentUid: string,
  uid?: string,
): ChildEntry {
  const entry: ChildEntry = { slot: name, parentUid, apiVersion: kind.apiVersion, kind: kind.kind, name: key.name };
  if (key.namespace) entry.namespace = key.namespace;
  if (uid) entry.uid = uid;
  if (slot.retain) entry.retain = true;
  return entry;
}

/** The body with our marks, as it is applied. `guard` says which state of the object the apply is meant for. */
export function markedBody(
  { key, slot, body, digest, contentDigest, marks }: Desired,
  guard: { uid?: string; resourceVersion?: string } = {},
): WriteBody<Body> {
  const metadata = {
    name: key.name,
    namespace: key.namespace,
    uid: guard.uid,
    resourceVersion: guard.resourceVersion,
    // The marks have the slot too. Naming it first keeps Node 20 from making a hidden class for each child.
    labels: { [labels.slot]: slot, ...marks.labels, ...body.metadata.labels },
    annotations: { [annotations.digest]: digest, ...marks.annotations, ...body.metadata.annotations },
    finalizers: body.metadata.finalizers,
    ownerReferences: marks.owner && [marks.owner],
  };
  if (contentDigest) Object.assign(metadata.annotations, { [annotations.contentDigest]: contentDigest });
  return { ...body, metadata };
}

/** Stored format, as the digest of the whole is. */
export function contentDigestOf(kind: KindInfo, { metadata: _metadata, ...content }: Body): string {
  return digestOf(kind, content);
}

/** Stored format: the same body must give the same digest in every release. */
export function digestOf(kind: KindInfo, body: Partial<Body> & { data?: object }): string {
  // A digest of a short secret could be reversed by trying, and annotations are shown more freely than data.
  const hashed = isSecret(kind) && body.data ? { ...body, data: Object.keys(body.data) } : body;
  return `v1:${hash("sha256", `${groupKind(kind)}\n${JSON.stringify(hashed)}`).slice(0, 32)}`;
}

const ourLabels = Object.values(labels);
const ourAnnotations = [
  annotations.parent,
  annotations.digest,
  annotations.contentDigest,
  annotations.releasedBy,
  annotations.emptyKeys,
  annotations.pendingDeletion,
  annotations.adopt,
  annotations.adopted,
];

/** Authors spread objects that they have read, so whatever the server or the framework assigns is left out. */
function canonicalBody({ kind, key }: { kind: KindInfo; key: ObjectKey }, planned: Body): Body {
  const {
    apiVersion: _apiVersion,
    kind: _kind,
    status: _status,
    ...fields
  } = planned as Body & Record<string, unknown>;
  const { metadata } = planned;
  const body: Record<string, unknown> = fields;
  checkMap(kind, key, "metadata.labels", metadata.labels);
  checkMap(kind, key, "metadata.annotations", metadata.annotations);
  body["metadata"] = {
    annotations: without(metadata.annotations, ourAnnotations),
    finalizers: metadata.finalizers?.length ? metadata.finalizers : undefined,
    labels: without(metadata.labels, ourLabels),
    name: key.name,
    namespace: key.namespace,
  };
  if (isSecret(kind)) {
    for (const field of ["data", "stringData"]) checkMap(kind, key, field, body[field]);
    // The server tracks no ownership of data that arrives as stringData.
    const data = { ...(body["data"] as Record<string, string> | undefined) };
    for (const [name, value] of Object.entries(body["stringData"] ?? {})) {
      if (typeof value === "string") data[name] = Buffer.from(value).toString("base64");
      else if (value === null) data[name] = "";
      else if (value !== undefined) throw new TypeError(`stringData.${name} of Secret ${key.name} is not a string`);
    }
    body["data"] = without(data, []);
    body["stringData"] = undefined;
  }
  return canonical(body) as Body;
}

/** A text or a list, as from an outside store, would be taken apart into the keys 0, 1 and so on. */
function checkMap({ kind }: KindInfo, { name }: ObjectKey, field: string, value: unknown): void {
  const isEmpty = !value || (Array.isArray(value) && value.length === 0);
  if (!isEmpty && !isRecord(value)) throw new TypeError(`${field} of ${kind} ${name} is not a map`);
}

/** An empty map is left out: on a custom resource, applying one counts as a change. */
function without(map: Record<string, string> | undefined, names: string[]): Record<string, string> | undefined {
  if (!map) return undefined;
  const entries = Object.entries(map).filter(([name, value]) => value !== undefined && !names.includes(name));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
