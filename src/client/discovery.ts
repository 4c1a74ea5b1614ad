import { defineKind, groupOf } from "../kinds/kind.js";
import type { DiscoveredKind, Discovery, RequestOptions } from "./api.js";
import { parseJson } from "./failures.js";
import { apiPath } from "./request.js";
import type { Transport } from "./transport.js";

interface GroupList {
  groups?: { preferredVersion?: { groupVersion: string }; versions: { groupVersion: string }[] }[];
}

interface ResourceList {
  resources?: {
    name: string;
    singularName?: string;
    kind: string;
    namespaced: boolean;
    shortNames?: string[];
    verbs?: string[];
  }[];
}

/** Discovery does not say what serves a group, and CRDs also use `k8s.io` (the Gateway API does). */
const builtInGroup =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|flowcontrol\.apiserver|internal\.apiserver|(custom\.|external\.)?metrics|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

export async function discover(transport: Transport, options: RequestOptions): Promise<Discovery> {
  async function read<T>(path: string): Promise<T> {
    const subject = { verb: "get", name: path };
    return parseJson<T>(subject, await transport.send({ subject, method: "GET", path, options }));
  }

  const { groups = [] } = await read<GroupList>("/apis");
  // A kind may be missing from its group's preferred version, so all are read, that one first.
  const apiVersions = new Set([
    "v1",
    ...groups.flatMap(({ preferredVersion, versions }) =>
      [preferredVersion ?? [], versions].flat().map((version) => version.groupVersion),
    ),
  ]);
  const answers = await Promise.all(
    [...apiVersions].map((apiVersion) =>
      read<ResourceList>(apiPath(apiVersion)).then(
        (list) => ({ kinds: kindsOf(apiVersion, list), failures: [] }),
        ({ message }: Error) => ({ kinds: [], failures: [{ apiVersion, message }] }),
      ),
    ),
  );
  options.signal?.throwIfAborted();

  const kinds = new Map<string, DiscoveredKind>();
  for (const kind of answers.flatMap((answer): DiscoveredKind[] => answer.kinds)) {
    const resource = `${kind.plural}.${groupOf(kind)}`;
    if (!kinds.has(resource)) kinds.set(resource, kind);
  }
  return { kinds: [...kinds.values()], failures: answers.flatMap((answer) => answer.failures) };
}

function kindsOf(apiVersion: string, { resources = [] }: ResourceList): DiscoveredKind[] {
  const names = new Set(resources.map(({ name }) => name));
  const custom = !builtInGroup.test(groupOf({ apiVersion }));
  return resources
    .filter(({ name }) => !name.includes("/"))
    .map(({ name, singularName, kind, namespaced, shortNames = [], verbs = [] }) =>
      Object.assign(
        defineKind({ apiVersion, kind, plural: name, namespaced, hasStatus: names.has(`${name}/status`), custom }),
        { singular: singularName || kind.toLowerCase(), shortNames, verbs },
      ),
    );
}
