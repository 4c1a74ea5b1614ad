import type { Cache } from "../cluster/cache/cache.js";
import { dryRun } from "../cluster/dry-run.js";
import { FloatingFailures } from "../controller/author-code/floating-failures.js";
import { mapConcurrently } from "../controller/concurrency.js";
import { Loop, type PassEnd, type PassStart } from "../controller/loop.js";
import { ReadTracker } from "../controller/reads/read-tracker.js";
import type { Runtime } from "../controller/runtime.js";
import { formatKey } from "../kinds/key.js";
import { type CustomObject, isForeign, type ParentKind } from "../resource/resource.js";
import { fieldManager } from "../resource/stored-format.js";
import { inventoryOf } from "../resource/stored-inventory.js";
import type { Cause } from "../slots/cause.js";
import { type DeclaredSlot, drivers, slotsOf } from "../slots/drivers.js";
import type { Logger } from "../telemetry/log.js";
import { failSpan } from "../telemetry/trace.js";
import type { Definition } from "./definition.js";
import { Handovers } from "./handovers.js";
import { ForeignParents } from "./parent/foreign.js";
import { PrunedStatuses } from "./parent/pruned-status.js";
import { stateOf } from "./parent/state.js";
import { StatusFights } from "./parent/status-fights.js";
import type { AttachedDriver, PassSetting } from "./pass-setting.js";
import { Pass, type PassReport } from "./pass.js";
import { readsOf } from "./permissions.js";
import { unknownOptionWarnings } from "./unknown-options.js";
import { UnsettledPlans } from "./unsettled-plans.js";

/** What the next pass would do for one parent. */
export interface Preview extends PassReport {
  parent: CustomObject;
}

/** A controller as it was declared, once that has been checked. */
export interface Declaration {
  name: string;
  resource: ParentKind;
  definition: Definition;
  slots: readonly DeclaredSlot[];
}

/** A declarative controller at work: its watches, its queue and its drivers. */
export class Reconciler {
  readonly loop: Loop;
  readonly #runtime: Runtime;
  readonly #declaration: Declaration;
  readonly #parents: Cache<CustomObject>;
  readonly #drivers: readonly AttachedDriver[];
  readonly #tracker: ReadTracker;
  /** Of its children and its reads. */
  readonly #caches: readonly Cache[];
  readonly #statusFights = new StatusFights();
  readonly #floating = new FloatingFailures<Cause>((key) => this.loop.wake(key, "floating promise"));
  readonly #unsettledPlans = new UnsettledPlans(() => this.loop.monitor?.fightBegan());
  readonly #foreignParents: ForeignParents | undefined;
  readonly #pruned: PrunedStatuses;
  readonly #handovers: Handovers | undefined;
  /** For the metrics: each generation that has yet to be Ready, and when it was first seen. */
  readonly #awaited = new Map<string, { uid: string; generation: number; since: number }>();

  constructor(runtime: Runtime, declaration: Declaration) {
    const { name, resource, definition, slots } = declaration;
    this.#runtime = runtime;
    this.#declaration = declaration;
    this.#parents = runtime.cluster.caches.parents(resource);
    const { share } = runtime.cluster;
    this.#handovers = share && !isForeign(resource) ? new Handovers(share, this.#parents, slots) : undefined;
    const foreignParents = (this.#foreignParents = isForeign(resource) ? new ForeignParents() : undefined);
    const log = runtime.log.child({ controller: name });
    for (const warning of unknownOptionWarnings(definition, slots)) log.warn({}, warning);
    this.#pruned = new PrunedStatuses(resource, log);
    this.loop = new Loop(runtime, {
      name,
      parents: this.#parents as unknown as Cache,
      concurrency: definition.concurrency,
      pass: (start) => this.#reconcile(start),
      skipsGone: true,
      reported: foreignParents && (() => foreignParents.values()),
      remembered: () =>
        this.#drivers.reduce(
          (sum, { running }) => sum + running.remembered,
          this.#awaited.size +
            this.#tracker.size +
            this.#statusFights.size +
            this.#floating.size +
            this.#pruned.size +
            (this.#handovers?.size ?? 0) +
            (foreignParents?.size ?? 0) +
            this.#unsettledPlans.size,
        ),
    });
    this.#drivers = drivers.map((driver) => {
      const own = slotsOf(driver, slots);
      return { driver, slots: own, running: driver.attach(runtime.cluster, this.loop, own) };
    });
    this.#tracker = new ReadTracker(runtime, readsOf(definition, slots), this.loop);
    this.#caches = [...this.#drivers.flatMap(({ running }) => running.caches), ...this.#tracker.caches];
    this.loop.gateOn(this.#caches);
  }

