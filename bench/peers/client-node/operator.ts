import { isDeepStrictEqual } from "node:util";
import { CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer, type V1ConfigMap } from "@kubernetes/client-node";
import { Queue } from "./queue.js";

interface Bundle {
  metadata: { name: string; namespace: string; uid: string; generation: number; resourceVersion: string };
  spec: { children: number; revision: number };
  status?: { conditions?: { type: string; status: string; lastTransitionTime: string }[] };
}

const resource = { group: "bench.trueup.dev", version: "v1", plural: "bundles" };
const apiVersion = `${resource.group}/${resource.version}`;
const labels = { "app.kubernetes.io/managed-by": "bench" };
const labelSelector = "app.kubernetes.io/managed-by=bench";

const config = new KubeConfig();
config.loadFromDefault();
const kept = process.argv[3] === "keep-alive" ? await (await import("./keep-alive.js")).keptAlive(config) : undefined;
const core = kept ? new CoreV1Api(kept) : config.makeApiClient(CoreV1Api);
const custom = kept ? new CustomObjectsApi(kept) : config.makeApiClient(CustomObjectsApi);
const fieldValidation = "Ignore";
const listBundles = () => custom.listClusterCustomObject(resource);
const listMaps = () => core.listConfigMapForAllNamespaces({ labelSelector });
const bundles = makeInformer<Bundle>(config, `/apis/${apiVersion}/bundles`, listBundles);
const maps = makeInformer<V1ConfigMap>(config, "/api/v1/configmaps", listMaps, labelSelector);

async function reconcileChild({ metadata, spec }: Bundle, index: number): Promise<void> {
  const { namespace, uid } = metadata;
  const name = `${metadata.name}-${index}`;
  const data = { index: String(index), revision: String(index === 0 ? spec.revision : 0) };
  const found = maps.get(name, namespace);
  if (!found) {
    const owner = { apiVersion, kind: "Bundle", name: metadata.name, uid, controller: true, blockOwnerDeletion: true };
    const body = { metadata: { name, labels, ownerReferences: [owner] }, data };
    await core.createNamespacedConfigMap({ namespace, body, fieldValidation });
  } else if (!isDeepStrictEqual(found.data, data)) {
    // Objects from a watch hold times as text, which the serializer refuses. The server keeps what is left out.
    const stored = Object.assign({}, found.metadata, { creationTimestamp: undefined, managedFields: undefined });
    await core.replaceNamespacedConfigMap({ namespace, name, body: { metadata: stored, data }, fieldValidation });
  }
}

const queue = new Queue(async (key) => {
  const [namespace = "", name = ""] = key.split("/");
  const bundle = bundles.get(name, namespace);
  if (!bundle) return;
  for (let index = 0; index < bundle.spec.children; index++) await reconcileChild(bundle, index);

  const observedGeneration = bundle.metadata.generation;
  const was = bundle.status?.conditions?.find(({ type, status }) => type === "Ready" && status === "True");
  const lastTransitionTime = was?.lastTransitionTime ?? new Date().toISOString().replace(/\.\d+/, "");
  const ready = { type: "Ready", status: "True", reason: "Succeeded", message: "All children are ready" };
  const conditions = [{ ...ready, lastTransitionTime, observedGeneration }];
  const status = { observedGeneration, conditions, readyChildren: bundle.spec.children };
  if (isDeepStrictEqual(status, bundle.status)) return;
  const body = { ...bundle, status };
  // Into the cached object, or the pass that follows a child's update may see the old status and write it again.
  const written = await custom.replaceNamespacedCustomObjectStatus({
    ...resource,
    namespace,
    name,
    body,
    fieldValidation,
  });
  bundle.status = written.status;
  console.log(JSON.stringify({ key, generation: observedGeneration, msg: ready.message }));
});

const generations = new Map<string, number>();
for (const verb of ["add", "update"] as const) {
  bundles.on(verb, ({ metadata: { namespace, name, uid, generation } }) => {
    if (generations.get(uid) !== generation) queue.add(`${namespace}/${name}`);
    generations.set(uid, generation);
  });
}
bundles.on("delete", ({ metadata }) => generations.delete(metadata.uid));
// A child that appears was made by a pass, or is in the first list, when every parent gets a pass anyway.
for (const verb of ["update", "delete"] as const) {
  maps.on(verb, ({ metadata }) => {
    const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
    if (owner?.kind === "Bundle") queue.add(`${metadata?.namespace}/${owner.name}`);
  });
}
for (const informer of [bundles, maps]) informer.on("error", () => setTimeout(() => void informer.start(), 800));

await Promise.all([bundles.start(), maps.start()]);
console.log(JSON.stringify({ msg: "Starting workers" }));
queue.start(Number(process.argv[2]));
