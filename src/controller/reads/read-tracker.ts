import { hasCode } from "../../client/errors.js";
import type { Cache, Change } from "../../cluster/cache/cache.js";
import type { OwnWrite } from "../../cluster/cache/caches.js";
import { dropLastApplied } from "../../cluster/cache/trim.js";
import { Dependencies, type DependencyTransaction } from "../../cluster/dependencies.js";
import { copyOfJson } from "../../kinds/copy.js";
import { describeObject, formatKey, identityOf } from "../../kinds/key.js";
import { type Kind, groupKind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { formatSelector, matcherOf, type Selector } from "../../resource/selector.js";
import { isSecret, type Redactor } from "../../telemetry/redactor.js";
import type { Loop } from "../loop.js";
import type { Runtime } from "../runtime.js";
import { OutsideWatches } from "./outside-watches.js";
import { KindAbsent, optionsOfRead, type Read, type ReadSource } from "./reader.js";

/** Up to this many members of a list are fetched by name. For more, one list costs the server less. */
const mostFetchedByName = 50;
/** By now a watch has delivered a change, or is known to be broken. */
const longestLagMs = 45_000;

/** A question that parents have asked, with its answer for as long as no watch contradicts it. */
interface Question {
  cache: Cache;
  answer?: { objects: Promise<KubeObject[]>; askedAt: number } | undefined;
  close(): void;
}

interface Query {
  kind: Kind;
  namespace: string | undefined;
  name?: string;
  selector?: Selector;
}

/** The pass that asks. */
interface Asker {
  transaction: DependencyTransaction<Question>;
  /** What this process knew before then may be older than what the parent's children were made from. */
  arrivedAt: number;
}

export interface TrackedPass {
  /** With `live`, every read asks the server, and is still tracked. With `listsNewSelectors`, so does a list that nobody has asked for before. */
  source(live: boolean, listsNewSelectors?: boolean): ReadSource;
  end(): void;
}

/**
 * Answers the reads of one controller's parents, and wakes a parent when an answer changes. Watches carry metadata
 * alone, which says what matches a selector and when to ask again, so the only bodies in memory are those that some parent has read. No answer
 * outlives a write by this process, and each reader gets a copy of its own.
 */
export class ReadTracker {
  readonly caches: Cache[];
  readonly #runtime: Runtime;
  readonly #loop: Loop;
  readonly #questions = new Dependencies<Question>();
  /** The selectors of list questions by name, for each kind and namespace. */
  readonly #selectors = new Map<string, Map<string, ReturnType<typeof matcherOf>>>();
  readonly #outside: OutsideWatches;
  /** By group and kind, until when the caches may lack an object that this process has written. */
  readonly #lagsUntil = new Map<string, number>();

  constructor(runtime: Runtime, reads: readonly Read[], loop: Loop) {
    this.#runtime = runtime;
    this.#loop = loop;
    this.#outside = new OutsideWatches(runtime.cluster.caches, (cache) => this.#listen(cache));
    const options = reads.map(optionsOfRead);
    this.caches = [
      ...new Set(
        options.map(({ kind, optional }) => runtime.cluster.caches.metadata(kind, { optional, parents: loop.parents })),
      ),
    ];
    for (const cache of this.caches) this.#listen(cache);
    if (reads.length > 0) runtime.cluster.caches.onWrite((write) => this.#written(write));
  }

  get size(): number {
    return this.#questions.size + this.#selectors.size;
  }

  /** `arrivedAt` is for a parent that has come from another share. */
  begin(parent: string, redactor: Redactor, arrivedAt = -Infinity): TrackedPass {
    const transaction = this.#questions.begin(parent);
    const asker = { transaction, arrivedAt };
    const ask = async (query: Query, live: boolean): Promise<KubeObject[]> => {
      if (query.name) redactor.spare([describeObject(query.kind, { namespace: query.namespace, name: query.name })]);
      const objects = await this.#ask(asker, query, live);
      if (isSecret(query.kind)) for (const object of objects) redactor.add(object);
      return copyOfJson(objects);
    };
    return {
      source: (live, listsNewSelectors) => ({
        find: async (kind, { namespace, name }) => (await ask({ kind, namespace, name }, live))[0],
        list: (kind, namespace, selector) => {
          const query = { kind, namespace, selector };
          return ask(query, live || Boolean(listsNewSelectors && !this.#questions.get(idOf(query))));
        },
      }),
      end: () => transaction.end(),
    };
  }

  forget(parent: string): void {
    this.#questions.drop(parent);
  }

  async #ask(asker: Asker, query: Query, live: boolean): Promise<KubeObject[]> {
    const { kind, namespace, name } = query;
    const id = idOf(query);
    // The interest and its watch come before the request, so that no change can fall between them.
    const question = asker.transaction.hold(id, () => this.#open(id, query));
    await question.cache.settled;
    const notSyncedReason = question.cache.notSyncedReason(namespace);
    if (notSyncedReason) throw new (question.cache.kindIsAbsent ? KindAbsent : Error)(notSyncedReason);
    const lagsUntil = Math.max(this.#lagsUntil.get(groupKind(kind)) ?? 0, asker.arrivedAt + longestLagMs);
    const members =
      name || live || question.answer || performance.now() < lagsUntil ? undefined : membersOf(question.cache, query);
    // RBAC that was written by hand may allow a list and no get.
    const byName = members && (await this.#askByName(asker, query, members).catch(unlessForbidden));
    if (byName) return byName;
    if (live || !question.answer || question.answer.askedAt < asker.arrivedAt) {
      question.answer = { askedAt: performance.now(), objects: this.#fetch(query) };
    }
    const { answer } = question;
    try {
      return await answer.objects;
    } catch (error) {
      if (question.answer === answer) question.answer = undefined;
      throw error;
    }
  }

  /** A list with a selector makes the server read the whole namespace, whatever matches. */
  async #askByName(
    asker: Asker,
    { kind, selector = {} }: Query,
    members: readonly KubeObject[],
  ): Promise<KubeObject[]> {
    const matches = matcherOf(selector);
    const answers = await Promise.all(
      members.map(({ metadata: { namespace, name } }) => this.#ask(asker, { kind, namespace, name }, false)),
    );
    // A body may be newer than the cache, whose watch will then wake the parent.
    return answers.flat().filter(({ metadata }) => matches(metadata.labels));
  }

  async #fetch({ kind, namespace, name, selector = {} }: Query): Promise<KubeObject[]> {
    const { client, caches } = this.#runtime.cluster;
    const objects = name
      ? [await client.find(kind, { namespace, name })].filter((object) => object !== undefined)
      : (await client.list(kind, { namespace, labelSelector: formatSelector(selector) })).items;
    for (const object of objects) dropLastApplied(caches.trim(object));
    return objects;
  }

  #open(id: string, { kind, namespace, name, selector }: Query): Question {
    const shared = this.#runtime.cluster.caches.metadata(kind, { optional: true });
    const own = shared.covers(namespace) ? undefined : this.#outside.use(kind, namespace, name);
    const place = placeOf(kind, namespace);
    if (selector) this.#selectors.set(place, (this.#selectors.get(place) ?? new Map()).set(id, matcherOf(selector)));
    return {
      cache: own?.cache ?? shared,
      close: () => {
        own?.release();
        const selectors = this.#selectors.get(place);
        if (selectors?.delete(id) && selectors.size === 0) this.#selectors.delete(place);
      },
    };
  }

  #listen(cache: Cache): void {
    cache.subscribe({
      changed: (change) => this.#changed(cache.kind, change),
      // An object that came and went during a gap in the watch is in no list, though an answer may hold it.
      reset: () => {
        for (const id of this.#questions.names()) {
          if (this.#questions.get(id)?.topic.cache === cache) this.#outdate(id, `${cache.kind.kind} listed`);
        }
      },
    });
  }

  #changed(kind: Kind, { object, before, after, origin }: Change<KubeObject>): void {
    const { metadata } = object;
    const ids = [`${identityOf(kind, metadata)} ${kind.apiVersion}`];
    for (const namespace of new Set([metadata.namespace, undefined])) {
      for (const [id, matches] of this.#selectors.get(placeOf(kind, namespace)) ?? []) {
        if ([before, after].some((each) => each && matches(each.metadata.labels))) ids.push(id);
      }
    }
    // A parent that lists its own kind is not woken by its own status. A child that it reads does wake it.
    const key = formatKey(metadata);
    const writer = kind === this.#loop.parents.kind && origin === this.#loop.originOf(key) ? key : undefined;
    for (const id of ids) this.#outdate(id, `input ${describeObject(kind, metadata)}`, writer);
  }

  /** A cache that takes the result of a write reports the change itself. This is for the writes that none can take. */
  #written({ kind: written, key, answered, gone }: OwnWrite): void {
    for (const cache of this.caches) {
      const { kind } = cache;
      if (groupKind(kind) !== groupKind(written)) continue;
      if (answered && kind.apiVersion === written.apiVersion && cache.covers(key.namespace)) continue;
      if (!gone) this.#lagsUntil.set(groupKind(kind), performance.now() + longestLagMs);
      const lists = [key.namespace, undefined].flatMap((each) => [
        ...(this.#selectors.get(placeOf(kind, each))?.keys() ?? []),
      ]);
      for (const id of [`${identityOf(kind, key)} ${kind.apiVersion}`, ...lists]) {
        const question = this.#questions.get(id)?.topic;
        if (question) question.answer = undefined;
      }
    }
  }

  #outdate(id: string, trigger: string, except?: string): void {
    const entry = this.#questions.get(id);
    if (!entry) return;
    entry.topic.answer = undefined;
    for (const parent of entry.parents) if (parent !== except) this.#loop.wake(parent, trigger);
  }
}

/** What a list would hold, in its order, if the cache can tell and the members are few. */
function membersOf(cache: Cache, { namespace, selector = {} }: Query): KubeObject[] | undefined {
  if (cache.failure) return undefined;
  const members = cache.matching(selector).filter(({ metadata }) => !namespace || metadata.namespace === namespace);
  // Without versions, every body is fetched again after each poll.
  if (members.length > mostFetchedByName || members.some(({ metadata }) => !metadata.resourceVersion)) return undefined;
  return members.sort((a, b) => (formatKey(a.metadata) < formatKey(b.metadata) ? -1 : 1));
}

function idOf({ kind, namespace, name, selector = {} }: Query): string {
  return name
    ? `${identityOf(kind, { namespace, name })} ${kind.apiVersion}`
    : `${placeOf(kind, namespace)}?${formatSelector(selector)}`;
}

function unlessForbidden(error: unknown): undefined {
  if (hasCode(error, 403)) return undefined;
  throw error;
}

function placeOf(kind: Kind, namespace: string | undefined): string {
  return `${groupKind(kind)}/${namespace ?? ""} ${kind.apiVersion}`;
}
