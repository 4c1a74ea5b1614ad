import { defineKind, groupOf } from "../kinds/kind.js";
import type { Client, DiscoveredKind, Discovery, RequestOptions } from "./api.js";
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

  const apiVersions = apiVersionsOf(await read<GroupList>("/apis"));
  const answers = await Promise.all(
    apiVersions.map((apiVersion) =>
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

/** The kinds of one API group in every version that is served. It throws unless every version has answered. */
export async function discoverGroup(client: Client, group: string): Promise<DiscoveredKind[]> {
  const lists = (await listApiVersions(client))
    .filter((apiVersion) => groupOf({ apiVersion }) === group)
    .map(async (apiVersion) =>
      kindsOf(apiVersion, await readList<ResourceList>(client, apiPath(apiVersion), "resources")),
    );
  return (await Promise.all(lists)).flat();
}

export async function listApiVersions(client: Client): Promise<string[]> {
  return apiVersionsOf(await readList<GroupList>(client, "/apis", "groups"));
}

async function readList<T>(client: Client, path: string, list: keyof T & string): Promise<T> {
  const answer = parseJson<T>({ verb: "get", name: path }, await client.text(path));
  if (!Array.isArray(answer[list])) throw new Error(`get ${path}: the answer has no list of ${list}`);
  return answer;
}

/** A kind may be missing from its group's preferred version, so all are named, that one first. */
function apiVersionsOf({ groups = [] }: GroupList): string[] {
  const versions = groups.flatMap(({ preferredVersion, versions }) => [preferredVersion ?? [], versions].flat());
  return [...new Set(["v1", ...versions.map(({ groupVersion }) => groupVersion)])];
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
