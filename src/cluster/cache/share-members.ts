import type { KubeObject } from "../../kinds/object.js";
import { type CustomObject, isForeign } from "../../resource/resource.js";
import { isChildEntry } from "../../resource/stored-format.js";
import { inventoryOf } from "../../resource/stored-inventory.js";
import { conditionsOf } from "../../status/conditions.js";
import type { Cache } from "./cache.js";
import { ChildFilter } from "./child-filter.js";

/** A foreign parent has no status to show that it has had a pass, so only its age can tell that it is new. */
const newForeignParentMs = 10_000;

/** Follows the parents that come into a share and leave it, and tells the caches of children. */
export class ShareMembers {
  readonly #uids = new Set<string>();
  readonly #arrivals = new Map<string, number>();
  readonly #followed = new WeakSet<Cache>();
  readonly #caches: () => Cache[];

  /** `caches` gives the shared caches that are open. */
  constructor(caches: () => Cache[]) {
    this.#caches = caches;
  }

  newFilter(): ChildFilter {
    return new ChildFilter(this.#uids);
  }

  /**
   * When a parent came, on the monotonic clock, if another share may have worked on it. That one may have known more
   * than this process did until then.
   */
  arrivalOf(uid: string): number | undefined {
    return this.#arrivals.get(uid);
  }

  /** Must come before any other subscription to this cache. */
  follow(parents: Cache): void {
    if (this.#followed.has(parents)) return;
    this.#followed.add(parents);
    parents.subscribe({
      changed: ({ before, after, initial }) => {
        if (before?.metadata.uid === after?.metadata.uid) return;
        if (before) this.#remove(before);
        if (after) this.add(parents, after, initial);
      },
    });
  }

  /** A cache holds its news back while a request is in flight, so a pass may be the first to tell of its parent. */
  add(parents: Cache, parent: KubeObject, initial = false): void {
    const { uid } = parent.metadata;
    if (this.#uids.has(uid)) return;
    this.#uids.add(uid);
    const caches = this.#caches();
    const hasChildren = (): boolean => caches.some(({ filter }) => filter?.mayHaveDiscarded(uid));
    // Everything else is listed after the first list of parents.
    const hasWorked = !initial && (!isNew(parents, parent) || hasChildren());
    if (hasWorked) this.#arrivals.set(uid, performance.now());
    for (const { filter } of caches) filter?.arrived(uid, hasWorked);
  }

  #remove(parent: KubeObject): void {
    const { uid } = parent.metadata;
    this.#uids.delete(uid);
    this.#arrivals.delete(uid);
    const recorded = inventoryOf(parent as CustomObject).filter(isChildEntry);
    for (const cache of this.#caches()) cache.evictChildren(uid, recorded);
  }
}

function isNew({ kind }: Cache, parent: KubeObject): boolean {
  if (isForeign(kind)) return Date.now() - Date.parse(parent.metadata.creationTimestamp ?? "") < newForeignParentMs;
  const isPending = conditionsOf(parent).every(({ type, reason }) => type === "Ready" && reason === "Pending");
  return isPending && inventoryOf(parent as CustomObject).length === 0;
}
