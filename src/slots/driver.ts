import type { Cache } from "../cluster/cache/cache.js";
import type { Cluster, Writer } from "../cluster/cluster.js";
import type { KindName, KindsView } from "../cluster/served-kinds.js";
import type { Permission } from "../controller/controller.js";
import type { EventRecord } from "../controller/events.js";
import type { Terminal, Waiting } from "../controller/interruption.js";
import type { Loop } from "../controller/loop.js";
import type { Read, ReadSource } from "../controller/reads/reader.js";
import type { KindInfo } from "../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../kinds/object.js";
import type { InventoryEntry } from "../resource/stored-format.js";
import type { Logger } from "../telemetry/log.js";
import type { Cause } from "./cause.js";
import type { Effect } from "./effect.js";
import type { Child, Decision, Verb } from "./child.js";
import type { Judged, Judgement } from "./outcome.js";
import type { Premises } from "./premises.js";
import type { ObservedItem, Seen } from "./seen.js";

/** The parent that a plan is for. */
export interface Owner {
  operator: string;
  /** The namespaces that the operator is limited to, if it is. */
  namespaces?: readonly string[] | undefined;
  kind: KindInfo;
  parent: KubeObject;
  /** Missing where there is no cluster to ask, or no slot that would. */
  servedKinds?: KindsView | undefined;
}

/** One checked item of a plan. */
export interface PlannedChild {
  readonly id: string;
  readonly slot: string;
  /** An entry of the size that it will take in the inventory, if it takes one. */
  readonly entry: InventoryEntry | undefined;
  /** The same, for a record. */
  readonly record?: InventoryEntry | undefined;
  /** Set if it is a Secret, whose values no message may show. */
  readonly secret?: object | undefined;
  /** Why its change is kept back. */
  readonly hold?: Cause | undefined;
  /** Why it is not ready, however healthy it looks. */
  readonly unready?: string | undefined;
  /** Its kind, if discovery has yet to show that served. The plan is checked again once it has. */
  readonly undiscovered?: KindName | undefined;
}

/** One slot's part of a checked plan. */
export interface SlotPlan<P extends PlannedChild = PlannedChild> {
  readonly children: readonly P[];
  readonly waits: readonly (Waiting | Terminal)[];
  readonly keep: boolean;
  /** The unplanned children that are to stay, by id. */
  readonly spares: "all" | ReadonlySet<string>;
}

/** By slot. A slot is missing if the pass stopped before it had a plan. */
export type SlotPlans<P extends PlannedChild = PlannedChild> = ReadonlyMap<string, SlotPlan<P>>;

/** The unplanned children that a wait names as those to keep, if it names any. */
export function keptBy(wait: Waiting | Terminal): readonly ObjectKey[] | undefined {
  return "options" in wait ? wait.options.keep : undefined;
}

export function isSpared({ spares }: SlotPlan, id: string): boolean {
  return spares === "all" || spares.has(id);
}

/** What the rest of the framework needs to know of a slot. */
export interface SlotTraits {
  readonly many: boolean;
  /** Its children drain before they go. */
  readonly drains: boolean;
  /** Retiring its children takes more than the API server, and so may take other children. */
  readonly retiresWithHelp: boolean;
  /** The garbage collector cannot be left to deal with it. */
  readonly needsFinalizer: boolean;
  /** It takes the parent's finalizer or inventory, which a foreign parent does not lend. */
  readonly needsRecord: boolean;
  /** The most children that may begin to retire in one pass, unless a person confirms. */
  readonly maxRetirements?: number | undefined;
  /** Set if its children change in a rollout. */
  readonly maxUnavailable?: number | undefined;
  /** What it has begun goes on in a pass that stops before it has a plan. */
  readonly needsNoPlan?: boolean;
  /** The plans of the slots after it rest on what it gives, so they prune nothing while it is not ready. */
  readonly hasOutput?: boolean;
  /** What `observed` shows of it takes requests, which `observeEarly` makes. */
  readonly observesEarly?: boolean;
  /** If its children change by themselves: whether one has so changed that a plan which saw it must not be applied. */
  readonly isNews?: ((seen: object, now: object) => boolean) | undefined;
  readonly reads: readonly Read[];
  readonly permissions: readonly Permission[];
}

