import { childName, controller, defineResource, one } from "trueup";
import { ConfigMap, Deployment } from "trueup/kinds";
import { z } from "zod";

export const size = z.enum(["small", "large"]);
const mebibytes = { small: 256, large: 4096 };

export const Database = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "Database",
  scope: "Cluster",
  spec: z.object({
    size,
    namespace: z.string().min(1).describe("Where the ConfigMap and the Deployment go."),
    labels: z.record(z.string(), z.string()).default({}).describe("Labels for both."),
  }),
  columns: [{ name: "Size", jsonPath: ".spec.size" }],
});

export const databases = controller(Database, {
  children: { config: one(ConfigMap), server: one(Deployment, { after: ["config"] }) },

  build: ({
    parent: {
      metadata: { name },
      spec,
    },
  }) => {
    const metadata = { name, namespace: spec.namespace, labels: spec.labels };
    const labels = { "examples.trueup.dev/database": childName({ limit: 63 }, name) };
    const memory = mebibytes[spec.size];
    const container = {
      name: "store",
      image: "redis:7",
      args: ["/config/redis.conf"],
      resources: { limits: { memory: `${memory}Mi` } },
      volumeMounts: [{ name: "config", mountPath: "/config" }],
    };
    return {
      config: ConfigMap.plan({ metadata, data: { "redis.conf": `maxmemory ${memory / 2}mb\n` } }),
      server: Deployment.plan({
        metadata,
        spec: {
          selector: { matchLabels: labels },
          template: {
            metadata: { labels },
            spec: { containers: [container], volumes: [{ name: "config", configMap: { name } }] },
          },
        },
      }),
    };
  },
});
