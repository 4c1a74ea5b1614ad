import { mapPacked } from "../controller/map-packed.js";
import type { ReadSource } from "../controller/reads/reader.js";
import type { CustomObject } from "../resource/resource.js";
import type { Cause } from "../slots/cause.js";
import type { PassContext, SlotPlans } from "../slots/driver.js";
import type { Effect } from "../slots/effect.js";
import { noting, type Premises } from "../slots/premises.js";
import type { ObservedItem, Seen } from "../slots/seen.js";
import { findCondition } from "../status/conditions.js";
import { announceAuthorsEvent, announceEffect } from "./announce.js";
import { execute, type Execution, type Job } from "./execute.js";
import type { PassScope } from "./pass-scope.js";
import { type AttachedDriver, type PassSetting, signalOf } from "./pass-setting.js";
import { plan, type Planning } from "./planning.js";
import { changedSlots } from "./premise-check.js";
import { plansInForce } from "./schedule.js";
import { unobservedSlots, withoutUninformed } from "./scheduling/uninformed.js";
import { Snapshot } from "./snapshot.js";
import type { Attempt } from "./stage-runner.js";
import type { DriverInPass } from "./tracked-children.js";
import { overtaken } from "./unsettled-plans.js";

/** How often the stages may run in one pass: once, and again for each change to what they have observed. */
const maxRounds = 4;

/** What the last run of the stages and of apply has found. */
interface Round extends Planning {
  applied: Attempt<Execution>;
  /** Set if its plan rests on slots that have changed since. */
  unsettled?: Cause;
}

interface Earlier {
  items: readonly ObservedItem[];
}

/** The part of a pass before its status. A round is one run of resolve, validate, build and apply. */
export class Rounds {
  /** What all rounds so far have done. */
  readonly effects: Effect[] = [];
  readonly #setting: PassSetting;
  readonly #pass: PassScope;
  /** The version of each object that has been read. */
  readonly #inputs = new Map<string, string>();
  /** What the last apply has found or, before the first, what was observed early. */
  readonly #earlier: Earlier = { items: [] };
  #hasStopped = true;
  /** A person's request is for one more try, and not for one in each round. */
  #forced: boolean;

  constructor(setting: PassSetting, pass: PassScope) {
    this.#setting = setting;
    this.#pass = pass;
    this.#forced = pass.state.forced;
  }

  /** Whether the last round has ended before its stages had said all that they would. */
  get hasStopped(): boolean {
    return this.#hasStopped;
  }

