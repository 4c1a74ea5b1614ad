import { childName, controller, defineResource, many } from "trueup";
import { z } from "zod";
import { Shard } from "./shard.js";

export const TableGroup = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "TableGroup",
  shortNames: ["tg"],
  spec: z.object({
    databaseName: z.string().min(1),
    shards: z
      .array(z.object({ name: z.string().min(1), replicas: z.int32().min(0).default(1) }))
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] })
      .default([]),
  }),
  status: z.object({
    totalShards: z.int(),
    readyShards: z.int(),
    phase: z.enum(["Initializing", "Progressing", "Healthy", "Degraded"]),
  }),
  columns: [
    { name: "Phase", jsonPath: ".status.phase" },
    { name: "Ready Shards", jsonPath: ".status.readyShards" },
    { name: "Total Shards", jsonPath: ".status.totalShards" },
  ],
});

export const tableGroups = controller(TableGroup, {
  children: { shards: many(Shard, { drain: true }) },

  build: ({ parent: { metadata, spec } }) => ({
    shards: spec.shards.map(({ name, replicas }) =>
      Shard.plan({
        // The name goes on to a StatefulSet, which has room for 52 characters.
        metadata: { name: childName({ limit: 52 }, metadata.name, name) },
        spec: { databaseName: spec.databaseName, shardName: name, replicas },
      }),
    ),
  }),

  status: ({ parent, applied: { shards }, verdict }) => {
    const counts = { totalShards: parent.spec.shards.length, readyShards: shards.filter((s) => s.ready).length };
    if (shards.some((shard) => shard.outcome === "failed")) return { ...counts, phase: "Degraded" };
    if (!verdict.ready) return { ...counts, phase: "Progressing" };
    return { ...counts, phase: counts.totalShards === 0 ? "Initializing" : "Healthy" };
  },
});