/** What a driver is told of a parent before there is a plan. */
export interface ParentContext<Options = unknown> {
  readonly cluster: Cluster;
  readonly writer: Writer;
  readonly owner: Owner;
  /** The parent's key in its controller's queue. */
  readonly key: string;
  /** The slots of this driver. */
  readonly slots: ReadonlyMap<string, Options>;
  /** The entries that this parent has made. */
  readonly inventory: readonly InventoryEntry[];
}

/** What a driver is told of one pass. Nothing in it changes. */
export interface PassContext<Options = unknown, P extends PlannedChild = PlannedChild> extends ParentContext<Options> {
  readonly plans: SlotPlans<P>;
  /** What the plans rest on. */
  readonly seen: Seen;
  /** What this pass has found before, perhaps with requests. */
  readonly earlier: readonly ObservedItem[];
  /** Whether every slot of the controller has a plan. */
  readonly hasWholePlan: boolean;
  /** Set for a deleted parent: what becomes of the children that the garbage collector would take. */
  readonly cleanup: "collected" | "released" | "orphaned" | undefined;
  /** A name that no cache knows may be taken all the same, so a live read comes before each create. */
  readonly getBeforeCreate: boolean;
  /** A person has asked for this pass, so it trusts nothing that is remembered. */
  readonly forced: boolean;
  /** No pass has ended yet for the parent's generation. */
  readonly isNewGeneration: boolean;
  /** This process has not tried that generation before either. */
  readonly isFirstPass: boolean;
  readonly premises: Premises;
  /** Runs `build` again on the same inputs. Returns nothing if it throws. */
  readonly rebuild: () => SlotPlans<P> | undefined;
  readonly log: Logger;
  /** The slots in which another share may still have a call in flight, and the cause to give for waiting. */
  readonly handover: ReadonlyMap<string, Cause> | undefined;
  /** Aborts when the operator stops, and when the parent leaves the share. */
  readonly signal: () => AbortSignal;
  /** With `live`, each read asks the server. */
  readonly reads: (live: boolean) => ReadSource;
  readonly progress: (message: string) => Promise<void>;
  readonly event: (event: EventRecord) => void;
  /** Keeps the texts and numbers in a value out of every message of the pass. */
  readonly conceal: (value: unknown) => void;
  /** The parent, and what is ours at this moment, for an author's function. */
  readonly present: () => { parent: KubeObject; observed: object };
}

/** A child as it is about to take a step. */
export interface Prepared<C extends Child> {
  child: C;
  /** The server must hold the child's entry first. */
  writeAhead?: boolean;
  /** The step makes something ours, so the parent must be known to exist still. */
  claims?: boolean;
  /**
   * The step gives our owner reference to an object that exists. The garbage collector may just have taken it off for
   * `--cascade=orphan`, so only a read of the parent that is later than the object's will do.
   */
  takesOwnership?: boolean;
  /** What Ready, turned False, says from the write ahead on. */
  notReady?: string | undefined;
}

export interface Performed<C extends Child> {
  /** The child after the step, and any other that the step has changed. */
  children: C[];
  effects: Effect[];
}

/** A driver at work for one controller. It may remember things between passes, but only to save requests. */
export interface RunningDriver<Options = unknown, P extends PlannedChild = PlannedChild, C extends Child = Child> {
  /** No pass begins before these have settled. */
  readonly caches: readonly Cache[];
  /** How many things it remembers. It returns to 0 once every parent is forgotten. */
  readonly remembered: number;
  /**
   * What is ours in a slot, as far as that is known without a request. It throws if nothing can be said. `earlier` is
   * what this pass has found before, perhaps with requests.
   */
  snapshot(parent: ParentContext<Options>, slot: string, earlier: readonly ObservedItem[]): ObservedItem[];
  /** In a share, before each pass: fetches what the caches let pass while the parent was another share's. */
  backfill?(parent: KubeObject, inventory: readonly InventoryEntry[], origin: string): Promise<void>;
  /** Before the stages: the requests that `snapshot` cannot do without. What it returns is `earlier` from then on. */
  observeEarly?(pass: PassContext<Options, P>): Promise<ObservedItem[]>;
  /** The planned children in plan order, and then one for each other thing or entry of the parent's. */
  observe(pass: PassContext<Options, P>): Promise<C[]>;
  /** Takes one step. What it throws stops the child for the rest of the pass. */
  perform(pass: PassContext<Options, P>, verb: Verb, child: C, siblings: () => C[]): Promise<Performed<C>>;
  /** After other children were written: those stopped ones that are worth another step. */
  reconsider?(children: readonly C[]): C[];
  /** Before the finalizer goes: children that only a live read would have shown. */
  findMissed?(pass: PassContext<Options, P>, known: readonly C[]): Promise<C[]>;
  /** Arranges to hear of changes to the children, as the pass has left them. */
  follow?(pass: PassContext<Options, P>, children: readonly C[]): void;
  forget?(parentKey: string): void;
}

