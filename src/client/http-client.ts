import type { Kind, KindInfo } from "../kinds/kind.js";
import type { Body, KubeObject, ObjectKey } from "../kinds/object.js";
import type {
  Client,
  ConnectOptions,
  DeleteOptions,
  Discovery,
  ListOptions,
  Page,
  ReadOptions,
  RequestOptions,
  WatchEvent,
  WatchOptions,
  WriteOptions,
} from "./api.js";
import { listPages, watchEvents } from "./collections.js";
import { discover } from "./discovery.js";
import { type EchoOptions, echoesOption } from "./echoes.js";
import { hasCode } from "./errors.js";
import { parseJson } from "./failures.js";
import { collectionPath, isPathSegment, objectPath, queryOf, type Request, type Subject } from "./request.js";
import { pathPrefix, type Target } from "./target.js";
import { Transport } from "./transport.js";

type ObjectSubject = Subject & { kind: KindInfo };

const json = "application/json";
const patchTypes = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  strategic: "application/strategic-merge-patch+json",
};

/** Turns each of the client's verbs into a request. `Client` documents them. */
export class HttpClient implements Client {
  readonly namespace: string;
  readonly server: string;
  readonly #userAgent: string;
  readonly #transport: Transport;

  constructor(target: Target, options: ConnectOptions = {}) {
    this.namespace = target.namespace;
    this.server = target.server.origin + pathPrefix(target);
    this.#userAgent = options.userAgent ?? "trueup";
    this.#transport = new Transport(target, this.#userAgent, options);
  }

  async get<O extends KubeObject>(kind: Kind<O>, key: ObjectKey, options: ReadOptions = {}): Promise<O> {
    const subject = this.#subject("get", kind, key, options);
    return this.#send({ subject, method: "GET", path: objectPath(subject), options });
  }

  async find<O extends KubeObject>(kind: Kind<O>, key: ObjectKey, options?: ReadOptions): Promise<O | undefined> {
    const possible = isPathSegment(key.name) && (!kind.namespaced || isPathSegment(key.namespace ?? this.namespace));
    return possible ? this.get(kind, key, options).catch(ignoreAbsence) : undefined;
  }

  async list<O extends KubeObject>(kind: Kind<O>, options?: ListOptions): Promise<Page<O>> {
    const all: Page<O> = { items: [], resourceVersion: "" };
    for await (const page of this.pages(kind, options)) {
      for (const item of page.items) all.items.push(item);
      all.resourceVersion = page.resourceVersion;
    }
    return all;
  }

  pages<O extends KubeObject>(kind: Kind<O>, options: ListOptions = {}): AsyncIterable<Page<O>> {
    return listPages(this.#transport, kind, options);
  }

  watch<O extends KubeObject>(kind: Kind<O>, options: WatchOptions): AsyncIterable<WatchEvent<O>> {
    return watchEvents(this.#transport, kind, options);
  }

  async apply<O extends KubeObject>(
    kind: Kind<O>,
    body: Body,
    options: WriteOptions & { force?: boolean } = {},
  ): Promise<O> {
    const subject = this.#subject("apply", kind, body.metadata, options);
    return this.#send({
      subject,
      method: "PATCH",
      path: objectPath(subject),
      query: this.#writeQuery(options, options.force ?? true),
      contentType: "application/apply-patch+yaml",
      body: escapeForYaml(serialize(kind, body)),
      options,
    });
  }

