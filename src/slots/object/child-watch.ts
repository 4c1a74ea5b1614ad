import type { Cache } from "../../cluster/cache/cache.js";
import type { OpenCache } from "../../cluster/cache/caches.js";
import { parentUidOf } from "../../cluster/cache/child-filter.js";
import type { Cluster } from "../../cluster/cluster.js";
import { Dependencies, type DependencyTransaction, type Topic } from "../../cluster/dependencies.js";
import type { Loop } from "../../controller/loop.js";
import { describeObject, formatKey } from "../../kinds/key.js";
import { groupKind, type KindInfo } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { ownerKeys } from "../../kinds/owner.js";
import { type Ref, refOf } from "./desired.js";
import { KindsInUse } from "./kinds-in-use.js";
import { OnceSightings } from "./once-sightings.js";
import type { ChildSlot } from "./slot.js";

/** The objects that are followed by name through one cache. */
interface Followed {
  refs: Map<string, Ref>;
  stop(): void;
}

/**
 * Wakes one controller's parents when their children change, and knows which children the caches cannot vouch for.
 * An owned child names its parent. A detached child, or an object that is in the way, is followed by name.
 */
export class ChildWatch {
  readonly kindsInUse: KindsInUse;
  readonly madeOnce = new OnceSightings();
  readonly #cluster: Cluster;
  readonly #loop: Loop;
  readonly #caches = new Map<string, Cache>();
  readonly #dependencies = new Dependencies<Topic>();
  readonly #followed = new Map<Cache, Followed>();
  readonly #ownsNone = new Map<string, Set<string>>();
  /** For each parent, the children that its next pass must read live. */
  readonly #needLiveRead = new Map<string, Map<string, Ref>>();

