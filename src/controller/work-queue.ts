import { FairQueue, Shares } from "../client/fair-queue.js";
import { parseKey } from "../kinds/key.js";
import { maxTimerSeconds } from "./settings.js";

/** Fresh work answers a change. Background work is the initial list, resyncs, polls and retries. */
export type Lane = "fresh" | "background";

/** What follows a run. With both, the earlier wins. */
export interface Next {
  retry?: boolean;
  afterSeconds?: number | undefined;
}

export interface Item {
  /** What first asked for this run. */
  trigger: string;
  lane: Lane;
  /** When it was queued, by `performance.now()`. */
  since: number;
}

export interface QueueOptions {
  concurrency: number;
  /** Must not reject. It may call `freeWorker` once nothing is left that the concurrency is meant to limit. */
  run(key: string, item: Item, freeWorker: () => void): Promise<Next>;
  onAdd?: () => void;
}

/** Of this many runs, one goes to background work if any waits, so that constant edits cannot starve it. */
const backgroundShare = 4;
/** A run that has lasted this long no longer keeps other namespaces waiting. */
const slowRunMs = 1000;

/**
 * Runs each key at least once after it was added, never twice at the same time, and once only for adds that come
 * before the run begins. Retries wait 5 ms, doubling to 1000 s, and never give up.
 *
 * A free worker goes to the namespace that has the fewest. Only while slow runs fill the limit do other namespaces
 * get spare workers, of which there are as many again. As many runs may also go on to their end without a worker.
 * A concurrency of 1 allows neither: it promises that runs never overlap.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #workers: Shares;
  /** The keys that wait for a worker. Each is also in its item's lane. */
  readonly #queued = new Map<string, Item>();
  readonly #lanes: Record<Lane, FairQueue<string>>;
  /** The end of each run. */
  readonly #active = new Map<string, Promise<void>>();
  /** When each run that has a worker began, oldest first. */
  readonly #working = new Map<string, number>();
  /** Keys that were added during their own run. */
  readonly #again = new Map<string, Item>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #state: "new" | "running" | "stopped" = "new";
  #runs = 0;
  #dispatching = false;
  #spareTimer: NodeJS.Timeout | undefined;

  constructor(options: QueueOptions) {
    const { concurrency } = options;
    this.#options = options;
    this.#workers = new Shares(concurrency, concurrency > 1 ? concurrency : 0);
    this.#lanes = { fresh: new FairQueue(this.#workers), background: new FairQueue(this.#workers) };
  }

  get depth(): number {
    return this.#queued.size + this.#again.size;
  }

  /** The workers in use. */
  get active(): number {
    return this.#working.size;
  }

  get concurrency(): number {
    return this.#options.concurrency;
  }

  /** False until `start`, which on a standby may never come. */
  get started(): boolean {
    return this.#state !== "new";
  }

  /** Whether nothing runs, is queued, or waits for a retry. */
  get idle(): boolean {
    return this.depth + this.#active.size + this.#failures.size === 0;
  }

  add(key: string, trigger: string, lane: Lane = "fresh"): void {
    if (this.#state === "stopped") return;
    const queued = this.#again.get(key) ?? this.#queued.get(key);
    if (queued && (queued.lane === "fresh" || lane === "background")) return;
    if (!queued) this.#options.onAdd?.();
    const item = { trigger, lane, since: queued?.since ?? performance.now() };
    if (this.#active.has(key)) this.#again.set(key, item);
    else this.#enqueue(key, item);
    // A run never begins inside `add`: the caller may be a cache in the middle of an update.
    if (this.#dispatching) return;
    this.#dispatching = true;
    queueMicrotask(() => {
      this.#dispatching = false;
      this.#dispatch();
    });
  }

  /** Takes a key out of a queue that has not started, as a standby's may never do. Tells whether it has not. */
  withdraw(key: string): boolean {
    if (this.#state !== "new") return false;
    this.#dequeue(key);
    return true;
  }

  start(): void {
    if (this.#state === "new") this.#state = "running";
    this.#dispatch();
  }

  /** Starts no more runs, and resolves once those under way have ended. */
  async stop(): Promise<void> {
    this.#state = "stopped";
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#timers.clear();
    clearTimeout(this.#spareTimer);
    await Promise.all(this.#active.values());
  }

  #enqueue(key: string, item: Item): void {
    this.#dequeue(key);
    this.#queued.set(key, item);
    this.#lanes[item.lane].add(namespaceOf(key), key);
  }

  #dequeue(key: string): void {
    const item = this.#queued.get(key);
    if (!item) return;
    this.#queued.delete(key);
    this.#lanes[item.lane].delete(namespaceOf(key), key);
  }

  #dispatch(): void {
    const { fresh, background } = this.#lanes;
    while (this.#state === "running" && this.#queued.size > 0) {
      const backgroundsTurn = this.#runs % backgroundShare === backgroundShare - 1;
      const [first, second] = backgroundsTurn ? [background, fresh] : [fresh, background];
      if (!this.#runNextOf(first) && !this.#runNextOf(second)) return;
    }
  }

  /** Tells whether a run began. */
  #runNextOf(lane: FairQueue<string>): boolean {
    const namespace = lane.next();
    if (namespace === undefined || !this.#hasWorkerFor(namespace)) return false;
    const key = lane.shift(namespace);
    const item = this.#queued.get(key)!;
    this.#queued.delete(key);
    this.#workers.take(namespace);
    this.#runs++;
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    this.#working.set(key, performance.now());
    this.#active.set(key, this.#run(key, item));
    return true;
  }

  #run(key: string, item: Item): Promise<void> {
    let freeWorker: () => void;
    // By way of a promise, so that the next run does not begin in the asynchronous context of this one.
    void new Promise<void>((resolve) => (freeWorker = resolve)).then(() => {
      const { concurrency } = this;
      const hasRoom = concurrency > 1 && this.#active.size - this.#working.size < concurrency;
      if (!hasRoom || this.#active.get(key) !== ended) return;
      this.#releaseWorker(key);
      this.#dispatch();
    });
    const ended = Promise.resolve()
      .then(() => this.#options.run(key, item, freeWorker))
      .then((next) => this.#finish(key, next));
    return ended;
  }

  #releaseWorker(key: string): void {
    if (this.#working.delete(key)) this.#workers.release(namespaceOf(key));
  }

  /** If only time stands between the namespace and a spare worker, it also arranges to look again. */
  #hasWorkerFor(namespace: string): boolean {
    if (this.#workers.belowLimit) return true;
    if (!this.#workers.mayBorrow(namespace)) return false;
    // Once this run is slow, so are all older ones, and those that are not slow are below the limit.
    const began = [...this.#working.values()].at(-this.concurrency)!;
    const remainingMs = began + slowRunMs - performance.now();
    if (remainingMs <= 0) return true;
    this.#spareTimer ??= setTimeout(() => {
      this.#spareTimer = undefined;
      this.#dispatch();
    }, Math.ceil(remainingMs));
    return false;
  }

  #finish(key: string, { retry, afterSeconds = Infinity }: Next): void {
    this.#active.delete(key);
    this.#releaseWorker(key);
    if (this.#state === "stopped") return;
    const failures = this.#failures.get(key) ?? 0;
    if (retry) this.#failures.set(key, failures + 1);
    else this.#failures.delete(key);
    const backoff = retry ? Math.min(0.005 * 2 ** failures, 1000) : Infinity;
    const seconds = Math.min(backoff, afterSeconds);
    const again = this.#again.get(key);
    if (again) {
      this.#again.delete(key);
      this.#enqueue(key, again);
    } else if (seconds < Infinity) {
      const wake = (): void => this.add(key, retry ? "retry" : "timer", "background");
      this.#timers.set(key, setTimeout(wake, Math.min(seconds, maxTimerSeconds) * 1000));
    }
    this.#dispatch();
  }
}

/** Cluster-scoped objects count as one namespace. */
function namespaceOf(key: string): string {
  return parseKey(key).namespace ?? "";
}
