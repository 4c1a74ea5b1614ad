import type { Client } from "../../client/api.js";
import { Echoes } from "../../client/echoes.js";
import type { Kind, KindInfo } from "../../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../../kinds/object.js";
import { fieldManager, labels } from "../../resource/stored-format.js";
import type { Logger } from "../../telemetry/log.js";
import type { Share } from "../share.js";
import { Cache, type ExpectedAnswer, type Scope } from "./cache.js";
import { ShareMembers } from "./share-members.js";
import { isHeld, trimmer, trimToLabels } from "./trim.js";

export interface CachesOptions {
  client: Client;
  log: Logger;
  operator: string;
  namespaces: readonly string[] | undefined;
  /** Kinds that some controller needs in whole. One watch then serves every use of them, but for a share's own. */
  whole: readonly KindInfo[];
  share?: Share | undefined;
}

/** A cache that runs until it is closed. */
export interface OpenCache {
  cache: Cache;
  close(this: void): void;
}

export interface Use {
  /** The user can do without the kind, so its watch has no bearing on the operator's probes. */
  optional?: boolean | undefined;
  /** The parents for whose passes it is needed. */
  parents?: Cache;
}

/** A watch by name costs a socket, and one of a whole kind costs memory for every object of it. */
const maxWatchesByName = 4;

/** A write by this process, as far as its result is known. */
export interface OwnWrite {
  kind: KindInfo;
  key: ObjectKey;
  /** Whether an object came back. If not, it is gone, or the write failed and may yet have happened. */
  answered: boolean;
  /** Whether the server has said that it is gone. */
  gone?: boolean;
}

/**
 * The caches of one cluster. Controllers that ask for the same one share it. The result of a request that is made
 * through `read` or `write` goes into every shared cache of its kind, so none of them lags this process's own writes.
 */
export class Caches {
  /** Trims an object that no cache holds, as a cache would. */
  readonly trim: <O extends KubeObject>(object: O) => O;
  /** Set in a share. */
  readonly members: ShareMembers | undefined;
  /** For the writes whose results nobody changes. */
  readonly echoes = new Echoes();
  readonly #options: CachesOptions;
  readonly #shared = new Map<string, Cache>();
  /** How many hold each shared cache open. One that lives as long as the operator has no end of them. */
  readonly #users = new Map<Cache, number>();
  readonly #temporary = new Set<Cache>();
  readonly #followed = new Map<string, OpenCache & { users: number }>();
  readonly #writeListeners = new Set<(write: OwnWrite) => void>();
  #stopped = false;

  constructor(options: CachesOptions) {
    this.#options = options;
    this.trim = trimmer(fieldManager(options.operator, ""));
    this.members = options.share && new ShareMembers(() => this.all);
  }

