import { controller, defineResource, one, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { z } from "zod";

const mebibytes = z.int().min(1).max(65_536);
const clients = z.int().min(1).default(100);

export const Cache = defineResource({
  apiVersion: "examples.trueup.dev/v1",
  kind: "Cache",
  spec: z.object({
    memory: z
      .object({ limit: mebibytes, reserved: mebibytes.optional() })
      .refine(({ limit, reserved = 0 }) => reserved < limit, { path: ["reserved"], error: "must be below the limit" }),
    maxClients: clients,
    eviction: z.enum(["lru", "lfu", "random"]).default("lru"),
  }),
  status: z.object({ configMap: z.string() }),

  versions: {
    v1alpha1: {
      deprecated: "examples.trueup.dev/v1alpha1 Cache is deprecated: use v1, where size is memory.limit",
      spec: z.object({ size: mebibytes, clients }),
      toStored: (spec) => ({ memory: { limit: spec.size }, maxClients: spec.clients }),
      fromStored: (spec) => ({ size: spec.memory.limit, clients: spec.maxClients }),
    },
  },

  enforceRefinements: true,
  admit: ({ object, old, refuse }) => {
    if (old && object.spec.memory.limit < old.spec.memory.limit / 2) {
      refuse("spec.memory.limit", `cannot shrink by more than half at once, from ${old.spec.memory.limit}`);
    }
  },
});

const caches = controller(Cache, {
  children: { config: one(ConfigMap) },
  build: ({ parent: { metadata, spec } }) => ({
    config: ConfigMap.plan({
      metadata: { name: metadata.name },
      data: {
        "redis.conf": [
          `maxmemory ${spec.memory.limit - (spec.memory.reserved ?? 0)}mb`,
          `maxclients ${spec.maxClients}`,
          `maxmemory-policy allkeys-${spec.eviction}`,
        ].join("\n"),
      },
    }),
  }),
  status: ({ applied }) => ({ configMap: applied.config.object?.metadata.name }),
});

export default operator({ name: "versions-operator", controllers: [caches] });
