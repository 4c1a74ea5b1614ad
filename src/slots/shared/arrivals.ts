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
  readonly #byParent = new Map<string, { arrivedAt: number; failures: Map<string, string> }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get size(): number {
    return this.#byParent.size;
  }

  has({ metadata }: KubeObject): boolean {
    return this.#cluster.caches.members?.arrivalOf(metadata.uid) !== undefined;
  }

  /** The caches take the answer. It has no origin, so that news wakes the parent: a foreign one may be the object. */
  async readLive({ kind, key }: PartRef): Promise<void> {
    await this.#cluster.getLive(kind, key);
  }

  /** What cannot be read is tried again in the next pass. */
  async catchUp(parentKey: string, uid: string, refs: readonly PartRef[]): Promise<void> {
    const arrivedAt = this.#cluster.caches.members?.arrivalOf(uid);
    if (arrivedAt === undefined || refs.length === 0) return this.forget(parentKey);
    const last = this.#byParent.get(parentKey);
    const due = last?.arrivedAt === arrivedAt ? refs.filter(({ id }) => last.failures.has(id)) : refs;
    const failures = new Map<string, string>();
    await mapConcurrently(due, childConcurrency, (ref) =>
      this.readLive(ref).catch((error: unknown) => void failures.set(ref.id, messageOf(error))),
    );
    this.#byParent.set(parentKey, { arrivedAt, failures });
  }

  /** Why nothing may be concluded from the caches about one of a parent's parts. */
  failureOf(parentKey: string, id: string): string | undefined {
    return this.#byParent.get(parentKey)?.failures.get(id);
  }

  forget(parentKey: string): void {
    this.#byParent.delete(parentKey);
  }
}
