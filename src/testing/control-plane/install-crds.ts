import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/api.js";
import { listApiVersions } from "../../client/discovery.js";
import { defineKind, groupKind, groupOf, type KindInfo } from "../../kinds/kind.js";
import type { Body, Condition, KubeObject } from "../../kinds/object.js";
import type { Resource } from "../../resource/resource.js";

/** A resource, what is left of one as JSON, or a CRD from a file. */
export type Installable = KindInfo & Pick<Resource, "crd" | "conversion" | "admission">;

const Crd = defineKind<KubeObject & { status?: { conditions?: Condition[] | null } }, Body & { spec: object }>({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
  hasStatus: true,
  custom: false,
});

const servedSeconds = 30;

/** Applies the CRDs and waits until discovery lists them. Returns whether any kind or version is new to the server. */
export async function installCrds(client: Client, resources: readonly Installable[]): Promise<boolean> {
  if (resources.length === 0) return false;
  const before = (await client.discover()).kinds;
  const results = await Promise.allSettled(resources.map((resource) => establish(client, resource)));
  const refusals = results.flatMap((result) =>
    result.status === "rejected" ? [(result.reason as Error).message] : [],
  );
  if (refusals.length > 0) throw new Error(refusals.join("\n"));

  const deadline = Date.now() + servedSeconds * 1000;
  for (let served = before; ; served = (await client.discover()).kinds) {
    const missing = resources
      .filter((resource) => !served.some((kind) => groupKind(kind) === groupKind(resource)))
      .map(groupKind);
    missing.push(...(await unservedVersions(client, resources)));
    if (missing.length === 0) break;
    if (Date.now() > deadline)
      throw new Error(`After ${servedSeconds} s, discovery does not list ${missing.join(", ")}.`);
    await sleep(25);
  }
  // The garbage collector follows a kind in the version that discovery prefers.
  const after = (await client.discover()).kinds;
  const preferred = (kinds: KindInfo[], resource: Installable): string | undefined =>
    kinds.find((kind) => groupKind(kind) === groupKind(resource))?.apiVersion;
  return resources.some((resource) => preferred(before, resource) !== preferred(after, resource));
}

/**
 * A kind that gains a version is listed all along, so each version is asked for by itself. Its own path answers a moment
 * before `/apis` names it, and only then can discovery prefer it.
 */
async function unservedVersions(client: Client, resources: readonly Installable[]): Promise<string[]> {
  const listed = await listApiVersions(client);
  const unserved: string[] = [];
  for (const resource of resources) {
    const { names, versions } = resource.crd.spec as {
      names: { plural: string };
      versions: { name: string; served: boolean }[];
    };
    for (const { name } of versions.filter(({ served }) => served)) {
      const apiVersion = `${groupOf(resource)}/${name}`;
      const listing = await client.text(`/apis/${apiVersion}`).catch(() => "{}");
      const { resources: served = [] } = JSON.parse(listing) as { resources?: { name: string }[] };
      const isServed = listed.includes(apiVersion) && served.some((each) => each.name === names.plural);
      if (!isServed) unserved.push(`${resource.kind} of ${apiVersion}`);
    }
  }
  return unserved;
}

async function establish(client: Client, { crd }: Installable): Promise<void> {
  const deadline = Date.now() + servedSeconds * 1000;
  try {
    let stored = await client.apply(Crd, crd, { fieldManager: "trueup-testing" });
    for (;;) {
      const conditions = stored.status?.conditions ?? [];
      if (conditions.some(({ type, status }) => type === "Established" && status === "True")) return;
      const clash = conditions.find(({ type, status }) => type === "NamesAccepted" && status === "False");
      if (clash) throw new Error(clash.message);
      if (Date.now() > deadline) throw new Error(`it is not established after ${servedSeconds} s`);
      await sleep(25);
      stored = await client.get(Crd, crd.metadata);
    }
  } catch (cause) {
    throw new Error(`Cannot install the CRD ${crd.metadata.name}: ${(cause as Error).message}`, { cause });
  }
}
