import { readFileSync } from "node:fs";
import { Pod, Service, StatefulSet } from "trueup/kinds";
import { getCondition } from "trueup/status";
import { holdPods, holdTermination } from "trueup/testing";
import { describe, expect, test } from "vitest";
import { kubectl } from "../../test/support/cluster.js";
import { scenario } from "../../test/support/scenario.js";
import operator, { Shard, TableGroup } from "./operator.js";

async function shop(t, ...names) {
  const s = await scenario(t, operator);
  const set = (shards) => s.apply(TableGroup, { metadata: { name: "shop" }, spec: { databaseName: "shop", shards } });
  const shard = async (name) => (await s.list(Shard)).find(({ spec }) => spec.shardName === name);
  /** The statuses that the operator has sent at the end of its passes for a generation. */
  const written = (generation) =>
    s
      .writes({ resource: "tablegroups", subresource: "status" })
      .map(({ body }) => body)
      .filter((body) => getCondition(body, "Ready").observedGeneration === generation)
      .filter((body) => getCondition(body, "Ready").reason !== "Progressing");
  await set(names.map((name) => ({ name })));
  await s.ready(TableGroup, "shop");
  return { s, set, shard, written, here: { namespace: s.namespace } };
}

describe.concurrent("tablegroup", () => {
  test("shards with awkward names become Healthy, and kubectl shows it", async (t) => {
    const { s, shard } = await shop(t, "-80", "80-", "Orders_EU", "x".repeat(300));
    t.expect((await shard("-80")).spec).toEqual({ databaseName: "shop", shardName: "-80", replicas: 1 });
    t.expect((await s.list(Service)).map(({ spec }) => spec.clusterIP)).toEqual(Array(4).fill("None"));
    t.expect(await s.list(Pod)).toHaveLength(4);
    t.expect(await kubectl("get", "tablegroups", "-n", s.namespace)).toMatch(/shop +Healthy +4 +4 +True +Succeeded/);
    await s.settled();
    const writes = s.writes().length;
    await s.start();
    await s.settled();
    t.expect(s.writes()).toHaveLength(writes);
  });

  test("with no shards it is Initializing, and Ready", async (t) => {
    const { s } = await shop(t);
    t.expect((await s.get(TableGroup, "shop")).status).toMatchObject({ phase: "Initializing", totalShards: 0 });
  });

  test("a just-changed shard does not count until its pods are ready", async (t) => {
    const { s, set, written, here } = await shop(t, "a", "b");
    const release = await holdPods(s.client, here);
    await set([{ name: "a", replicas: 2 }, { name: "b" }]);
    await s.reason(TableGroup, "shop", "WaitingForChildren");
    await s.settled();
    for (const { status } of written(2)) t.expect(status).toMatchObject({ phase: "Progressing", readyShards: 1 });
    await release();
    t.expect((await s.ready(TableGroup, "shop")).status).toMatchObject({ phase: "Healthy", readyShards: 2 });
  });

  test("a removed shard shows cleanup from the first write, and never Healthy until it has gone", async (t) => {
    const { s, set, shard, written, here } = await shop(t, "a", "b");
    const { name } = (await shard("b")).metadata;
    await s.patch(Shard, name, { metadata: { finalizers: ["example.com/backup"] } });
    const release = await holdTermination(s.client, here);
    await set([{ name: "a" }]);
    await s.reason(Shard, name, "Draining");
    await s.settled();
    t.expect((await s.list(StatefulSet)).map(({ spec }) => spec.replicas)).toEqual(t.expect.arrayContaining([0, 1]));
    t.expect((await shard("b")).metadata.deletionTimestamp).toBeUndefined();
    await release();
    await s.until(Shard, name, ({ metadata }) => metadata.deletionTimestamp);
    await s.settled();
    t.expect(await s.list(Pod)).toHaveLength(1);
    const seen = written(2).map((body) => `${body.status.phase} ${getCondition(body, "Ready").reason}`);
    t.expect(new Set(seen)).toEqual(new Set(["Progressing CleanupPending"]));
    await s.patch(Shard, name, { metadata: { finalizers: null } });
    t.expect((await s.ready(TableGroup, "shop")).status).toMatchObject({ phase: "Healthy", totalShards: 1 });
  });

  test("a shard added again in mid-drain is replaced, not revived", async (t) => {
    const { s, set, shard, here } = await shop(t, "a");
    const { uid } = (await shard("a")).metadata;
    const release = await holdTermination(s.client, here);
    await set([]);
    await s.reason(TableGroup, "shop", "CleanupPending");
    await set([{ name: "a" }]);
    await s.reason(TableGroup, "shop", "CleanupPending");
    t.expect((await shard("a")).metadata.uid).toBe(uid);
    await release();
    await s.ready(TableGroup, "shop");
    t.expect((await shard("a")).metadata.uid).not.toBe(uid);
  });

  test("a shard whose pods never started still drains", async (t) => {
    const { s, set, here } = await shop(t);
    await holdPods(s.client, here);
    await set([{ name: "a", replicas: 3 }]);
    await t.expect.poll(() => s.list(Pod)).toHaveLength(3);
    await set([]);
    await s.ready(TableGroup, "shop");
    t.expect(await s.list(Pod)).toEqual([]);
  });

  test("a shard that has failed makes the group Degraded", async (t) => {
    const { s, set } = await shop(t, "a");
    s.proxy.refuse({ code: 422, verb: "apply", resource: "statefulsets", message: "not on this cluster" });
    await set([{ name: "a" }, { name: "b" }]);
    t.expect((await s.reason(TableGroup, "shop", "ChildFailed")).message).toContain("not on this cluster");
    t.expect((await s.get(TableGroup, "shop")).status).toMatchObject({ phase: "Degraded", readyShards: 1 });
  });

  test.for(["Deleting", "Draining"])("a group that is %s drains its shards first", async (reason, t) => {
    const { s, here } = await shop(t, "a", "b");
    const release = await holdTermination(s.client, here);
    const annotations = { "trueup.dev/pending-deletion": new Date().toISOString() };
    await (reason === "Deleting"
      ? s.delete(TableGroup, "shop")
      : s.patch(TableGroup, "shop", { metadata: { annotations } }));
    await s.reason(TableGroup, "shop", reason);
    await s.settled();
    t.expect([(await s.list(Shard)).length, (await s.get(TableGroup, "shop")).status.phase]).toEqual([
      2,
      "Progressing",
    ]);
    await release();
    await (reason === "Deleting" ? s.gone(TableGroup, "shop") : s.reason(TableGroup, "shop", "Drained"));
    t.expect([await s.list(Shard), await s.list(Pod)]).toEqual([[], []]);
  });
});

test("the TableGroup controller, with its resource, fits in 60 lines", () => {
  expect(readFileSync(new URL("table-group.ts", import.meta.url), "utf8").split("\n").length).toBeLessThanOrEqual(61);
});
