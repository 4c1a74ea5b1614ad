import type { FieldSet, KubeObject, ManagedFieldsEntry, ObjectMeta } from "../kinds/object.js";

// Under a symbol, the excerpt of managedFields is never sent back to the server, where it would replace the whole.
const ownership = Symbol("ownership");
type TrimmedMeta = ObjectMeta & { [ownership]?: readonly ManagedFieldsEntry[] };

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";
const maxInterned = 2000;

/** Removes kubectl's copy of the object, which for a Secret holds its values. */
export function dropLastApplied({ metadata }: KubeObject): void {
  delete metadata.annotations?.[lastApplied];
}

/** Keeps of an object only what tells that it changed and which selectors it matches. */
export function trimToLabels<O extends KubeObject>(object: O): O {
  const { name, namespace, uid, resourceVersion, labels } = object.metadata;
  object.metadata = { name, namespace, uid, resourceVersion, labels };
  return object;
}

/**
 * Makes a function that replaces an object's `managedFields`, in place, by the entries of one operator and, for a
 * child, the sum of the others.
 * Objects of the same shape share one copy of them.
 */
export function trimmer(managerPrefix: string): <O extends KubeObject>(object: O) => O {
  const interned = new Map<string, readonly ManagedFieldsEntry[]>();
  return (object) => {
    if (object.kind === "Secret") dropLastApplied(object);
    if (!object.metadata.managedFields) return object;
    const { managedFields, ...rest } = object.metadata;
    const ours: ManagedFieldsEntry[] = [];
    for (const { manager, operation, subresource, fieldsV1 } of managedFields) {
      if (!manager?.startsWith(managerPrefix) || (operation !== "Apply" && subresource !== "status")) continue;
      // Owner references are keyed by UID, which would make the entry differ for every parent.
      const metadata = fieldsV1?.["f:metadata"];
      if (metadata) metadata["f:ownerReferences"] = undefined;
      // A manager has one entry for each API version that it has written the status in.
      const twin = ours.find((entry) => entry.manager === manager && entry.subresource === subresource);
      if (twin) union(twin.fieldsV1 ?? {}, fieldsV1);
      else ours.push({ manager, subresource, fieldsV1 });
    }
    if (ours.some(({ subresource }) => !subresource)) {
      const others = managedFields.filter(
        ({ subresource, fieldsV1 }) => !subresource && !ours.some((entry) => entry.fieldsV1 === fieldsV1),
      );
      if (others.length > 0)
        ours.push({ fieldsV1: others.reduce<FieldSet>((all, entry) => union(all, entry.fieldsV1), {}) });
    }
    const text = JSON.stringify(ours);
    if (interned.size >= maxInterned) interned.clear();
    if (!interned.has(text)) interned.set(text, ours);
    const metadata: TrimmedMeta = rest;
    metadata[ownership] = interned.get(text);
    object.metadata = metadata;
    return object;
  };
}

function union(into: FieldSet, fields: FieldSet = {}): FieldSet {
  for (const [path, below] of Object.entries(fields)) into[path] = union(into[path] ?? {}, below);
  return into;
}

/** The fields of a trimmed child that anyone but this operator holds, the status apart. */
export function foreignFields(object: KubeObject): FieldSet | undefined {
  const metadata: TrimmedMeta = object.metadata;
  return metadata[ownership]?.find((entry) => entry.manager === undefined)?.fieldsV1;
}

/** The fields of a trimmed object that a manager holds: those it applied, or those it wrote to the status. */
export function ownedFields(object: KubeObject, manager: string, subresource?: "status"): FieldSet | undefined {
  const metadata: TrimmedMeta = object.metadata;
  return metadata[ownership]?.find((entry) => entry.manager === manager && entry.subresource === subresource)?.fieldsV1;
}