/** How a parent has come into a share. */
export interface Arrival {
  /** That of the share. */
  selector: string;
  /** It was there when the process started, and most likely long before. */
  atStart: boolean;
  isDeleted: boolean;
}

/** What a test of the stages says of a child. */
export interface Statement {
  /** Also its name, unless it is planned. */
  uid: string;
  /** Whether anything of ours was seen. */
  seen: boolean;
  object?: object | undefined;
  state?: object | undefined;
  /** Whether it carries an earlier plan. */
  outdated?: boolean | undefined;
  /** Of an action's record. */
  result?: unknown;
}

/**
 * One way of owning things. It knows what a child is and how to change it, and nothing of when: `schedule` alone
 * orders the steps. Only `attach` leads to I/O.
 */
export interface Driver<Options = unknown, P extends PlannedChild = PlannedChild, C extends Child = Child> {
  /** Every key that a slot of its sort may have besides `type`. */
  readonly optionNames: Readonly<Record<Exclude<keyof Options & string, "type">, true>>;
  traitsOf(slot: Options, parent: KindInfo): SlotTraits;
  /** Throws if its slots could never work. */
  check(controller: string, slots: ReadonlyMap<string, Options>, parent: KindInfo): void;
  /** Checks one item that `build` returned. A mistake is terminal. */
  plan(owner: Owner, name: string, slot: Options, item: unknown): P;
  describePlanned(planned: P): string;
  /** The id of what `waiting(..., { keep })` names. Without it, a wait keeps everything in the slot. */
  idAt?(owner: Owner, slot: Options, key: ObjectKey): string | undefined;
  /** Whether an entry of the inventory is of the sort that it writes. */
  understands(entry: InventoryEntry): boolean;
  /** If another share may have a call in flight for an entry of a parent that has arrived: its deadline in seconds. */
  deadlineElsewhere?(slot: Options, entry: InventoryEntry, arrival: Arrival): number | undefined;
  /** The selector of the share that has begun a call which the entry does not show as ended, if it records that. */
  runnerOf?(entry: InventoryEntry): string | undefined;

  attach(cluster: Cluster, loop: Loop, slots: ReadonlyMap<string, Options>): RunningDriver<Options, P, C>;
  decide(child: C): Decision;
  prepare(pass: PassContext<Options, P>, verb: Verb, child: C): Prepared<C>;
  /** How the child stands if it takes no further step. */
  judge(child: C): Judgement;
  /** For an unplanned child that stays though no plan says so: why it is kept. */
  explainLeftover(child: C): string | undefined;
  /** What the other stages see of it. */
  itemOf(child: C): ObservedItem | undefined;
  /** What `status` sees. */
  view(judged: Judged, child: C | undefined): Judged;

  /** The slot for one dry run, if it changes things in some other way than through the cluster. */
  dryRun?(slot: Options): Options;
  /** For the test kit: the slot with each call that leaves the process made through `around`. */
  intercept?(slot: Options, around: (call: string, proceed: () => Promise<unknown>) => Promise<unknown>): Options;
  /** For the test kit: what `build` planned, as a test sees it. */
  show(planned: P): unknown;
  /** For the test kit: what the stages see in `observed`, from what a test says of one thing. */
  imagineObserved?(slot: Options, stated: object, uid: string): object;
  /** For the test kit: a child that is as planned, or one that is not planned. */
  imagine(name: string, slot: Options, planned: P | undefined, statement: Statement): C;
}