  /** The caches that controllers share. */
  get all(): Cache[] {
    return [...this.#shared.values()];
  }

  /** Those of them that some controller cannot do without. */
  get required(): Cache[] {
    return this.all.filter((cache) => !cache.isOptional);
  }

  /** The caches that `open` has made, and that are not closed. */
  get temporary(): Cache[] {
    return [...this.#temporary].filter((cache) => !cache.stopped);
  }

  /** Every object of a kind. */
  whole<O extends KubeObject>(kind: Kind<O>): Cache<O> {
    return this.#share(kind, {}) as unknown as Cache<O>;
  }

  /** The objects of a kind that a declarative controller reconciles: those in the share, if there is one. */
  parents<O extends KubeObject>(kind: Kind<O>): Cache<O> {
    const cache = this.#share(kind, { share: this.#options.share });
    this.members?.follow(cache);
    return cache as unknown as Cache<O>;
  }

  /** At least the objects that carry the operator's label and, in a share, the UID of one of its parents. */
  labelled(kind: Kind, use?: Use): Cache {
    return this.#share(kind, this.#labelledScope, use);
  }

  /** The same for a kind that only a plan has named, until the last of its users has closed it. */
  openLabelled(kind: Kind): OpenCache {
    const cache = this.#share(kind, this.#labelledScope, { optional: true }, 1);
    const close = (): void => {
      const users = (this.#users.get(cache) ?? 0) - 1;
      this.#users.set(cache, users);
      if (users > 0) return;
      this.#users.delete(cache);
      for (const [key, each] of this.#shared) if (each === cache) this.#shared.delete(key);
      this.#temporary.add(cache);
      void cache.stop().then(() => this.#temporary.delete(cache));
    };
    return { cache, close };
  }

  get #labelledScope(): Scope {
    return { labels: { [labels.operator]: this.#options.operator } };
  }

  /** The name, version and labels of every object, and in whole at least those in which the operator holds fields. */
  held(kind: Kind, use?: Use): Cache {
    return this.#share(kind, { heldOnly: true }, use);
  }

  /** At least the name, version and labels of every object. */
  metadata(kind: Kind, use?: Use): Cache {
    return this.#share(kind, { metadataOnly: true }, use);
  }

  /** Watches the metadata of what the shared caches leave out, until `close`. */
  open(kind: Kind, namespace: string | undefined, name?: string): OpenCache {
    return this.#openTemporary(kind, { namespaces: namespace ? [namespace] : undefined, name });
  }

  /**
   * Watches the metadata of one object, until `close`. The first few of a kind get a watch each. The rest share one
   * for all of the operator's namespaces, or one for each other namespace.
   */
  follow(kind: Kind, { namespace, name }: ObjectKey): OpenCache {
    const { namespaces } = this.#options;
    const isCovered = !namespace || !namespaces || namespaces.includes(namespace);
    const byName = `${kind.apiVersion} ${kind.kind} by name`;
    const named = [...this.#followed.keys()].filter((key) => key.startsWith(byName));
    const own = `${byName} ${namespace}/${name}`;
    const isOwn = named.length < maxWatchesByName || named.includes(own);
    const key = isOwn ? own : `${kind.apiVersion} ${kind.kind} in ${isCovered ? "all" : `namespace ${namespace}`}`;
    const scope = {
      namespaces: isOwn || !isCovered ? (namespace === undefined ? undefined : [namespace]) : namespaces,
      name: isOwn ? name : undefined,
    };
    const followed = this.#followed.get(key) ?? { users: 0, ...this.#openTemporary(kind, scope) };
    this.#followed.set(key, followed);
    followed.users++;
    const close = (): void => {
      if (--followed.users > 0) return;
      this.#followed.delete(key);
      followed.close();
    };
    return { cache: followed.cache, close };
  }

  /** Makes a request about one object. `undefined` means that it is gone. */
  read<R extends KubeObject | undefined>(
    kind: KindInfo,
    key: ObjectKey,
    origin: unknown,
    request: () => Promise<R>,
  ): Promise<R> {
    return this.#through(kind, key, origin, request, false);
  }

  /** As `read`, for a request that changes the object. */
  write<R extends KubeObject | undefined>(
    kind: KindInfo,
    key: ObjectKey,
    origin: unknown,
    request: () => Promise<R>,
  ): Promise<R> {
    return this.#through(kind, key, origin, request, true);
  }

  /** For those who remember answers that no cache holds. */
  onWrite(listener: (write: OwnWrite) => void): void {
    this.#writeListeners.add(listener);
  }

  announce(write: OwnWrite): void {
    for (const listener of this.#writeListeners) listener(write);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.all, ...this.#temporary].map((cache) => cache.stop()));
  }

  async #through<R extends KubeObject | undefined>(
    kind: KindInfo,
    key: ObjectKey,
    origin: unknown,
    request: () => Promise<R>,
    isWrite: boolean,
  ): Promise<R> {
    const expected: ExpectedAnswer<KubeObject>[] = [];
    for (const cache of this.#shared.values()) {
      if (cache.kind.kind === kind.kind && cache.kind.apiVersion === kind.apiVersion) {
        expected.push(cache.expect(key, origin));
      }
    }
    const write: OwnWrite = { kind, key, answered: false, gone: false };
    try {
      const result = await request();
      write[result ? "answered" : "gone"] = true;
      if (result) this.trim(result);
      for (const each of expected) each.take(result);
      return result;
    } finally {
      try {
        if (isWrite) this.announce(write);
      } finally {
        endAll(expected);
      }
    }
  }

  #openTemporary(kind: Kind, scope: Scope): OpenCache {
    const cache = this.#create(kind, { ...scope, metadataOnly: true });
    this.#temporary.add(cache);
    return { cache, close: () => void cache.stop().then(() => this.#temporary.delete(cache)) };
  }

  #share(kind: Kind, narrower: Scope, { optional, parents }: Use = {}, users = Infinity): Cache {
    const { whole, namespaces } = this.#options;
    const isWhole = whole.some((other) => other.apiVersion === kind.apiVersion && other.kind === kind.kind);
    // A share's parents and children come and go by a move, which a cache of the whole kind must not show.
    const isOfShare = narrower.share ?? (this.members && narrower.labels);
    const scope = isWhole && !isOfShare ? {} : narrower;
    const key = JSON.stringify([kind.apiVersion, kind.kind, scope]);
    const cache =
      this.#shared.get(key) ??
      this.#create(kind, { ...scope, namespaces, filter: scope.labels && this.members?.newFilter() });
    this.#shared.set(key, cache);
    this.#users.set(cache, (this.#users.get(cache) ?? 0) + users);
    if (!optional) cache.isOptional = false;
    if (parents?.isOfShare) cache.waitsFor.add(parents);
    return cache;
  }

  #create(kind: Kind, scope: Scope): Cache {
    const { client, log } = this.#options;
    const trimUnlessHeld = (object: KubeObject): KubeObject =>
      isHeld(this.trim(object)) ? object : trimToLabels(object);
    const trim = scope.metadataOnly ? trimToLabels : scope.heldOnly ? trimUnlessHeld : this.trim;
    const cache = new Cache(client, kind, scope, trim, this.echoes, log);
    // A pass may outlast its operator, and nothing would ever close what it opens then.
    if (this.#stopped) void cache.stop();
    return cache;
  }
}

/** Also if a listener throws, since a cache holds back the changes of an object until then. */
function endAll(expected: readonly ExpectedAnswer<KubeObject>[], from = 0): void {
  if (from === expected.length) return;
  try {
    expected[from]?.end();
  } finally {
    endAll(expected, from + 1);
  }
}
