import { setMaxListeners } from "node:events";
import type { Client } from "../../client/api.js";
import { type Echoes, echoesOption } from "../../client/echoes.js";
import { formatKey } from "../../kinds/key.js";
import type { Kind } from "../../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../../kinds/object.js";
import { formatSelector, nameSelector, type Selector } from "../../resource/selector.js";
import { labels as labelNames } from "../../resource/stored-format.js";
import type { Logger } from "../../telemetry/log.js";
import { servedKind } from "../absence.js";
import type { Share } from "../share.js";
import { type ChildFilter, parentUidOf } from "./child-filter.js";
import { type FedCache, type Feed, sinkOf } from "./feed.js";
import { Partition } from "./partition.js";
import { reflect } from "./reflector.js";
import { Sentinel } from "./sentinel.js";
import { Store } from "./store.js";
import { WatchHealth } from "./watch-health.js";

/** Which objects of a kind a cache holds. */
export interface Scope {
  /** Default: all. */
  namespaces?: readonly string[] | undefined;
  labels?: Record<string, string> | undefined;
  name?: string | undefined;
  metadataOnly?: boolean;
  /** Keep no more than the metadata of an object in which the operator holds no field. */
  heldOnly?: boolean;
  /** Only the parents in this share, in place of `labels`. */
  share?: Share | undefined;
  /** Of what the watch brings, keep only the children of a share's parents. */
  filter?: ChildFilter | undefined;
}

export interface Change<O> {
  /** The object after the change or, if it left the cache, before. */
  object: O;
  before: O | undefined;
  after: O | undefined;
  /** What the writer passed to `expect`, if the change is the result of that request. */
  origin: unknown;
  /** Whether it comes from the first list. */
  initial: boolean;
}

export interface Listener<O> {
  changed(change: Change<O>): void;
  /** The cache has listed, or was refused, or no longer is: what was concluded from it may be wrong. */
  reset?(): void;
}

/** A request about one object, as a cache follows it. */
export interface ExpectedAnswer<O> {
  /** Holds the result at once. `undefined` means that the object is gone. */
  take(result: O | undefined): void;
  /** Must be called once, whether or not there was a result. */
  end(): void;
}

/** A live copy of the objects in a scope, which reads its own writes. Its objects are shared: never change them. */
export class Cache<O extends KubeObject = KubeObject> {
  readonly kind: Kind<O>;
  /** Whether all its users can do without the kind. That it is absent is then no trouble. */
  isOptional = true;
  /** A share's parents. A list that began before they had settled could lack what another share has done for one. */
  readonly waitsFor = new Set<{ settled: Promise<void> }>();
  #settled: Promise<void>;
  #absenceCheck: { at: number; done: Promise<void> } | undefined;
  readonly #client: Client;
  readonly #scope: Scope;
  readonly #trim: (object: O) => O;
  /** The answers to this process's writes, which the watch need not parse again. */
  readonly #echoes: Echoes;
  readonly #store = new Store<O>();
  readonly #feeds = new Map<string | undefined, Feed<O>>();
  readonly #sentinel: Sentinel;
  readonly #listeners = new Set<Listener<O>>();
  /** Changes held back while a write to their key is in flight, since only its response tells whose they are. */
  readonly #held = new Map<string, Change<O>[]>();
  /** Each runs one feed until its signal aborts. */
  readonly #reflectors: ((signal: AbortSignal) => Promise<void>)[] = [];
  #run: { abort: AbortController; ended: Promise<unknown>; listed: Set<WatchHealth>; settle(): void } | undefined;

  constructor(client: Client, kind: Kind<O>, scope: Scope, trim: (object: O) => O, echoes: Echoes, log: Logger) {
    this.kind = kind;
    this.#client = client;
    this.#trim = trim;
    this.#echoes = echoes;
    this.#scope = scope;
    const namespaces = (kind.namespaced && scope.namespaces) || [undefined];
    this.#sentinel = new Sentinel(namespaces.length);
    for (const namespace of namespaces) this.#feed(client, namespace, log);
    this.#settled = this.#start();
  }

  /** Resolves once every watch has listed or has been refused, since the start or the last `relist`, or the cache is stopped. */
  get settled(): Promise<void> {
    return this.#settled;
  }

  get filter(): ChildFilter | undefined {
    return this.#scope.filter;
  }

  get isOfShare(): boolean {
    return this.#scope.share !== undefined;
  }

