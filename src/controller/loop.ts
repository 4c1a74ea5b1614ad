import { randomUUID } from "node:crypto";
import type { Cache, Change } from "../cluster/cache/cache.js";
import type { Share } from "../cluster/share.js";
import { formatKey, parseKey } from "../kinds/key.js";
import { groupOf } from "../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../kinds/object.js";
import type { Logger } from "../telemetry/log.js";
import { messageOf, stackOf } from "../telemetry/thrown.js";
import { failSpan, inSpan } from "../telemetry/trace.js";
import { outsideContext } from "./author-code/unhandled-rejections.js";
import { Departures } from "./departures.js";
import type { EventRecorder } from "./events.js";
import type { ControllerMonitor, PassResult, Runtime } from "./runtime.js";
import { TimedOutCalls } from "./timed-out-calls.js";
import { Timers } from "./timers.js";
import { type Item, type Next, WorkQueue } from "./work-queue.js";

export interface PassStart {
  key: ObjectKey;
  /** Carries the pass's keys, and what triggered it. */
  log: Logger;
  /** When the key was queued, by `performance.now()`. */
  since: number;
  /** What first asked for the pass. */
  trigger: string;
  /** In a share: aborts when the parent leaves it, and when the operator stops. */
  departure: AbortSignal | undefined;
  /** Lets another key's pass begin while this one ends. */
  freeWorker(this: void): void;
}

export interface PassEnd extends Next {
  result: PassResult;
}

export interface LoopOptions {
  name: string;
  parents: Cache;
  /** Default: 16. */
  concurrency: number | undefined;
  /** What it throws is logged, and the key is retried. */
  pass(start: PassStart): Promise<PassEnd>;
  /** Whether an object that came and went before the first pass needs none. */
  skipsGone?: boolean;
  /** Whether an object is a parent. One that no longer is gets a last pass. Default: all are. */
  selects?: ((object: KubeObject) => boolean) | undefined;
  remembered?(): number;
  /** The parents with the conditions that the controller has given them, if those are not what the cache holds. */
  reported?(): Iterable<object>;
}

const maxGoneKeys = 1000;

/** What both kinds of controller run on: a queue of keys that a cache feeds, and one logged, traced pass for each. */
export class Loop {
  readonly name: string;
  readonly parents: Cache;
  readonly queue: WorkQueue;
  readonly monitor: ControllerMonitor | undefined;
  readonly calls = new TimedOutCalls((key) => this.wake(key, "a call that passed its deadline has ended"));
  readonly timers: Timers;
  /** For the auditor: the slots that a stage has looked at in `observed`. */
  readonly observedSlots = new Set<string>();
  /** No pass begins before these have listed, or have been refused. */
  readonly #gate: Cache[];
  /** The keys that were queued for absent objects before the queue started, oldest first. */
  readonly #goneKeys = new Set<string>();
  readonly #options: LoopOptions;
  readonly #log: Logger;
  readonly #signal: AbortSignal;
  readonly #events: EventRecorder;
  readonly #ignores: Runtime["ignores"];
  readonly #share: Share | undefined;
  readonly #departures: Departures | undefined;

