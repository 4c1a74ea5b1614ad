import type { Client, DeleteOptions, ListOptions, WriteBody, WriteOptions } from "../client/api.js";
import { type EchoOptions, echoesOption } from "../client/echoes.js";
import type { Kind } from "../kinds/kind.js";
import type { Body, KubeObject, ObjectKey } from "../kinds/object.js";
import { provesKindAbsent } from "./absence.js";
import { Caches, type CachesOptions } from "./cache/caches.js";
import { ServedKinds } from "./served-kinds.js";
import type { Share } from "./share.js";

/** Who makes a write. */
export interface Writer {
  fieldManager: string;
  /** Listeners of the caches get it with the resulting change, so that a pass does not wake itself. */
  origin: string;
  /** Hides secrets in what the server says of the write. */
  redact?: ((text: string) => string) | undefined;
}

/** The object that a write is meant for. The server refuses the write if it holds another, or another version. */
export interface Precondition {
  uid: string;
  resourceVersion: string;
}

export interface ApplyOptions {
  /** Take the fields that another manager holds with another value. Default: true. */
  force?: boolean;
  subresource?: "status" | undefined;
}

/**
 * All that a pass can ask of one cluster. Whatever a request returns is trimmed, and is in the caches before the
 * caller has it. An object counts as gone only on an answer about that object, or the proof that its kind is absent.
 */
export interface Cluster {
  /** For requests that concern no cache. */
  readonly client: Client;
  readonly caches: Caches;
  readonly kinds: ServedKinds;
  /** The namespaces that the caches are limited to, if they are. */
  readonly namespaces: readonly string[] | undefined;
  /** The parents that this operator is limited to, if it is. */
  readonly share: Share | undefined;

  getLive<O extends KubeObject>(kind: Kind<O>, key: ObjectKey, origin?: string): Promise<O | undefined>;
  listLive(
    kind: Kind,
    options: Pick<ListOptions, "namespace" | "labelSelector">,
    origin?: string,
  ): Promise<KubeObject[]>;
  /** Also live, but the objects are not whole, so no cache hears of them. */
  listMetadata(kind: Kind, options: Pick<ListOptions, "namespace" | "labelSelector">): Promise<KubeObject[]>;

  create(kind: Kind, body: WriteBody<Body>, writer: Writer): Promise<KubeObject>;
  apply(kind: Kind, body: WriteBody<Body>, writer: Writer, options?: ApplyOptions): Promise<KubeObject>;
  patch(kind: Kind, key: ObjectKey, patch: object, writer: Writer): Promise<KubeObject>;
  /** For a change that only the patch can make. The apply must change no value, and is guarded by the patch's version. */
  patchThenApply(kind: Kind, patch: object, body: WriteBody<Body>, writer: Writer): Promise<KubeObject>;
  /** Returns the object if it is still terminating. */
  delete(
    kind: Kind,
    key: ObjectKey,
    options: Precondition & Pick<DeleteOptions, "propagation">,
    writer: Writer,
  ): Promise<KubeObject | undefined>;

  /** Stores the status of a parent, which is sent whole and guarded by its version. */
  updateStatus<O extends KubeObject>(kind: Kind<O>, parent: O, writer: Writer): Promise<O>;
  /** Replaces fields of a parent's metadata, guarded by its version. Returns nothing if that lets it be deleted. */
  updateMetadata<O extends KubeObject>(
    kind: Kind<O>,
    parent: O,
    metadata: Pick<KubeObject["metadata"], "finalizers" | "managedFields">,
    writer: Writer,
  ): Promise<O | undefined>;
}

export function openCluster(options: CachesOptions): Cluster {
  const { client, namespaces, share } = options;
  const caches = new Caches(options);

  async function unlessKindAbsent(kind: Kind, error: unknown): Promise<undefined> {
    if (await provesKindAbsent(client, kind, error)) return undefined;
    throw error;
  }

  async function list(kind: Kind, scope: ListOptions): Promise<KubeObject[]> {
    const page = await client.list(kind, scope).catch((error) => unlessKindAbsent(kind, error));
    return page?.items ?? [];
  }

  function optionsOf({ fieldManager, redact }: Writer, how?: ApplyOptions): WriteOptions & ApplyOptions & EchoOptions {
    return { fieldManager, redact, force: how?.force, subresource: how?.subresource, [echoesOption]: caches.echoes };
  }

  const cluster: Cluster = {
    client,
    caches,
    kinds: new ServedKinds(client),
    namespaces,
    share,

    getLive: (kind, key, origin) =>
      caches.read(kind, key, origin, () => client.find(kind, key).catch((error) => unlessKindAbsent(kind, error))),
    listLive: async (kind, scope, origin) => {
      const items = await list(kind, scope);
      return Promise.all(items.map((item) => caches.read(kind, item.metadata, origin, async () => item)));
    },
    listMetadata: (kind, scope) => list(kind, { ...scope, metadataOnly: true }),

    create: (kind, body, writer) =>
      caches.write(kind, body.metadata, writer.origin, () => client.create(kind, body, optionsOf(writer))),
    apply: (kind, body, writer, how) =>
      caches.write(kind, body.metadata, writer.origin, () => client.apply(kind, body, optionsOf(writer, how))),
    patch: (kind, key, patch, writer) =>
      caches.write(kind, key, writer.origin, () => client.patch(kind, key, patch, optionsOf(writer))),
    patchThenApply: async (kind, patch, body, writer) => {
      const { resourceVersion } = (await cluster.patch(kind, body.metadata, patch, writer)).metadata;
      return cluster.apply(kind, { ...body, metadata: { ...body.metadata, resourceVersion } }, writer);
    },
    delete: (kind, key, how, { origin }) => caches.write(kind, key, origin, () => client.delete(kind, key, how)),

    // The server takes what an update leaves out for removed, and strips it from its field managers.
    updateStatus: (kind, parent, writer) =>
      caches.write(kind, parent.metadata, writer.origin, () =>
        client.replace(kind, parent, optionsOf(writer, { subresource: "status" })),
      ),
    // A merge patch, since an apply could not remove a finalizer that another manager also holds.
    updateMetadata: (kind, { metadata }, fields, { fieldManager, origin }) =>
      caches.write(kind, metadata, origin, async () => {
        const patch = { metadata: { resourceVersion: metadata.resourceVersion, ...fields } };
        const patched = await client.patch(kind, metadata, patch, { fieldManager });
        return metadata.deletionTimestamp && fields.finalizers?.length === 0 ? undefined : patched;
      }),
  };
  return cluster;
}
