import { controller, defineResource, one } from "trueup";
import { Service, StatefulSet } from "trueup/kinds";
import { z } from "zod";

export const Shard = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "Shard",
  spec: z.object({
    databaseName: z.string().min(1),
    shardName: z.string().min(1),
    replicas: z.int32().min(0).default(1),
  }),
  status: z.object({ readyReplicas: z.int() }),
  columns: [
    { name: "Shard", jsonPath: ".spec.shardName" },
    { name: "Ready Replicas", jsonPath: ".status.readyReplicas" },
  ],
});

export const shards = controller(Shard, {
  children: { service: one(Service), pods: one(StatefulSet, { after: ["service"] }) },

  build: ({ parent: { metadata, spec }, draining }) => {
    const { name } = metadata;
    const labels = { "examples.trueup.dev/shard": name };
    const env = [
      { name: "DATABASE", value: spec.databaseName },
      { name: "SHARD", value: spec.shardName },
    ];
    return {
      service: Service.plan({
        metadata: { name },
        spec: { clusterIP: "None", selector: labels, ports: [{ name: "client", port: 6379 }] },
      }),
      pods: StatefulSet.plan({
        metadata: { name },
        spec: {
          replicas: draining ? 0 : spec.replicas,
          // In order, one pod that never became ready would keep the others from going.
          podManagementPolicy: "Parallel",
          serviceName: name,
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: "store", image: "redis:7", env }] } },
        },
      }),
    };
  },

  // A StatefulSet counts a pod among its replicas until the pod is gone.
  drained: ({ applied }) => !applied.pods.object?.status?.replicas,

  status: ({ applied }) => ({ readyReplicas: applied.pods.object?.status?.readyReplicas ?? 0 }),
});