  async create<O extends KubeObject>(kind: Kind<O>, body: Body, options: WriteOptions = {}): Promise<O> {
    const subject = this.#subject("create", kind, body.metadata, options);
    const path = options.subresource === undefined ? collectionPath(subject) : objectPath(subject);
    const query = this.#writeQuery(options);
    return this.#send({
      subject,
      method: "POST",
      path,
      query,
      contentType: json,
      body: serialize(kind, body),
      options,
    });
  }

  async replace<O extends KubeObject>(kind: Kind<O>, body: Body, options: WriteOptions = {}): Promise<O> {
    const subject = this.#subject("replace", kind, body.metadata, options);
    const path = objectPath(subject);
    const query = this.#writeQuery(options);
    return this.#send({ subject, method: "PUT", path, query, contentType: json, body: serialize(kind, body), options });
  }

  async patch<O extends KubeObject>(
    kind: Kind<O>,
    key: ObjectKey,
    patch: object,
    options: WriteOptions & { type?: keyof typeof patchTypes } = {},
  ): Promise<O> {
    const subject = this.#subject("patch", kind, key, options);
    return this.#send({
      subject,
      method: "PATCH",
      path: objectPath(subject),
      query: this.#writeQuery(options),
      contentType: patchTypes[options.type ?? "merge"],
      body: JSON.stringify(patch),
      options,
    });
  }

  async delete<O extends KubeObject>(
    kind: Kind<O>,
    key: ObjectKey,
    options: DeleteOptions = {},
  ): Promise<O | undefined> {
    const { uid, resourceVersion, propagation = "Background", gracePeriodSeconds, dryRun } = options;
    const subject = this.#subject("delete", kind, key, {});
    const body = JSON.stringify({
      apiVersion: "v1",
      kind: "DeleteOptions",
      preconditions: { uid, resourceVersion },
      propagationPolicy: propagation,
      gracePeriodSeconds,
      dryRun: dryRun ? ["All"] : undefined,
    });
    const request: Request = { subject, method: "DELETE", path: objectPath(subject), contentType: json, body, options };
    const answer = await this.#send<O>(request).catch(ignoreAbsence);
    return answer && lingers(answer) ? answer : undefined;
  }

  discover(options: RequestOptions = {}): Promise<Discovery> {
    return discover(this.#transport, options);
  }

  async text(path: string, options: RequestOptions = {}): Promise<string> {
    if (!path.startsWith("/")) throw new TypeError(`get ${path}: the path must start with "/"`);
    return this.#transport.send({ subject: { verb: "get", name: path }, method: "GET", path, accept: "*/*", options });
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  #subject(verb: string, kind: KindInfo, key: ObjectKey, { subresource }: ReadOptions): ObjectSubject {
    const namespace = kind.namespaced ? (key.namespace ?? this.namespace) : undefined;
    return { verb, kind, namespace, name: key.name, subresource };
  }

  #writeQuery({ fieldManager = this.#userAgent, dryRun }: WriteOptions, force?: boolean): string {
    // The default costs the server a second parse, only to warn of unknown fields. An apply refuses unknown fields anyway.
    return queryOf({ fieldManager, force, dryRun: dryRun ? "All" : undefined, fieldValidation: "Ignore" });
  }

  #send<O>(request: Request & { options: EchoOptions }): Promise<O> {
    const { subject, options } = request;
    const answer = this.#transport.send(request);
    return options[echoesOption]?.parseAnswer(subject, answer) ?? answer.then((text) => parseJson(subject, text));
  }
}

/** A body may bring its own type, as those of subresources such as `binding` and `token` must. */
function serialize({ apiVersion, kind }: KindInfo, body: Body): string {
  return JSON.stringify({ apiVersion, kind, ...body });
}

/** The server reads an apply as YAML, which refuses or folds some characters that JSON leaves bare. */
function escapeForYaml(text: string): string {
  return text.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function ignoreAbsence(error: unknown): undefined {
  if (hasCode(error, 404) && error.reason === "NotFound") return undefined;
  throw error;
}

/** Some kinds answer a deletion with the object though it is gone, so look for something that holds it. */
function lingers(
  answer: KubeObject & { metadata: { deletionGracePeriodSeconds?: number }; spec?: { finalizers?: string[] } },
): boolean {
  if (!answer.metadata?.deletionTimestamp) return false;
  const { finalizers, deletionGracePeriodSeconds } = answer.metadata;
  return Boolean(
    finalizers?.length ||
    deletionGracePeriodSeconds ||
    (answer.kind === "Namespace" && answer.spec?.finalizers?.length),
  );
}
