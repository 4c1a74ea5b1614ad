import { randomBytes } from "node:crypto";
import { childName, one } from "trueup";
import { ConfigMap, Deployment, Job, PersistentVolumeClaim, Secret } from "trueup/kinds";
import { holdPods } from "trueup/testing";
import { describe, test } from "vitest";
import { deployment, map, maps, operatorOf, parts, run } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";

const database = {
  children: {
    password: one(Secret, { createOnly: true }),
    volume: one(PersistentVolumeClaim, { retain: true }),
    migration: one(Job, { after: ["password"] }),
    server: one(Deployment, { after: ["migration"] }),
  },
  build: ({ parent: { spec } }) => ({
    password: Secret.plan({ metadata: { name: "db" }, stringData: { password: randomBytes(16).toString("hex") } }),
    volume: PersistentVolumeClaim.plan({
      metadata: { name: "db" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    }),
    migration: Job.plan({
      metadata: { name: childName({ limit: 63 }, "migrate", spec.version) },
      spec: {
        template: { spec: { restartPolicy: "Never", containers: [{ name: "migrate", image: `db:${spec.version}` }] } },
      },
    }),
    server: deployment("db", { image: `db:${spec.version}` }),
  }),
};

describe.concurrent("slot options", () => {
  test("a database keeps its password, migrates once per version before it rolls, and leaves its volume", async (t) => {
    const s = await run(t, database);
    const image = async () => (await s.get(Deployment, "db")).spec.template.spec.containers[0].image;
    await s.set({ version: "1" });
    await s.isReady();
    const { data } = await s.get(Secret, "db");
    await s.start();

    const release = await holdPods(s.client, { namespace: s.namespace });
    await s.set({ version: "2" });
    await s.says("Job");
    await s.settled();
    t.expect(await image()).toBe("db:1");
    await release();
    await s.isReady();
    await s.start();
    await s.settled();
    t.expect([await image(), await s.names(Job)]).toEqual(["db:2", [childName({ limit: 63 }, "migrate", "2")]]);
    t.expect(s.writes({ verb: "apply", resource: "jobs" })).toHaveLength(2);
    t.expect([s.writes({ resource: "secrets" }).length, (await s.get(Secret, "db")).data]).toEqual([1, data]);

    await s.delete(Parent, "p", { propagation: "Foreground" });
    await s.gone(Parent, "p");
    const { metadata } = await s.get(PersistentVolumeClaim, "db");
    t.expect([metadata.deletionTimestamp, metadata.labels, metadata.ownerReferences]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("createOnly mends labels and adopts, and never touches the content", async (t) => {
    const s = await run(t, maps({ createOnly: true }));
    const annotations = { "trueup.dev/adopt": `${s.namespace}/p` };
    await s.apply(ConfigMap, { metadata: { name: "old", annotations }, data: { key: "restored" } });
    await s.set({ maps: { old: "1", new: "1" } });
    await s.isReady();
    await s.patch(ConfigMap, "new", { metadata: { labels: null }, data: { key: "rotated" } });
    await s.set({ maps: { old: "2", new: "2" } });
    await s.isReady();
    await s.settled();
    const seen = (await s.list(ConfigMap)).map(({ data, metadata }) => [data.key, metadata.labels["trueup.dev/slot"]]);
    t.expect(seen).toEqual([
      ["rotated", "maps"],
      ["restored", "maps"],
    ]);
  });

  test("retain releases a child that is no longer planned, which another parent would have to adopt", async (t) => {
    const s = await run(t, maps({ retain: true }));
    await s.set({ maps: { a: "1" } });
    await s.isReady();
    await s.set({ maps: {} });
    t.expect((await s.isReady()).status.inventory).toBeUndefined();
    t.expect((await s.get(ConfigMap, "a")).metadata.labels).toBeUndefined();
    await s.set({ maps: { a: "1" } }, "q");
    await s.reason(Parent, "q", "ChildConflict");
  });

  test("a child that is released for lack of its slot label does not come back to a slot that could delete it", async (t) => {
    const s = await run(t, {
      children: { plain: one(ConfigMap), kept: one(ConfigMap, { retain: true }) },
      build: ({ parent: { spec } }) => ({ plain: spec.wanted ? map("a") : null, kept: null }),
    });
    await s.set({ wanted: true }).then(s.isReady);
    await s.stop();
    await s.patch(ConfigMap, "a", { metadata: { labels: { "trueup.dev/slot": null } } });
    await s.set();
    await s.start();
    await s.until(ConfigMap, "a", ({ metadata }) => metadata.annotations?.["trueup.dev/released-by"]);
    await s.set({ wanted: true });
    t.expect((await s.shows("ChildConflict")).message).toContain("To adopt it");
  });

  test("a child that this parent has released comes back without an annotation", async (t) => {
    const s = await run(t, maps({ retain: true }));
    await s.set({ maps: { a: "1" } });
    await s.isReady();
    const before = (await s.get(ConfigMap, "a")).metadata;
    await s.set({ maps: {} });
    await s.isReady();
    await s.set({ maps: { a: "1" } });
    t.expect((await s.isReady()).status.inventory).toMatchObject([{ name: "a", uid: before.uid }]);
    const { labels, annotations } = (await s.get(ConfigMap, "a")).metadata;
    t.expect({ labels, annotations }).toEqual({ labels: before.labels, annotations: before.annotations });
  });

  test("replace changes an immutable child, and repairs drift in place", async (t) => {
    const s = await run(t, {
      children: { map: one(ConfigMap, { replace: true }), secret: one(Secret, { replace: true }) },
      build: ({ parent: { spec } }) => ({
        map: ConfigMap.plan({ metadata: { name: "a", labels: { x: "1" } }, immutable: true, data: spec }),
        secret: Secret.plan({ metadata: { name: "a" }, immutable: true, stringData: spec }),
      }),
    });
    await s.set({ key: "one" });
    t.expect((await s.writesDuring(() => s.set({ key: "two" }))).slice(0, 4)).toEqual([
      "delete configmaps a",
      "apply configmaps a",
      "delete secrets a",
      "apply secrets a",
    ]);
    await s.isReady();
    const drift = () => s.patch(ConfigMap, "a", { metadata: { labels: { x: "2" } } });
    t.expect(await s.writesDuring(drift)).toEqual(["apply configmaps a"]);
  });

  test.for([{ a: 2 }, { b: 1 }])("replace waits for the old child's drain before it creates %j", async (next, t) => {
    const s = await run(t, parts({ replace: true, drain: true }));
    await s.set({ parts: { a: 1 } });
    const old = await s.until(Part, "a");
    await s.set({ parts: next });
    await s.shows("CleanupPending");
    t.expect((await s.list(Part)).map(({ metadata, spec }) => [metadata.uid, spec])).toEqual([
      [old.metadata.uid, { size: 1 }],
    ]);
    await s.report("a", { ReadyForDeletion: "True" });
    await s.shows("WaitingForChildren");
    t.expect((await s.list(Part)).map(({ metadata, spec }) => [metadata.name, spec.size])).toEqual(
      Object.entries(next),
    );
  });

  test("without replace, a renamed child is created before the old one goes", async (t) => {
    const s = await run(t, {
      children: { map: one(ConfigMap) },
      build: ({ parent }) => ({ map: map(parent.spec.name) }),
    });
    await s.set({ name: "a" });
    t.expect((await s.writesDuring(() => s.set({ name: "b" }))).slice(0, 2)).toEqual([
      "apply configmaps b",
      "delete configmaps a",
    ]);
  });
});

test.concurrent("a retained child whose slot is no longer declared outlives the parent", async (t) => {
  const s = await run(t, {
    children: { volume: one(ConfigMap, { retain: true }) },
    build: () => ({ volume: map("data") }),
  });
  await s.set();
  await s.isReady();
  await s.start(operatorOf({ children: { other: one(ConfigMap) }, build: () => ({ other: null }) }));
  await s.says("is kept");
  await s.delete(Parent, "p");
  await s.gone(Parent, "p");
  t.expect(await s.names(ConfigMap)).toContain("data");
});

test.concurrent("a replace slot keeps its child while the parent drains", async (t) => {
  const s = await run(t, {
    children: { pods: one(ConfigMap, { replace: true }) },
    build: ({ draining }) => ({ pods: map("pods", { replicas: draining ? "0" : "3" }) }),
    drained: ({ applied }) => !applied.pods.object,
  });
  await s.set();
  await s.isReady();
  await s.annotate(Parent, "p", { "trueup.dev/pending-deletion": new Date().toISOString() });
  await s.settled();
  t.expect(await s.names(ConfigMap)).toContain("pods");
});