  constructor(runtime: Runtime, options: LoopOptions) {
    const { name, parents, concurrency = 16 } = options;
    const { kind } = parents;
    this.name = name;
    this.parents = parents;
    this.monitor = runtime.monitor(name);
    this.timers = new Timers(name, runtime.time, runtime.signal, (key) => this.queue.add(key, "clock", "background"));
    this.#gate = [parents];
    this.#options = options;
    this.#signal = runtime.signal;
    this.#events = runtime.events;
    this.#ignores = runtime.ignores;
    this.#share = runtime.cluster.share;
    this.#departures = this.#share && new Departures(runtime.signal);
    this.#log = runtime.log.child({
      controller: name,
      controllerGroup: groupOf(kind),
      controllerKind: kind.kind,
    });
    this.queue = new WorkQueue({
      concurrency,
      run: (key, item, freeWorker) => this.#run(key, item, freeWorker),
      onAdd: () => this.monitor?.queued(),
    });
    parents.subscribe({
      changed: (change) => {
        this.#forgetIfGone(change.before);
        if (this.#hasLeftShare(change)) this.#departures?.left(formatKey(change.object.metadata));
        if (!this.#selects(change.before) && !this.#selects(change.after)) return;
        if (!change.after && options.skipsGone && this.queue.withdraw(formatKey(change.object.metadata))) return;
        // A parent that is gone gets one more pass, whoever removed it, to forget what is held for it.
        const origin = this.#selects(change.after) ? change.origin : undefined;
        const trigger = parents.isOfShare && !change.after ? "deleted or relabelled" : triggerOf(change);
        this.wake(formatKey(change.object.metadata), trigger, { origin, initial: change.initial });
      },
    });
  }

  /** Marks the requests of the passes for one key, so that they wake everyone but that key. */
  originOf(key: string): string {
    return `${this.name} ${key}`;
  }

  /** Queues a pass in answer to a change, unless a pass for the same key made it. */
  wake(key: string, trigger: string, change?: { origin: unknown; initial: boolean }): void {
    if (change?.origin === this.originOf(key) || this.#ignores?.(key)) return;
    outsideContext(() => this.queue.add(key, trigger, change?.initial ? "background" : "fresh"));
    if (!this.queue.started && !this.parents.get(parseKey(key))) this.#limitGoneKeys(key);
  }

  /** The leader has seen to all but the latest, and a standby may wait for months. */
  #limitGoneKeys(key: string): void {
    this.#goneKeys.delete(key);
    const [oldest] = this.#goneKeys.add(key);
    if (oldest === undefined || this.#goneKeys.size <= maxGoneKeys) return;
    this.#goneKeys.delete(oldest);
    if (!this.parents.get(parseKey(oldest))) this.queue.withdraw(oldest);
  }

  gateOn(caches: readonly Cache[]): void {
    this.#gate.push(...caches);
  }

  /** How many things the controller remembers about parents. It returns to 0 once they are gone. */
  get remembered(): number {
    return this.calls.size + this.timers.size + (this.#options.remembered?.() ?? 0);
  }

  /** The objects whose conditions the metrics count, unless the controller gives none. */
  get reported(): Iterable<object> | undefined {
    if (this.#options.reported) return this.#options.reported();
    if (!("crd" in this.parents.kind)) return undefined;
    const share = this.#share;
    return share ? [...this.parents.values()].filter((parent) => share.has(parent)) : this.parents.values();
  }

  async settled(): Promise<void> {
    await Promise.all(this.#gate.map((cache) => cache.settled));
  }

  /** Resolves once the caches have settled and passes have begun. */
  async start(): Promise<void> {
    await this.settled();
    this.#goneKeys.clear();
    this.queue.start();
  }

  /** Queues every parent, behind fresh changes. */
  wakeAll(trigger: string): void {
    for (const parent of this.parents.values()) {
      const key = formatKey(parent.metadata);
      if (this.#selects(parent) && !this.#ignores?.(key)) this.queue.add(key, trigger, "background");
    }
  }

  async #run(text: string, { trigger, since }: Item, freeWorker: () => void): Promise<Next> {
    const began = performance.now();
    const key = parseKey(text);
    const fields = { namespace: key.namespace, name: key.name, reconcileID: randomUUID(), trigger };
    const log = this.#log.child(fields);
    const parent = this.parents.get(key);
    const pass = (departure?: AbortSignal) => this.#options.pass({ key, log, since, trigger, departure, freeWorker });
    const end = await inSpan(`reconcile ${this.name}`, { controller: this.name, ...fields }, () =>
      (this.#departures?.during(text, pass) ?? pass()).catch((error: unknown): PassEnd => {
        if (this.#signal.aborted) return { result: "error" };
        failSpan(messageOf(error));
        log.error({ stack: stackOf(error) }, messageOf(error));
        return { result: "error", retry: true };
      }),
    );
    this.#forgetIfGone(parent);
    this.monitor?.passEnded({
      result: end.result,
      retried: end.retry ?? false,
      waitedSeconds: (began - since) / 1000,
      seconds: (performance.now() - began) / 1000,
    });
    return end;
  }

  #selects(object: KubeObject | undefined): boolean {
    return object !== undefined && (this.#share?.has(object) ?? true) && (this.#options.selects?.(object) ?? true);
  }

  /** To a watch with the share's selector, an object that is relabelled looks deleted. */
  #hasLeftShare({ before, after }: Change<KubeObject>): boolean {
    if (!before || !this.#share?.has(before)) return false;
    return after?.metadata.uid === before.metadata.uid ? !this.#share.has(after) : this.parents.isOfShare;
  }

  #forgetIfGone(parent: KubeObject | undefined): void {
    if (!parent || this.parents.get(parent.metadata)?.metadata.uid === parent.metadata.uid) return;
    this.#events.forget(parent.metadata.uid);
  }
}

function triggerOf({ before, after, initial }: Change<{ metadata: { generation?: number } }>): string {
  if (initial) return "start";
  if (!before || !after) return after ? "created" : "deleted";
  return before.metadata.generation === after.metadata.generation ? "edited" : "new generation";
}
