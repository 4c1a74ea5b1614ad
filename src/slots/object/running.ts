import { ApiError, hasCode } from "../../client/errors.js";
import type { Cache } from "../../cluster/cache/cache.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { Loop } from "../../controller/loop.js";
import { mapPacked } from "../../controller/map-packed.js";
import type { Kind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import type { InventoryEntry } from "../../resource/stored-format.js";
import { firstTimes } from "../../telemetry/once.js";
import type { ObjectEffect } from "../effect.js";
import { isWrite, type Verb } from "../child.js";
import type { ParentContext, Performed, RunningDriver } from "../driver.js";
import type { ObservedItem } from "../seen.js";
import { skippedAfter } from "./absent-kinds.js";
import { backfill } from "./backfill.js";
import type { LastWrite, ObjectChild, ObjectPass } from "./child.js";
import { ChildWatch } from "./child-watch.js";
import type { Desired } from "./desired.js";
import { Fights } from "./fights.js";
import { lacksHealthRule } from "./judge.js";
import { findMissed } from "./missed.js";
import { observe } from "./observe.js";
import { perform, reconsider } from "./perform.js";
import type { ChildSlot } from "./slot.js";
import { snapshotOf } from "./snapshot.js";
import { logUnkept } from "./unkept.js";

/** The object driver of one controller. Between passes it remembers the writes that the server rejected or altered. */
export class RunningObjects implements RunningDriver<ChildSlot, Desired, ObjectChild> {
  readonly findMissed = findMissed;
  readonly reconsider = reconsider;
  readonly #watch: ChildWatch;
  readonly #holdsAnyKind: boolean;
  readonly #fights: Fights;
  /** The slots that the log has said to need a health rule. */
  readonly #warnedSlots = new Set<string>();
  /** By parent. A rejection holds for one generation of it. */
  readonly #lastWrites = new Map<string, { generation: string; byChild: Map<string, LastWrite> }>();
  readonly #isNews = firstTimes();

  constructor(cluster: Cluster, loop: Loop, slots: ReadonlyMap<string, ChildSlot>) {
    this.#fights = new Fights(() => loop.monitor?.fightBegan());
    this.#watch = new ChildWatch(cluster, loop, [...slots.values()]);
    this.#holdsAnyKind = [...slots.values()].some((slot) => slot.holdsAnyKind);
  }

  get caches(): readonly Cache[] {
    return this.#watch.caches;
  }

  get remembered(): number {
    return this.#watch.size + this.#lastWrites.size + this.#fights.size;
  }

  snapshot(parent: ParentContext<ChildSlot>, slot: string, earlier: readonly ObservedItem[]): ObservedItem[] {
    return snapshotOf(parent, this.#watch, slot, earlier);
  }

  backfill(parent: KubeObject, inventory: readonly InventoryEntry[], origin: string): Promise<void> {
    return backfill(this.#watch.caches, parent, inventory, origin);
  }

  async observeEarly(pass: ObjectPass): Promise<ObservedItem[]> {
    await this.#watch.kindsInUse.open(pass, []);
    return [];
  }

  async observe(pass: ObjectPass): Promise<ObjectChild[]> {
    const opened = this.#holdsAnyKind ? await this.#watch.kindsInUse.open(pass, plannedAnyKinds(pass)) : [];
    const children = await observe(pass, this.#watch, opened, this.#lastWritesOf(pass));
    return this.#fights.damp(pass, this.#watch.madeOnce.complete(pass, children));
  }

  #lastWritesOf(pass: ObjectPass): ReadonlyMap<string, LastWrite> | undefined {
    const known = pass.forced ? undefined : this.#lastWrites.get(pass.key);
    if (!known || known.generation === generationOf(pass)) return known?.byChild;
    return new Map([...known.byChild].filter(([, { altered }]) => altered));
  }

  async perform(pass: ObjectPass, verb: Verb, child: ObjectChild): Promise<Performed<ObjectChild>> {
    if (verb === "create" && child.record) this.#watch.madeOnce.expect(pass, child.id);
    try {
      const { children, effects } = await perform(pass, verb, child);
      if (verb === "create" || verb === "update") logUnkept(pass, { children, effects }, this.#isNews);
      return {
        children: mapPacked(children, (after) => this.#fights.count(pass, child, after, effects as ObjectEffect[])),
        effects,
      };
    } catch (error) {
      if (hasCode(error, 404) && error.reason === "KindNotServed") pass.cluster.kinds.forget(child.ref.kind);
      const skipped = verb === "create" && (await skippedAfter(pass, child, error));
      if (skipped) return { children: [skipped], effects: [] };
      const mayHaveHappened = isWrite(verb) && (!(error instanceof ApiError) || error.code >= 500);
      if (mayHaveHappened) this.#watch.markNeedsLiveRead(pass.key, child.ref);
      throw error;
    }
  }

  follow(pass: ObjectPass, children: readonly ObjectChild[]): void {
    const followed = [];
    const byChild = new Map<string, LastWrite>();
    for (const { id, ref, planned, entry, observed, lastWrite } of children) {
      if (lastWrite) byChild.set(id, lastWrite);
      const ours = observed?.ownership === "ours";
      if (!observed || !(ours || planned)) continue;
      const announcedByOwner = ours && !entry && this.#watch.cacheOf(ref.kind)?.selects(observed.object);
      if (!announcedByOwner) followed.push({ ref, seen: observed.object });
    }
    this.#watch.follow(pass.key, followed);
    if (this.#holdsAnyKind) {
      const inUse = children.filter(({ planned, entry }) => planned || entry).map(({ ref }) => ref.kind);
      this.#watch.kindsInUse.keepOnly(pass.key, inUse);
    }
    for (const child of children) this.#warnOfUnknownHealth(pass, child);
    if (byChild.size > 0) this.#lastWrites.set(pass.key, { generation: generationOf(pass), byChild });
    else if (pass.hasWholePlan) this.#lastWrites.delete(pass.key);
  }

  forget(parentKey: string): void {
    this.#watch.forget(parentKey);
    this.#fights.forget(parentKey);
    this.#lastWrites.delete(parentKey);
  }

  #warnOfUnknownHealth({ log }: ObjectPass, { plan, observed, description }: ObjectChild): void {
    if (!plan || observed?.ownership !== "ours") return;
    const { slot } = plan.desired;
    if (this.#warnedSlots.has(slot) || !lacksHealthRule(plan.slot, observed.object)) return;
    this.#warnedSlots.add(slot);
    log.warn(
      { slot },
      `No health rule understands the status of ${description}, so it counts as ready. ` +
        `To say when it is, give slot "${slot}" the option "health"`,
    );
  }
}

function plannedAnyKinds({ slots, plans }: ObjectPass): Kind[] {
  return [...slots].flatMap(([name, slot]) =>
    (slot.holdsAnyKind ? (plans.get(name)?.children ?? []) : []).map(({ kind }) => kind),
  );
}

function generationOf({ owner: { parent } }: ObjectPass): string {
  return `${parent.metadata.uid} ${parent.metadata.generation}`;
}