  async preview(): Promise<Preview[]> {
    await this.loop.settled();
    const notSynced = this.#parents.notSyncedReason(undefined);
    if (notSynced) throw new Error(notSynced);
    const parents = [...this.#parents.values()];
    return (await mapConcurrently(parents, this.loop.queue.concurrency, (parent) => this.#previewOf(parent))).flat();
  }

  async #previewOf(parent: CustomObject | undefined): Promise<Preview[]> {
    if (!parent || this.#isOutOfOurHands(parent)) return [];
    if (this.#runtime.cluster.share) await this.#backfill(parent);
    const pretending = ({ driver, running, slots }: AttachedDriver): AttachedDriver => {
      const pretended = [...slots].map(([name, slot]) => [name, driver.dryRun?.(slot) ?? slot] as const);
      return { driver, running, slots: new Map(pretended) };
    };
    const setting = {
      ...this.#settingFor(formatKey(parent.metadata), this.#runtime.log, "preview", true),
      cluster: dryRun(this.#runtime.cluster),
      drivers: this.#drivers.map(pretending),
      events: { record: () => {} },
      isPreview: true,
    };
    const report = await new Pass(setting, parent).run();
    if (report === "superseded") return this.#previewOf(this.#parents.get(parent.metadata));
    if (report === "gone") return [];
    const isUntouched = report.isIgnored && report.effects.length + report.causes.length === 0;
    return isUntouched ? [] : [{ parent, ...report }];
  }

  /** The garbage collector takes the children of a foreign parent that is being deleted. */
  #isOutOfOurHands({ metadata }: CustomObject): boolean {
    return this.#foreignParents !== undefined && metadata.deletionTimestamp !== undefined;
  }

  async #reconcile({ key, log, since, trigger, departure, freeWorker }: PassStart): Promise<PassEnd> {
    const id = formatKey(key);
    const parent = this.#parents.get(key);
    if (!parent || this.#isOutOfOurHands(parent)) {
      log.debug({}, departure ? "The object is gone, or is another share's" : "The object is gone");
      this.#awaited.delete(id);
      this.#tracker.forget(id);
      this.#statusFights.forget(id);
      this.#floating.forget(id);
      this.#pruned.forget(id);
      this.#foreignParents?.forget(id);
      this.#handovers?.forget(id);
      this.#unsettledPlans.forget(id);
      this.loop.timers.forget(id);
      for (const { running } of this.#drivers) running.forget?.(id);
      return { result: "success" };
    }
    if (departure) await this.#backfill(parent);
    const isFirstSight = this.#awaitGeneration(id, this.#foreignParents?.viewOf(parent) ?? parent, since);
    const setting = this.#settingFor(id, log, trigger, isFirstSight);
    setting.departure = departure;
    setting.freeWorker = freeWorker;
    setting.handover = this.#handovers?.heldSlots(id, parent);
    const pass = new Pass(setting, parent);
    const report = await pass.run().finally(() => this.loop.timers.endPass(id, setting.clock, pass.hasStopped));
    if (report === "gone") {
      log.info({}, "Cleaned up, and released for deletion");
      return { result: "success" };
    }
    if (report === "superseded") {
      log.debug({}, "The object changed during the pass");
      return { result: "requeue", retry: true };
    }

    const { lifecycle, causes, recheckSeconds: afterSeconds } = report;
    const awaited = lifecycle.ready && this.#awaited.get(id);
    if (awaited) {
      if (!report.isIgnored) this.loop.monitor?.becameReady((performance.now() - awaited.since) / 1000);
      this.#awaited.delete(id);
    }
    const retry = causes.some(({ rank }) => rank === "error");
    if (retry || lifecycle.stalled) failSpan(lifecycle.message);
    const calm = afterSeconds === undefined ? "success" : "requeue_after";
    return { result: retry ? "error" : lifecycle.stalled ? "terminal" : calm, retry, afterSeconds };
  }

  async #backfill(parent: CustomObject): Promise<void> {
    const { members } = this.#runtime.cluster.caches;
    members?.add(this.loop.parents, parent);
    const arrivedAt = members?.arrivalOf(parent.metadata.uid);
    if (arrivedAt !== undefined) await Promise.all(this.#caches.map((cache) => cache.confirmAbsence(arrivedAt)));
    const origin = this.loop.originOf(formatKey(parent.metadata));
    const inventory = this.#foreignParents ? [] : inventoryOf(parent);
    for (const { running } of this.#drivers) await running.backfill?.(parent, inventory, origin);
  }

  /** Tells whether the generation is new to this process, and has yet to settle. */
  #awaitGeneration(id: string, parent: CustomObject, since: number): boolean {
    const { uid } = parent.metadata;
    const { generation, settled } = stateOf(parent);
    const known = this.#awaited.get(id);
    if (settled || (known?.uid === uid && known.generation === generation)) return false;
    this.#awaited.set(id, { uid, generation, since });
    return true;
  }

  #settingFor(key: string, log: Logger, trigger: string, isFirstSight: boolean): PassSetting {
    const runtime = this.#runtime;
    const { name, resource, definition, slots } = this.#declaration;
    return {
      runtime,
      cluster: runtime.cluster,
      events: runtime.events,
      log,
      writer: { fieldManager: fieldManager(runtime.operator, name), origin: this.loop.originOf(key) },
      resource,
      foreignParents: this.#foreignParents,
      definition,
      slots,
      drivers: this.#drivers,
      tracker: this.#tracker,
      calls: this.loop.calls,
      pruned: this.#pruned,
      statusFights: this.#statusFights,
      monitor: this.loop.monitor,
      trigger,
      isFirstSight,
      floating: this.#floating,
      clock: this.loop.timers.beginPass(key),
      unsettledPlans: this.#unsettledPlans,
      observedSlots: this.loop.observedSlots,
      isPreview: false,
      departure: undefined,
      handover: undefined,
      freeWorker: undefined,
    };
  }
}
