import { isDeepStrictEqual } from "node:util";
import type { Client } from "../src/client/api.js";
import { ConfigMap } from "../src/kinds/index.js";
import type { ObjectOf } from "../src/kinds/kind.js";
import type { Requests } from "./figures.js";
import { Bundle } from "./operator.js";

type Parent = ObjectOf<typeof Bundle>;

function isReady({ metadata: { generation }, spec, status }: Parent): boolean {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return (
    ready?.status === "True" &&
    ready.observedGeneration === generation &&
    status?.observedGeneration === generation &&
    (status?.readyChildren ?? 0) === spec.children
  );
}

/** Plays the cluster's user: it writes parents, learns from one watch when they are Ready, and checks the outcome. */
export class Driver {
  /** Its own requests, under the names that the API server counts them by. The lists of `verify` are not among them. */
  readonly requests: Requests = {};
  readonly #client: Client;
  readonly #namespace: string;
  readonly #specs = new Map<string, Parent["spec"]>();
  readonly #awaited = new Map<string, () => void>();
  #lastProgress = performance.now();

  constructor(client: Client, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  /** For how long some parent has been awaited while none became Ready. */
  get stalledSeconds(): number {
    return this.#awaited.size === 0 ? 0 : (performance.now() - this.#lastProgress) / 1000;
  }

  /** Resolves once the watch is open. `failed` rejects when it breaks, which it does when the client is closed. */
  async watch(): Promise<{ failed: Promise<never> }> {
    const namespace = this.#namespace;
    let { resourceVersion } = await this.#client.list(Bundle, { namespace });
    let opened = (): void => {};
    const open = new Promise<void>((resolve) => (opened = resolve));
    const onOpen = (): void => {
      this.#count("watch");
      opened();
    };
    const follow = async (): Promise<never> => {
      for (;;) {
        for await (const event of this.#client.watch(Bundle, { namespace, resourceVersion, onOpen })) {
          resourceVersion = event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
          if (event.type === "MODIFIED") this.#observe(event.object);
        }
      }
    };
    const failed = follow();
    await Promise.race([open, failed]);
    return { failed };
  }

  /** Resolves once the parent is stored. `ready` resolves once it has been seen Ready. */
  async create(name: string, children: number): Promise<{ ready: Promise<void> }> {
    const spec = { children, revision: 0 };
    const ready = this.#expect(name, spec);
    // An apply, since the API server delays each POST by 2 s while a CRD is new.
    await this.#client.apply(Bundle, { metadata: { namespace: this.#namespace, name }, spec });
    this.#count("apply");
    return { ready };
  }

  /** As `create`, for an edit that changes the parent's first child. */
  async edit(name: string): Promise<{ ready: Promise<void> }> {
    const spec = this.#specs.get(name);
    if (!spec) throw new Error(`${name} was never created.`);
    const revision = spec.revision + 1;
    const ready = this.#expect(name, { ...spec, revision });
    await this.#client.patch(Bundle, { namespace: this.#namespace, name }, { spec: { revision } });
    this.#count("patch");
    return { ready };
  }

  async delete(name: string): Promise<void> {
    await this.#client.delete(Bundle, { namespace: this.#namespace, name });
    this.#count("delete");
    this.#specs.delete(name);
  }

  /** Throws unless the server holds exactly the parents that were written, Ready, and exactly their children. */
  async verify(): Promise<void> {
    const namespace = this.#namespace;
    const missing = new Map<string, { owner: string; data: object }>();
    const { items: parents } = await this.#client.list(Bundle, { namespace });
    if (parents.length !== this.#specs.size) throw new Error(`Found ${parents.length} of ${this.#specs.size} parents.`);
    for (const parent of parents) {
      const { metadata, spec, status } = parent;
      if (!isDeepStrictEqual(spec, this.#specs.get(metadata.name)) || !isReady(parent)) {
        throw new Error(`Bundle ${metadata.name} is not Ready for its spec: ${JSON.stringify({ spec, status })}`);
      }
      for (let index = 0; index < spec.children; index++) {
        const data = { index: String(index), revision: String(index === 0 ? spec.revision : 0) };
        missing.set(`${metadata.name}-${index}`, { owner: metadata.uid, data });
      }
    }
    for await (const { items } of this.#client.pages(ConfigMap, { namespace })) {
      for (const { metadata, data } of items) {
        const found = { owner: metadata.ownerReferences?.find(({ controller }) => controller)?.uid, data };
        const wanted = missing.get(metadata.name);
        if (!isDeepStrictEqual(found, wanted)) {
          const should = wanted ? `be ${JSON.stringify(wanted)}` : "not exist";
          throw new Error(`ConfigMap ${metadata.name} is ${JSON.stringify(found)}, but should ${should}.`);
        }
        missing.delete(metadata.name);
      }
    }
    const [first] = missing.keys();
    if (first) throw new Error(`ConfigMap ${first} is missing (${missing.size} in all).`);
  }

  #expect(name: string, spec: Parent["spec"]): Promise<void> {
    this.#specs.set(name, spec);
    if (this.#awaited.size === 0) this.#lastProgress = performance.now();
    return new Promise((resolve) => this.#awaited.set(name, resolve));
  }

  #observe(parent: Parent): void {
    const { name } = parent.metadata;
    if (parent.spec.revision !== this.#specs.get(name)?.revision || !isReady(parent)) return;
    this.#awaited.get(name)?.();
    if (this.#awaited.delete(name)) this.#lastProgress = performance.now();
  }

  #count(verb: string): void {
    const key = `${verb} bundles`;
    this.requests[key] = (this.requests[key] ?? 0) + 1;
  }
}