  constructor(cluster: Cluster, loop: Loop, slots: readonly ChildSlot[]) {
    this.#cluster = cluster;
    this.#loop = loop;
    this.kindsInUse = new KindsInUse(cluster, (cache) => this.#listen(cache));
    for (const { kind, optional, holdsAnyKind } of slots) {
      if (!holdsAnyKind)
        this.#caches.set(groupKind(kind), cluster.caches.labelled(kind, { optional, parents: loop.parents }));
    }
    for (const cache of this.#caches.values()) this.#listen(cache);
  }

  /** Those of the kinds that the slots name. */
  get caches(): Cache[] {
    return [...this.#caches.values()];
  }

  get size(): number {
    return (
      this.#dependencies.size +
      this.#needLiveRead.size +
      this.#ownsNone.size +
      this.kindsInUse.size +
      this.madeOnce.size
    );
  }

  cacheOf(kind: Pick<KindInfo, "apiVersion" | "kind">): Cache | undefined {
    return this.kindsInUse.cacheOf(kind) ?? this.#caches.get(groupKind(kind));
  }

  /** Wakes the parent when one of these is no longer as its pass saw it, also if that has already happened. */
  follow(parent: string, objects: readonly { ref: Ref; seen: KubeObject }[]): void {
    // A preview runs passes, and no queue.
    if (!this.#loop.queue.started) return;
    const transaction = this.#dependencies.begin(parent);
    for (const { ref, seen } of objects) {
      transaction.hold(ref.id, () => ({}));
      const shared = this.cacheOf(ref.kind);
      const holdsIt = shared?.selects(seen) && !shared.filter?.incompleteReason(parentUidOf(seen));
      const cache = shared && holdsIt ? shared : this.#watchName(transaction, parent, ref);
      if (!cache.synced || cache.get(ref.key)?.metadata.resourceVersion === seen.metadata.resourceVersion) continue;
      // A watch by name that is merely behind will bring the version that the pass saw, and wake the parent then.
      if (cache === shared || cache.hasReached(seen)) this.#loop.wake(parent, describeObject(ref.kind, ref.key));
    }
    transaction.end();
  }

  #watchName(transaction: DependencyTransaction<Topic>, parent: string, ref: Ref): Cache {
    const name = `${ref.id} by name`;
    this.markNeedsLiveRead(parent, ref);
    const topic = transaction.hold(name, () => {
      const { cache, close } = this.#cluster.caches.follow(ref.kind, ref.key);
      const followed = this.#followed.get(cache) ?? this.#listenByName(cache);
      followed.refs.set(ref.id, ref);
      return {
        cache,
        close: () => {
          followed.refs.delete(ref.id);
          if (followed.refs.size === 0) followed.stop();
          close();
        },
      };
    });
    return (topic as OpenCache).cache;
  }

  #listenByName(cache: Cache): Followed {
    const refs = new Map<string, Ref>();
    const wake = (ref: Ref | undefined): void => {
      if (!ref) return;
      for (const key of this.#dependencies.get(`${ref.id} by name`)?.parents ?? []) {
        this.#loop.wake(key, describeObject(ref.kind, ref.key));
      }
    };
    const unsubscribe = cache.subscribe({
      changed: ({ object, initial }) => !initial && wake(refs.get(refOf(cache.kind, object.metadata).id)),
      // The watch begins after the pass has read the object, so its first list may already be news.
      reset: () => refs.forEach(wake),
    });
    const stop = (): void => {
      unsubscribe();
      this.#followed.delete(cache);
    };
    this.#followed.set(cache, { refs, stop });
    return { refs, stop };
  }

  /**
   * Whether a parent may own children in a slot whose kind has never been listed. Nothing is created meanwhile, so one that
   * was once seen to have none goes on to have none. `hasNone` is what this pass can tell.
   */
  mayOwnUnseen(parent: string, uid: string, slot: string, hasNone: boolean): boolean {
    const known = this.#ownsNone.get(parent) ?? new Set<string>();
    const fact = `${uid} ${slot}`;
    if (hasNone) this.#ownsNone.set(parent, known.add(fact));
    return !known.has(fact);
  }

  markNeedsLiveRead(parent: string, ref: Ref): void {
    this.#needLiveRead.set(parent, (this.#needLiveRead.get(parent) ?? new Map<string, Ref>()).set(ref.id, ref));
  }

  /** Hands over those of one parent. A pass that cannot read one must mark it again. */
  takeNeedsLiveRead(parent: string): ReadonlyMap<string, Ref> {
    const refs = this.#needLiveRead.get(parent) ?? new Map<string, Ref>();
    this.#needLiveRead.delete(parent);
    return refs;
  }

  forget(parent: string): void {
    this.#dependencies.drop(parent);
    this.kindsInUse.keepOnly(parent, []);
    this.madeOnce.forget(parent);
    this.#ownsNone.delete(parent);
    this.#needLiveRead.delete(parent);
  }

  #listen(cache: Cache): () => void {
    const loop = this.#loop;
    let watched = true;
    return cache.subscribe({
      changed: (change) => {
        // Every parent has its first pass ahead of it.
        if (change.initial && !loop.queue.started) return;
        const { object, before, after } = change;
        const ref = refOf(cache.kind, object.metadata);
        this.madeOnce.saw(ref.id, object);
        const trigger = describeObject(ref.kind, ref.key);
        for (const version of [before, after]) {
          const owner = version && ownerKeys(loop.parents.kind, version)[0];
          if (!owner || !loop.parents.get(owner)) continue;
          // To a watch with a selector, a child that loses its label looks deleted. A standby leaves that to the leader.
          if (!after && change.origin === undefined && loop.queue.started)
            this.markNeedsLiveRead(formatKey(owner), ref);
          loop.wake(formatKey(owner), trigger, change);
        }
        for (const key of this.#dependencies.get(ref.id)?.parents ?? []) loop.wake(key, trigger, change);
      },
      reset: () => {
        const wasWatched = watched;
        watched = cache.notSyncedReason(undefined) === undefined;
        if (!watched || !wasWatched) loop.wakeAll(`watch of ${cache.kind.kind}`);
      },
    });
  }
}
