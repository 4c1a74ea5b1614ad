import { isPathSegment } from "../../client/request.js";
import { describeObject, isNamespaceName } from "../../kinds/key.js";
import type { Kind, ObjectOf } from "../../kinds/kind.js";
import type { KubeObject, ObjectKey } from "../../kinds/object.js";
import { formatSelector, type Selector } from "../../resource/selector.js";
import { messageOf } from "../../telemetry/log.js";
import { terminal, waiting } from "../interruption.js";

export interface ReadOptions {
  kind: Kind;
  /** Allow reads outside the parent's namespace. */
  crossNamespace?: true;
  /** Its CRD may be absent. Reads then find nothing. */
  optional?: true;
}

/** A kind that may be read, in the parent's namespace unless its options say otherwise. */
export type Read = Kind | ReadOptions;
export type Reads = Record<string, Read>;

/** Reads that wake the parent when their answer changes. A bare name is in the parent's namespace. */
export interface Reader<O> {
  /** If the object is absent, the pass waits for it with the reason `DependencyNotReady`. */
  get(key: string | ObjectKey): Promise<O>;
  find(key: string | ObjectKey): Promise<O | undefined>;
  /** The objects with these labels, ordered by namespace and name. */
  list(selector?: Selector, where?: { namespace: string } | { allNamespaces: true }): Promise<O[]>;
}

export type Readers<R extends Reads> = {
  readonly [Name in keyof R]: Reader<ObjectOf<R[Name] extends { kind: infer K extends object } ? K : R[Name]>>;
};

/** Where readers get their answers. */
export interface ReadSource {
  find(kind: Kind, key: ObjectKey): Promise<KubeObject | undefined>;
  list(kind: Kind, namespace: string | undefined, selector: Selector): Promise<KubeObject[]>;
}

/** What a source throws once it knows that the server serves a kind in no version. */
export class KindAbsent extends Error {}

export function optionsOfRead(read: Read): ReadOptions {
  return typeof read.kind === "string" ? { kind: read as Kind } : (read as ReadOptions);
}

export function kindOfRead(read: Read): Kind {
  return optionsOfRead(read).kind;
}

/** The readers for one parent. They keep it within the namespaces that its controller declared. */
export function readersFor(reads: Reads, home: string | undefined, source: ReadSource): Readers<Reads> {
  return Object.fromEntries(Object.entries(reads).map(([name, read]) => [name, readerFor(name, read, home, source)]));
}

function readerFor(name: string, read: Read, home: string | undefined, source: ReadSource): Reader<KubeObject> {
  const { kind, crossNamespace, optional } = optionsOfRead(read);

  function unlessOptional(error: unknown): undefined {
    if (optional && error instanceof KindAbsent) return undefined;
    throw error;
  }

  function allowed(namespace: string | undefined): string | undefined {
    if (!kind.namespaced) return undefined;
    if (!home || namespace === home || crossNamespace) return namespace;
    throw terminal(
      "InvalidRead",
      `read.${name} asks for ${namespace ? `namespace ${namespace}` : "all namespaces"}, but may read only in ${home}. ` +
        `Declare it as { kind: ${kind.kind}, crossNamespace: true }.`,
    );
  }

  function locate(target: string | ObjectKey): ObjectKey {
    const key = typeof target === "string" ? { name: target } : target;
    const namespace = allowed(key?.namespace || home);
    if (!isPathSegment(key?.name)) {
      throw terminal("InvalidRead", `read.${name}: no ${kind.kind} can have the name ${JSON.stringify(key?.name)}.`);
    }
    checkNamespace(namespace, `${kind.kind} ${key.name}`);
    return { namespace, name: key.name };
  }

  function checkNamespace(namespace: string | undefined, subject: string): void {
    if (!kind.namespaced || isNamespaceName(namespace ?? "")) return;
    const given = JSON.stringify(namespace ?? null);
    throw terminal("InvalidRead", `read.${name}: ${subject} needs a valid namespace, not ${given}.`);
  }

  function checkSelector(selector: Selector): void {
    try {
      formatSelector(selector);
    } catch (error) {
      throw terminal("InvalidRead", `read.${name}: ${messageOf(error)}`);
    }
  }

  return {
    find: async (target) => source.find(kind, locate(target)).catch(unlessOptional),
    get: async (target) => {
      const key = locate(target);
      const object = await source.find(kind, key).catch(unlessOptional);
      if (!object) throw waiting("DependencyNotReady", `${describeObject(kind, key)} does not exist`);
      return object;
    },
    list: async (selector = {}, where) => {
      checkSelector(selector);
      const scope: { namespace?: string; allNamespaces?: boolean } = where ?? {};
      const namespace = allowed(scope.allNamespaces ? undefined : scope.namespace || home);
      if (namespace !== undefined) checkNamespace(namespace, "a list");
      return [...((await source.list(kind, namespace, selector).catch(unlessOptional)) ?? [])];
    },
  };
}
