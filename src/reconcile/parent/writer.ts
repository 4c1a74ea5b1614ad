import { isDeepStrictEqual } from "node:util";
import { hasCode } from "../../client/errors.js";
import type { Cluster, Writer } from "../../cluster/cluster.js";
import { Superseded } from "../../controller/interruption.js";
import type { Kind } from "../../kinds/kind.js";
import type { CustomObject } from "../../resource/resource.js";
import { annotations, finalizer, type LifecycleStatus } from "../../resource/stored-format.js";

const maxConflicts = 5;

type Metadata = Parameters<Cluster["updateMetadata"]>[2];

/**
 * One pass's writes to its parent, one at a time, each guarded by `resourceVersion`. After a conflict a write is made
 * again on the live object, unless that object has changed in a way that the pass relied on: then it is `Superseded`.
 */
export class ParentWriter {
  readonly #cluster: Cluster;
  readonly #kind: Kind<CustomObject>;
  readonly #writer: Writer;
  #parent: CustomObject;
  #successor: CustomObject | undefined;
  #wrote = false;
  #gone = false;
  #confirmed: Promise<void> | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(cluster: Cluster, kind: Kind<CustomObject>, writer: Writer, parent: CustomObject) {
    this.#cluster = cluster;
    this.#kind = kind;
    this.#writer = writer;
    this.#parent = parent;
  }

  /** The parent as the server last gave it. */
  get parent(): CustomObject {
    return this.#parent;
  }

  /** Whether the removal of its last finalizer has let the parent go. */
  get gone(): boolean {
    return this.#gone;
  }

  /** Writes only if the status would change, and tells whether it did. */
  writeStatus(next: (parent: CustomObject) => LifecycleStatus): Promise<boolean> {
    return this.#write(async (parent) => {
      const status = next(parent);
      if (isDeepStrictEqual(status, parent.status)) return false;
      this.#parent = await this.#cluster.updateStatus(this.#kind, { ...parent, status }, this.#writer);
      return true;
    });
  }

  /** Writes only if `next` returns something. */
  async writeMetadata(
    next: (parent: CustomObject) => Metadata | undefined | Promise<Metadata | undefined>,
  ): Promise<void> {
    await this.#write(async (parent) => {
      const metadata = await next(parent);
      if (!metadata) return false;
      const patched = await this.#cluster.updateMetadata(this.#kind, parent, metadata, this.#writer);
      this.#parent = patched ?? parent;
      this.#gone = !patched;
      return true;
    });
  }

  /** Reads the parent live, unless a guarded write of this pass has vouched for it. */
  confirm(): Promise<void> {
    this.#confirmed ??= this.#last.then(() => (this.#wrote ? undefined : this.#catchUp()));
    this.#last = Promise.allSettled([this.#last, this.#confirmed]);
    return this.#confirmed;
  }

  confirmAgain(): Promise<void> {
    const confirmed = this.#last.then(() => this.#catchUp());
    this.#last = confirmed.catch(() => {});
    return confirmed;
  }

  /** Goes on with the live object that superseded the pass, and tells whether there is one. */
  adoptSuccessor(): boolean {
    if (!this.#successor) return false;
    this.#parent = this.#successor;
    return true;
  }

  #write(send: (parent: CustomObject) => Promise<boolean>): Promise<boolean> {
    const attempt = async (conflicts: number): Promise<boolean> => {
      try {
        const wrote = await send(this.#parent);
        this.#wrote ||= wrote;
        return wrote;
      } catch (error) {
        if (!hasCode(error, 404, 409)) throw error;
        await this.#catchUp();
        if (conflicts >= maxConflicts) throw error.code === 409 ? new Superseded() : error;
        return attempt(conflicts + 1);
      }
    };
    const written = this.#last.then(() => attempt(0));
    this.#last = written.catch(() => {});
    return written;
  }

  async #catchUp(): Promise<void> {
    const { metadata } = this.#parent;
    // With no origin, what this read finds queues another pass, as the watch would have.
    const live = await this.#cluster.getLive(this.#kind, metadata);
    if (live?.metadata.uid !== metadata.uid) throw new Superseded();
    this.#successor = live;
    if (!isDeepStrictEqual(premisesOf(live), premisesOf(this.#parent))) throw new Superseded();
    const { share } = this.#cluster;
    if (share?.has(live) !== share?.has(this.#parent)) throw new Superseded();
    this.#parent = live;
  }
}

/** What a pass's decisions rest on. */
function premisesOf({ metadata, status }: CustomObject): unknown[] {
  const steering = [annotations.pendingDeletion, annotations.suspend, annotations.deletionPolicy];
  return [
    metadata.generation,
    metadata.deletionTimestamp,
    metadata.finalizers?.includes(finalizer) ?? false,
    steering.map((name) => metadata.annotations?.[name]),
    status?.inventory,
  ];
}
