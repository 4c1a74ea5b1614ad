import { controller, defineResource, many, operator, waiting } from "trueup";
import { ConfigMap, Namespace, Secret } from "trueup/kinds";
import { z } from "zod";

const acceptFrom = "examples.trueup.dev/accept-mirrors-from";
const mirrorable = "examples.trueup.dev/mirrorable";

export const Mirror = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "Mirror",
  spec: z.object({
    source: z.object({ kind: z.enum(["ConfigMap", "Secret"]), name: z.string().min(1) }),
    namespaces: z.array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/)).default([]),
  }),
  status: z.object({ copies: z.int() }),
  columns: [
    { name: "Source", jsonPath: ".spec.source.name" },
    { name: "Copies", jsonPath: ".status.copies" },
  ],
});

const mirrors = controller(Mirror, {
  reads: { configMaps: ConfigMap, secrets: Secret, namespaces: Namespace },
  children: { configMaps: many(ConfigMap, { detached: true }), secrets: many(Secret, { detached: true }) },

  // `get` would stop the pass at a missing source, and withdrawn consent has to prune even then.
  resolve: async ({ parent: { metadata, spec }, read }) => {
    const { kind, name } = spec.source;
    const others = [...new Set(spec.namespaces)].filter((namespace) => namespace !== metadata.namespace);
    return {
      configMap: kind === "ConfigMap" ? await read.configMaps.find(name) : undefined,
      secret: kind === "Secret" ? await read.secrets.find(name) : undefined,
      targets: await Promise.all(
        others.map(async (target) => ({
          namespace: target,
          refusal: refusalOf(target, await read.namespaces.find(target), metadata.namespace),
        })),
      ),
    };
  },

  build: ({ parent, inputs: { configMap, secret, targets } }) => {
    const { kind, name } = parent.spec.source;
    const refusals = targets.flatMap(({ refusal }) => refusal ?? []);
    const places = targets.filter(({ refusal }) => !refusal).map(({ namespace }) => ({ namespace, name }));

    // Only the content is copied. The source's annotations may hold a Secret's values, or consent to copy it on.
    if (configMap) {
      const { data, binaryData } = configMap;
      const copies = places.map((metadata) => ConfigMap.plan({ metadata, data, binaryData }));
      return { configMaps: [...copies, ...refusals], secrets: null };
    }
    if (secret?.metadata.annotations?.[mirrorable] === "true") {
      const copies = places.map((metadata) => Secret.plan({ metadata, type: secret.type, data: secret.data }));
      return { configMaps: null, secrets: [...copies, ...refusals] };
    }
    const wait = secret
      ? waiting("NotMirrorable", `Secret ${name} is not annotated ${mirrorable}=true`, { keep: [] })
      : waiting("DependencyNotReady", `${kind} ${parent.metadata.namespace}/${name} does not exist`, { keep: places });
    const waits = [wait, ...refusals];
    return kind === "Secret" ? { configMaps: null, secrets: waits } : { configMaps: waits, secrets: null };
  },

  status: ({ applied }) => ({ copies: [...applied.configMaps, ...applied.secrets].filter((c) => c.ready).length }),
});

/** Why a namespace gets no copy from `home`, if it gets none. With `keep: []`, a copy that it has is pruned. */
function refusalOf(name: string, namespace: Namespace | undefined, home: string | undefined) {
  if (!namespace || namespace.metadata.deletionTimestamp) {
    const state = namespace ? "is being deleted" : "does not exist";
    return waiting("DependencyNotReady", `Namespace ${name} ${state}`, { keep: [] });
  }
  if (namespace.metadata.annotations?.[acceptFrom]?.split(",").some((each) => each.trim() === home)) return undefined;
  return waiting("NamespaceRefuses", `Namespace ${name} does not list ${home} in ${acceptFrom}`, { keep: [] });
}

export default operator({ name: "mirror-operator", controllers: [mirrors] });
