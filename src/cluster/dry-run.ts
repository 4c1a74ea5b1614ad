import { identityOf } from "../kinds/key.js";
import { groupKind, type Kind } from "../kinds/kind.js";
import type { Body, KubeObject, ObjectKey } from "../kinds/object.js";
import { valueAt } from "../status/fields.js";
import type { Cluster } from "./cluster.js";

const dryRuns = new WeakSet<Cluster>();

/**
 * The same cluster for one pass that must change nothing. Writes to children are the server's dry runs, and writes to
 * the parent are not sent. The server forgets each dry run at once, so this remembers what later ones rest on.
 */
export function dryRun(cluster: Cluster): Cluster {
  if (dryRuns.has(cluster)) return cluster;
  const { client, caches } = cluster;
  const deleted = new Set<string>();
  const patched = new Set<string>();
  /** By identity, the parent as its unsent writes would have left it. */
  const parents = new Map<string, KubeObject>();
  const createdNamespaces = new Set<string | undefined>();

  // The server would refuse a successor to what it still has, and anything in a namespace that it does not have.
  const mustImagine = (kind: Kind, { metadata }: Body): boolean =>
    deleted.has(identityOf(kind, metadata)) || createdNamespaces.has(metadata.namespace);

  const undeleted = (kind: Kind, objects: KubeObject[]): KubeObject[] =>
    objects.filter(({ metadata }) => !deleted.has(identityOf(kind, metadata)));

  function remembered<O extends KubeObject>(kind: Kind<O>, parent: O): O {
    parents.set(identityOf(kind, parent.metadata), parent);
    return parent;
  }

  const dry: Cluster = {
    ...cluster,
    getLive: async <O extends KubeObject>(kind: Kind<O>, key: ObjectKey, origin?: string) =>
      (parents.get(identityOf(kind, key)) as O | undefined) ?? cluster.getLive(kind, key, origin),
    listLive: async (kind, options) => undeleted(kind, await cluster.listLive(kind, options)),
    listMetadata: async (kind, options) => undeleted(kind, await cluster.listMetadata(kind, options)),

    create: async (kind, body, { fieldManager, redact }) =>
      mustImagine(kind, body)
        ? imagined(kind, body)
        : caches.trim(await client.create(kind, body, { fieldManager, redact, dryRun: true })),
    apply: async (kind, body, { fieldManager, redact }, how) => {
      const { metadata } = body;
      const id = identityOf(kind, metadata);
      const creates = metadata.uid === undefined;
      if (creates && mustImagine(kind, body)) return imagined(kind, body);
      // An owner that a patch has removed is still there, and the server would refuse a second controller.
      const sent = patched.has(id) ? { ...body, metadata: { ...metadata, ownerReferences: undefined } } : body;
      const applied = await client.apply(kind, sent, { fieldManager, redact, dryRun: true, ...how });
      if (creates && groupKind(kind) === "Namespace") createdNamespaces.add(metadata.name);
      return caches.trim(applied);
    },
    patch: async (kind, key, patch, { fieldManager, redact }) => {
      const result = await client.patch(kind, key, patch, { fieldManager, redact, dryRun: true });
      if (valueAt(patch, "metadata", "ownerReferences") !== undefined) patched.add(identityOf(kind, key));
      return caches.trim(result);
    },
    // The server would try the apply on the object as it is without the patch.
    patchThenApply: (kind, patch, body, writer) => dry.patch(kind, body.metadata, patch, writer),
    delete: async (kind, key, how) => {
      const left = await client.delete(kind, key, { ...how, dryRun: true });
      if (!left) deleted.add(identityOf(kind, key));
      return left && caches.trim(left);
    },

    updateStatus: async (kind, parent) => remembered(kind, parent),
    updateMetadata: async (kind, parent, { finalizers = parent.metadata.finalizers }) =>
      remembered(kind, { ...parent, metadata: { ...parent.metadata, finalizers } }),
  };
  dryRuns.add(dry);
  return dry;
}

function imagined({ apiVersion, kind }: Kind, body: Body): KubeObject {
  return { ...body, apiVersion, kind, metadata: { ...body.metadata, uid: "", resourceVersion: "1", generation: 1 } };
}
