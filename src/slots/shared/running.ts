import { Cache } from "../../cluster/cache/cache.js";
import type { Cluster } from "../../cluster/cluster.js";
import { Dependencies, type Topic } from "../../cluster/dependencies.js";
import { childConcurrency, mapConcurrently } from "../../controller/concurrency.js";
import { isFight } from "../../controller/damping.js";
import { Loop } from "../../controller/loop.js";
import { describeObject, formatKey, identityOf } from "../../kinds/key.js";
import { groupKind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { isForeign } from "../../resource/resource.js";
import { type InventoryEntry, isSharedEntry } from "../../resource/stored-format.js";
import { firstTimes } from "../../telemetry/once.js";
import { causeOf } from "../cause.js";
import type { Verb } from "../child.js";
import type { ParentContext, Performed, RunningDriver } from "../driver.js";
import { missingFields } from "../missing-fields.js";
import { undeclaredKind } from "../object/observe.js";
import { isDue } from "../object/rejection.js";
import { skipped } from "../outcome.js";
import type { ObservedItem } from "../seen.js";
import { Arrivals } from "./arrivals.js";
import {
  afterRead,
  type PartMemory,
  refused,
  type SharedChild,
  type SharedPass,
  standingRefusal,
  unreadPart,
  writerOf,
} from "./child.js";
import { damped } from "./fights.js";
import { itemOf } from "./judge.js";
import { type DesiredPart, heldFields, partRefOf } from "./part.js";
import { perform } from "./perform.js";
import { type SharedSlot, subresourceOf } from "./slot.js";

/**
 * The shared driver of one controller. It watches every object of its kinds, holds in whole only those in which the
 * operator has fields, and wakes a parent when one that it plans or holds fields in changes.
 */
export class RunningParts implements RunningDriver<SharedSlot, DesiredPart, SharedChild> {
  readonly #loop: Loop;
  readonly #slots: ReadonlyMap<string, SharedSlot>;
  readonly #arrivals: Arrivals;
  readonly #caches = new Map<string, Cache>();
  readonly #isNews = firstTimes();
  readonly #followers = new Dependencies<Topic>();
  /** By parent, and then by child. */
  readonly #memories = new Map<string, { uid: string; byChild: Map<string, PartMemory> }>();

  constructor(cluster: Cluster, loop: Loop, slots: ReadonlyMap<string, SharedSlot>) {
    this.#loop = loop;
    this.#slots = slots;
    this.#arrivals = new Arrivals(cluster);
    for (const { kind, optional } of slots.values())
      this.#caches.set(groupKind(kind), cluster.caches.held(kind, { optional, parents: loop.parents }));
    for (const cache of this.#caches.values()) this.#listen(cache);
  }

  get caches(): Cache[] {
    return [...this.#caches.values()];
  }

  get remembered(): number {
    return this.#followers.size + this.#memories.size + this.#arrivals.size;
  }

  backfill(parent: KubeObject, inventory: readonly InventoryEntry[]): Promise<void> {
    const refs = this.#recorded(parent, inventory)
      .map(({ ref }) => ref)
      .filter(({ kind }) => this.#caches.get(groupKind(kind))?.kindIsAbsent === false);
    return this.#arrivals.catchUp(formatKey(parent.metadata), parent.metadata.uid, refs);
  }

  snapshot(parent: ParentContext<SharedSlot>, name: string, earlier: readonly ObservedItem[]): ObservedItem[] {
    const slot = parent.slots.get(name) as SharedSlot;
    const cache = this.#caches.get(groupKind(slot.kind)) as Cache;
    if (cache.kindIsAbsent) return [];
    const notSynced = cache.notSyncedReason(parent.owner.parent.metadata.namespace);
    if (notSynced) throw new Error(notSynced);
    const known = { slot: name, options: slot, plan: undefined, entry: undefined };
    const found = earlier
      .filter((item) => item.slot === name)
      .map(({ value }) => unreadPart(partRefOf(slot.kind, (value as KubeObject).metadata, subresourceOf(slot)), known));
    const recorded = this.#recorded(parent.owner.parent, parent.inventory);
    const candidates = [...recorded.filter((child) => child.slot === name), ...found];
    for (const { id } of candidates) {
      const failure = this.#arrivals.failureOf(parent.key, id);
      if (failure) throw new Error(failure);
    }
    return [...new Map(candidates.map((child) => [child.id, child])).values()].flatMap(
      (child) => itemOf(afterRead(parent, child, cache.get(child.ref.key), { live: false })) ?? [],
    );
  }

  async observe(pass: SharedPass): Promise<SharedChild[]> {
    const recorded = new Map(this.#recorded(pass.owner.parent, pass.inventory).map((child) => [child.id, child]));
    if (this.#arrivals.has(pass.owner.parent)) await this.#readWithdrawn(pass, recorded);
    const known = this.#memories.get(pass.key);
    const memories = known?.uid === pass.owner.parent.metadata.uid ? known.byChild : undefined;
    const planned = [...pass.slots].flatMap(([slot, options]) =>
      (pass.plans.get(slot)?.children ?? []).map((plan) => {
        const entry = recorded.get(plan.id)?.entry;
        recorded.delete(plan.id);
        return unreadPart(plan, { slot, options, plan, entry, memory: memories?.get(plan.id) });
      }),
    );
    return Promise.all([...planned, ...recorded.values()].map((child) => damped(pass, this.#read(pass, child))));
  }

  async perform(pass: SharedPass, verb: Verb, child: SharedChild): Promise<Performed<SharedChild>> {
    const performed = await perform(pass, verb, child);
    if (performed.effects.length > 0) this.#logUnkept(pass, performed.children[0]);
    const fights = ({ memory }: SharedChild): boolean => memory.writes !== undefined && isFight(memory.writes);
    if (!fights(child) && performed.children.some(fights)) this.#loop.monitor?.fightBegan();
    return performed;
  }

  follow({ key, owner, hasWholePlan }: SharedPass, children: readonly SharedChild[]): void {
    const byChild = new Map(children.filter(({ planned }) => planned).map(({ id, memory }) => [id, memory]));
    if (byChild.size > 0) this.#memories.set(key, { uid: owner.parent.metadata.uid, byChild });
    else if (hasWholePlan) this.#memories.delete(key);
    // A preview runs passes, and no queue.
    if (!this.#loop.queue.started) return;
    const transaction = this.#followers.begin(key);
    for (const { ref, object } of children.filter(({ planned, entry, held }) => planned || entry || held)) {
      transaction.hold(identityOf(ref.kind, ref.key), () => ({}));
      const cache = this.#caches.get(groupKind(ref.kind));
      if (!cache || cache.notSyncedReason(ref.key.namespace) || !cache.covers(ref.key.namespace)) continue;
      const isOutdated = cache.get(ref.key)?.metadata.resourceVersion !== object?.metadata.resourceVersion;
      if (isOutdated) this.#loop.wake(key, describeObject(ref.kind, ref.key));
    }
    transaction.end();
  }

  forget(parentKey: string): void {
    this.#followers.drop(parentKey);
    this.#arrivals.forget(parentKey);
    this.#memories.delete(parentKey);
  }

  /** Fields that a cache shows as the parent's, and its inventory does not, may have been withdrawn by another share. */
  async #readWithdrawn(pass: SharedPass, recorded: ReadonlyMap<string, SharedChild>): Promise<void> {
    const { fieldManager } = writerOf(pass);
    const plans = [...pass.slots.keys()].flatMap((slot) => pass.plans.get(slot)?.children ?? []);
    const isHeld = (plan: DesiredPart): boolean =>
      heldFields(this.#caches.get(groupKind(plan.kind))?.get(plan.key), fieldManager, plan) !== undefined;
    const doubtful = plans.filter((plan) => !recorded.has(plan.id) && isHeld(plan));
    await mapConcurrently(doubtful, childConcurrency, (plan) => this.#arrivals.readLive(plan));
  }

  /** Names what the server has left out of a part that was just applied: once for each slot and field. */
  #logUnkept({ log, writer }: SharedPass, child: SharedChild | undefined): void {
    if (!child?.plan || !child.matches) return;
    const { slot, body, kind } = child.plan;
    const missing = missingFields(body, child.object, !kind.custom).filter((path) => this.#isNews(`${slot} ${path}`));
    if (missing.length === 0) return;
    const message = `The API server does not keep ${missing.join(", ")} of ${child.description}. Does a webhook remove it?`;
    log.warn({ slot }, writer.redact?.(message) ?? message);
  }

  /** The objects in which a parent may hold fields: those of its entries or, if it is foreign, itself. */
  #recorded(parent: KubeObject, inventory: readonly InventoryEntry[]): SharedChild[] {
    if (isForeign(this.#loop.parents.kind)) {
      return [...this.#slots].map(([slot, options]) => {
        const ref = partRefOf(options.kind, parent.metadata, subresourceOf(options));
        return unreadPart(ref, { slot, options, plan: undefined, entry: undefined });
      });
    }
    return inventory.filter(isSharedEntry).map((entry) => {
      const { identity } = entry;
      const kind = this.#caches.get(groupKind(identity))?.kind ?? undeclaredKind(identity);
      const options = this.#slots.get(entry.slot);
      const ref = partRefOf(kind, identity, identity.subresource);
      return unreadPart(ref, { slot: options && entry.slot, options, plan: undefined, entry });
    });
  }

  /** Makes no request. What a cache cannot vouch for is read live by the step that needs it. */
  #read(pass: SharedPass, child: SharedChild): SharedChild {
    const { ref, planned, options } = child;
    const cache = this.#caches.get(groupKind(ref.kind));
    if (!cache || cache.kindIsAbsent) {
      return planned && options?.optional ? { ...child, stopped: skipped(child.slot, ref.kind) } : child;
    }
    const notSynced = cache.notSyncedReason(ref.key.namespace) ?? this.#arrivals.failureOf(pass.key, child.id);
    // A withdrawal reads live, and must work without a watch.
    if (notSynced && !planned) return child;
    if (notSynced) return { ...child, stopped: { outcome: "unknown", cause: causeOf(new Error(notSynced), "apply") } };
    const read = afterRead(pass, child, cache.get(ref.key), { live: false });
    const why = pass.forced ? undefined : standingRefusal(read);
    return why && !("retryAt" in why && isDue(why, performance.now())) ? refused(read, why) : read;
  }

  #listen(cache: Cache): void {
    let watched = true;
    cache.subscribe({
      changed: (change) => {
        const { metadata } = change.object;
        for (const key of this.#followers.get(identityOf(cache.kind, metadata))?.parents ?? []) {
          this.#loop.wake(key, describeObject(cache.kind, metadata), change);
        }
      },
      reset: () => {
        const wasWatched = watched;
        watched = cache.notSyncedReason(undefined) === undefined;
        if (!watched || !wasWatched) this.#loop.wakeAll(`watch of ${cache.kind.kind}`);
      },
    });
  }
}
