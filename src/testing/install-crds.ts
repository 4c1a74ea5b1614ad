import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/api.js";
import { defineKind, groupKind } from "../kinds/kind.js";
import type { Body, Condition, KubeObject } from "../kinds/object.js";
import type { Resource } from "../resource/resource.js";

/** A resource, or anything else that names a kind and carries its CRD. */
export type Installable = Pick<Resource, "apiVersion" | "kind" | "crd">;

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
    const missing = resources.map(groupKind).filter((name) => !served.some((kind) => groupKind(kind) === name));
    if (missing.length === 0) break;
    if (Date.now() > deadline)
      throw new Error(`After ${servedSeconds} s, discovery does not list ${missing.join(", ")}.`);
    await sleep(25);
  }
  return resources.some(
    ({ apiVersion, kind }) => !before.some((old) => old.apiVersion === apiVersion && old.kind === kind),
  );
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
