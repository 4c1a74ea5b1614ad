import type { Cluster } from "../../cluster/cluster.js";
import { childConcurrency, mapConcurrently } from "../../controller/concurrency.js";
import type { KubeObject } from "../../kinds/object.js";
import { messageOf } from "../../telemetry/thrown.js";
import type { PartRef } from "./part.js";

/**
 * Reads live, once, the objects in which a parent that has come from another share holds fields. A watch that lags
 * would show them as they were before that share's last writes.
 */
export class Arrivals {
  readonly #cluster: Cluster;
  readonly #byParent = new Map<string, { arrivedAt: number; failure?: string }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get size(): number {
    return this.#byParent.size;
  }

  has({ metadata }: KubeObject): boolean {
    return this.#cluster.caches.members?.arrivalOf(metadata.uid) !== undefined;
  }

  /** The caches take the answers. */
  async readLive(refs: readonly PartRef[], origin: string): Promise<void> {
    await mapConcurrently(refs, childConcurrency, ({ kind, key }) => this.#cluster.getLive(kind, key, origin));
  }

  async catchUp(parentKey: string, uid: string, refs: readonly PartRef[], origin: string): Promise<void> {
    const arrivedAt = this.#cluster.caches.members?.arrivalOf(uid);
    if (arrivedAt === undefined || refs.length === 0) return this.forget(parentKey);
    const last = this.#byParent.get(parentKey);
    if (last?.arrivedAt === arrivedAt && last.failure === undefined) return;
    try {
      await this.readLive(refs, origin);
      this.#byParent.set(parentKey, { arrivedAt });
    } catch (error) {
      this.#byParent.set(parentKey, { arrivedAt, failure: messageOf(error) });
    }
  }

  /** Why nothing may be concluded from the caches about the parent's parts. */
  failureOf(parentKey: string): string | undefined {
    return this.#byParent.get(parentKey)?.failure;
  }

  forget(parentKey: string): void {
    this.#byParent.delete(parentKey);
  }
}