  get synced(): boolean {
    return [...this.#feeds.values()].every(({ health }) => health.synced);
  }

  get stopped(): boolean {
    return !this.#run;
  }

  /** Whether discovery has shown that the server serves the kind in no version. It then has no objects. */
  get kindIsAbsent(): boolean {
    return [...this.#feeds.values()].every(({ health }) => health.kindIsAbsent);
  }

  /** Whether it has yet to list, and fails for another reason than a missing permission or CRD. */
  get isStuck(): boolean {
    return [...this.#feeds.values()].some(({ health }) => !health.synced && health.failure && !health.denied);
  }

  /** Why a watch is broken now, if one is. */
  get failure(): string | undefined {
    return [...this.#feeds.values()].find(({ health }) => health.failure)?.health.failure;
  }

  /** Whether a retry has failed too. */
  get keepsFailing(): boolean {
    return [...this.#feeds.values()].some(({ health }) => health.failuresInARow > 1);
  }

  /** Why nothing may be concluded from this cache about a namespace. */
  notSyncedReason(namespace: string | undefined): string | undefined {
    const feed = this.#feedOf(namespace);
    for (const { health } of feed ? [feed] : this.#feeds.values()) {
      if (health.refusal || !health.synced) return health.refusal ?? `${this.kind.kind} has not been listed yet`;
    }
    return undefined;
  }

  /** Why nothing may be concluded from it about the children of a parent. */
  unknownChildrenReason({ metadata }: KubeObject): string | undefined {
    return this.notSyncedReason(metadata.namespace) ?? this.filter?.incompleteReason(metadata.uid);
  }

  covers(namespace: string | undefined): boolean {
    return this.#feedOf(namespace) !== undefined;
  }

  /** Whether the watch has delivered everything up to this version of an object. */
  hasReached({ metadata }: KubeObject): boolean {
    return this.#feedOf(metadata.namespace)?.partition.hasReached(metadata.resourceVersion) ?? false;
  }

  /** Whether the watch reports this object as it is now. */
  selects(object: KubeObject): boolean {
    const { metadata } = object;
    const { labels, name = metadata.name, share, filter } = this.#scope;
    if ((share && !share.has(object)) || (filter && !filter.keeps(object))) return false;
    for (const label in labels) if (metadata.labels?.[label] !== labels[label]) return false;
    return name === metadata.name && this.covers(metadata.namespace);
  }

  get(key: ObjectKey): O | undefined {
    return this.#store.get(formatKey(key));
  }

  values(): Iterable<O> {
    return this.#store.values();
  }

  ownedBy(uid: string): Iterable<O> {
    return this.#store.ownedBy(uid);
  }

  /** The objects that a label selector matches, in no order. */
  matching(selector: Selector): O[] {
    return this.#store.matching(selector);
  }

  /** Returns a function that ends the subscription. */
  subscribe(listener: Listener<O>): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /**
   * Begins a request about one object. Listeners hear of the resulting change once, with `origin`, whether the response
   * or the watch brings it first.
   */
  expect(key: ObjectKey, origin: unknown): ExpectedAnswer<O> {
    const text = formatKey(key);
    const before = this.#store.get(text);
    const held: Change<O>[] = [];
    // Of two requests at once the second does without, and may wake its own writer needlessly.
    const holds = !this.#held.has(text);
    if (holds) this.#held.set(text, held);
    const take = (result: O | undefined): void => {
      const partition = this.#feedOf(key.namespace)?.partition;
      if (result) partition?.responded(result, this.selects(result), origin);
      else if (before) partition?.vanished(before, origin);
      for (const change of held) {
        const same = result
          ? change.after?.metadata.resourceVersion === result.metadata.resourceVersion
          : !change.after && change.object.metadata.uid === before?.metadata.uid;
        if (same) change.origin = origin;
      }
    };
    const end = (): void => {
      if (holds) this.#held.delete(text);
      for (const change of held) this.#notify(change);
    };
    return { take, end };
  }

  /**
   * Lists the children of a parent that has come into the share, unless the cache is known to hold them all. Without
   * `namespaces`, it looks in all of its own. A failure shows in `unknownChildrenReason`.
   */
  async backfill(uid: string, namespaces: readonly string[] | undefined, origin: unknown): Promise<void> {
    const { filter, labels } = this.#scope;
    const labelSelector = formatSelector({ ...labels, [labelNames.parentUid]: uid });
    await filter?.complete(uid, async () => {
      // A list stands in for the watch up to its version, so each watch gets one.
      const oneListWillDo = this.#feeds.has(undefined) && namespaces?.length !== 1;
      for (const namespace of (this.kind.namespaced && !oneListWillDo && namespaces) || this.#feeds.keys()) {
        const feed = this.#feedOf(namespace);
        if (!feed || feed.health.kindIsAbsent) continue;
        const inScope = (child: O): boolean =>
          parentUidOf(child) === uid && (!namespace || child.metadata.namespace === namespace) && filter.keeps(child);
        const list = () => this.#client.list(this.kind, { namespace, labelSelector });
        await feed.partition.backfill(uid, list, inScope, origin);
      }
    });
  }

  /** Drops the children of a parent that has left the share: those that it owns, and those under the `recorded` keys. */
  evictChildren(uid: string, recorded: readonly ObjectKey[]): void {
    const { filter } = this;
    if (!filter) return;
    filter.left(uid);
    for (const child of [...this.ownedBy(uid), ...recorded.flatMap((key) => this.get(key) ?? [])]) {
      if (!filter.admits(child)) this.#feedOf(child.metadata.namespace)?.partition.evict(formatKey(child.metadata));
    }
  }

  async stop(): Promise<void> {
    const run = this.#run;
    this.#run = undefined;
    run?.abort.abort();
    run?.settle();
    await run?.ended;
  }

  /** Drops the watches, however late or silent, and lists again. */
  relist(): void {
    if (this.#run) this.#settled = this.#start();
  }

  /** If the kind counts as absent, makes sure that it has been so at some time after `since`, or else lists it. */
  async confirmAbsence(since: number): Promise<void> {
    if (this.kindIsAbsent && (this.#absenceCheck?.at ?? -Infinity) < since) {
      this.#absenceCheck = { at: performance.now(), done: this.#relistIfServed() };
    }
    await this.#absenceCheck?.done.catch((error: unknown) => {
      this.#absenceCheck = undefined;
      throw error;
    });
  }

  async #relistIfServed(): Promise<void> {
    if (!(await servedKind(this.#client, this.kind)) || !this.kindIsAbsent) return;
    for (const { health } of this.#feeds.values()) health.kindAppeared();
    this.relist();
    await this.#settled;
  }

  #start(): Promise<void> {
    const previous = this.#run;
    const abort = new AbortController();
    setMaxListeners(0, abort.signal);
    previous?.abort.abort();
    const ended = Promise.resolve(previous?.ended).then(async () => {
      for (const parents of this.waitsFor) await parents.settled;
      await Promise.all(this.#reflectors.map((run) => run(abort.signal)));
    });
    return new Promise((resolve) => {
      const settle = (): void => {
        previous?.settle();
        resolve();
      };
      this.#run = { abort, ended, listed: new Set(), settle };
    });
  }

  #feedOf(namespace: string | undefined): Feed<O> | undefined {
    return this.#feeds.get(undefined) ?? this.#feeds.get(namespace);
  }

  #feed(client: Client, namespace: string | undefined, log: Logger): void {
    const { labels, name, metadataOnly, share, filter } = this.#scope;
    const health = new WatchHealth(this.kind, log);
    const partition = new Partition(this.#store, namespace, (key, after, origin) => {
      const before = this.#store.get(key);
      const object = after ?? before;
      if (!object) return;
      // Only now, since most events repeat a response and are never stored.
      this.#store.set(key, after && this.#trim(after));
      const change = { object, before, after, origin, initial: !health.synced };
      const held = this.#held.get(key);
      if (held) held.push(change);
      else this.#notify(change);
    });
    const feed = { partition, health };
    this.#feeds.set(namespace, feed);
    const scope = {
      namespace,
      labelSelector: share?.selector ?? (labels && formatSelector(labels)),
      fieldSelector: name && nameSelector(name),
      metadataOnly,
      [echoesOption]: this.#echoes,
    };
    const cache: FedCache = {
      client,
      kind: this.kind,
      filter,
      isOptional: () => this.isOptional,
      listed: () => this.#run?.listed.add(health),
      reset: () => {
        for (const listener of this.#listeners) listener.reset?.();
      },
      settleIfDone: () => this.#settleIfDone(),
    };
    this.#reflectors.push((signal) =>
      reflect(client, this.kind, { ...scope, signal }, sinkOf(feed, cache, signal), this.#sentinel),
    );
  }

  #settleIfDone(): void {
    const run = this.#run;
    if ([...this.#feeds.values()].every(({ health }) => run?.listed.has(health) || health.refusal)) run?.settle();
  }

  #notify(change: Change<O>): void {
    for (const listener of this.#listeners) listener.changed(change);
  }
}