  /** Plans and applies, and does so again while that changes a slot which the stages have looked at. */
  async run(): Promise<Round> {
    const { slots, unsettledPlans, isPreview } = this.#setting;
    const { suspended } = this.#pass.state;
    for (let round = 1; ; round++) {
      const snapshot = this.#snapshot();
      const isEarlyDue = round === 1 && slots.some((slot) => slot.observesEarly);
      const early = isEarlyDue ? (parent: CustomObject) => this.#observeEarly(parent) : undefined;
      const planning = await plan(this.#setting, this.#pass, snapshot, () => this.#readSource(), early);
      this.#hasStopped = planning.stoppedBy !== undefined;
      // Whether the stages have looked or not, the slots after one that could not be observed wait for its news.
      for (const { slot, failed } of this.#earlier.items) if (failed) snapshot.look(slot);
      const { seen } = snapshot;
      const premises = this.#premises(planning, this.#inputs);
      const damped = unsettledPlans.dampedSlots(this.#pass.key, premises, this.#forced);
      const effectsBefore = this.effects.length;
      const applied = await this.#pass.stages.run("apply", () => this.#apply(planning, seen, damped));
      if (applied.cause) return { applied, ...planning };
      const { items, interrupted, notes } = applied.value;
      this.#earlier.items = items;
      this.#forced &&= interrupted;
      const written = new Set(this.effects.slice(effectsBefore).map(({ slot }) => slot));
      const changed = mapPacked(changedSlots(slots, seen, items, written), ({ name }) => name);
      if (!interrupted && (changed.length === 0 || suspended)) {
        if (!damped) unsettledPlans.forget(this.#pass.key);
        return { applied, ...planning };
      }
      // The server forgets a dry run, so a second one would start from the same objects.
      if (isPreview && this.effects.length > 0) {
        notes.push(`After this the stages run again on slot "${changed[0]}", and may plan more`);
        return { applied, ...planning };
      }
      if (round < maxRounds) continue;
      const unsettled = interrupted ? overtaken(changed) : unsettledPlans.count(this.#pass.key, changed, premises);
      return { applied, unsettled, ...planning };
    }
  }

  async #observeEarly(parent: CustomObject): Promise<void> {
    const { slots, drivers } = this.#setting;
    const due = drivers.filter(({ driver }) => slots.some((slot) => slot.observesEarly && slot.driver === driver));
    const inPass = this.#inPass({ parent }, new Map(), new Map());
    const found = await Promise.all(
      due.map(inPass).map(async ({ running, context }) => running.observeEarly?.(context)),
    );
    this.#earlier.items = found.flatMap((items) => items ?? []);
  }

  #readSource(): ReadSource {
    const { reads, record, state } = this.#pass;
    // A parent that has children and turns to another selector must not prune on the word of a watch that lags.
    const mayLoseChildren =
      this.#setting.trigger !== "start" && findCondition(record.parent, "Ready")?.reason !== "Pending";
    return noting(reads.source(state.forced, mayLoseChildren), this.#inputs);
  }

  #snapshot(): Snapshot {
    return snapshotOf(this.#setting, this.#pass, this.#earlier);
  }

  #premises({ resolved }: Planning, inputs: ReadonlyMap<string, string>): Premises {
    return { parent: this.#pass.owner.parent, inputs, resolved, trigger: this.#setting.trigger };
  }

  /** Makes a function that readies a driver for this round. */
  #inPass(planning: Planning, plans: SlotPlans, seen: Seen): (driver: AttachedDriver) => DriverInPass {
    const { cluster, log, isFirstSight, clock, handover } = this.#setting;
    const { state: life, writer, owner, key, record, reads, publish, audience, redactor, mask } = this.#pass;
    const cleanup = !life.cascades ? "orphaned" : life.orphans ? "released" : "collected";
    const versions = mapPacked([...seen.values()].flat(), ({ id, version }) => [id, version] as const);
    const premises = this.#premises(planning, new Map([...this.#inputs, ...versions, ...clock.answers]));
    return ({ driver, running, slots: own }) => {
      const context: PassContext = {
        cluster,
        writer,
        owner,
        key,
        slots: own,
        inventory: record.entries,
        plans,
        seen,
        earlier: this.#earlier.items,
        hasWholePlan: planning.plans !== undefined || life.phase === "deleting",
        cleanup: life.phase === "deleting" ? cleanup : undefined,
        getBeforeCreate: life.getBeforeCreate,
        forced: this.#forced,
        isNewGeneration: life.isNewGeneration,
        isFirstPass: life.isNewGeneration && isFirstSight,
        premises,
        rebuild: () => {
          try {
            return planning.rebuild?.();
          } catch {
            return undefined;
          }
        },
        log,
        handover,
        signal: () => signalOf(this.#setting),
        reads: (live) => reads.source(live),
        progress: publish,
        event: (event) => announceAuthorsEvent(audience, event, mask),
        conceal: (value) => redactor.addValuesOf(value),
        present: () => ({ parent: structuredClone(planning.parent), observed: this.#snapshot().observed }),
      };
      return { driver, running, context };
    };
  }

  #apply(planning: Planning, seen: Seen, damped: Job["damped"]): Promise<Execution> {
    const { slots, drivers, departure, handover } = this.#setting;
    const { state: life, record, progress, audience } = this.#pass;
    const built =
      planning.plans && withoutUninformed(slots, planning.plans, unobservedSlots(planning.plans, this.#earlier.items));
    const plans = plansInForce(slots, built, life);
    const inPass = this.#inPass(planning, plans, seen);
    const isInUse = ({ driver, slots: own }: AttachedDriver): boolean =>
      own.size > 0 || record.entries.some((entry) => driver.understands(entry));
    return execute({
      slots,
      plans,
      seen,
      damped: handover ? new Map([...(damped ?? []), ...handover]) : damped,
      departure,
      life,
      drivers: mapPacked(drivers.filter(isInUse), inPass),
      record,
      onWriting: () => progress.working(),
      onEffect: (effect) => {
        this.effects.push(effect);
        announceEffect(audience, effect, life.wasReady);
      },
    });
  }
}

/** V8 keeps a getter, and all that it can reach, until the next full collection. So these cannot reach the whole pass. */
function snapshotOf(
  { slots, drivers, cluster, observedSlots }: PassSetting,
  { writer, owner, key, record: { entries: inventory }, redactor }: PassScope,
  earlier: Earlier,
): Snapshot {
  return new Snapshot(slots, ({ name, driver }) => {
    const { running, slots: own } = drivers.find((each) => each.driver === driver) as AttachedDriver;
    observedSlots.add(name);
    const items = running.snapshot({ cluster, writer, owner, key, slots: own, inventory }, name, earlier.items);
    for (const { secret } of items) if (secret) redactor.add(secret);
    return items;
  });
}
