import { setTimeout as sleep } from "node:timers/promises";
import { action, anyKind, controller, many, one, operator, plainController } from "trueup";
import { ConfigMap, CustomResourceDefinition, Secret, Service } from "trueup/kinds";
import { startControlPlane } from "trueup/testing";
import { describe, test } from "vitest";
import { sharesScenario, twoShares } from "../../operator/shares.js";
import { gate, map, maps, operatorOf } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";
import { foreignKind } from "../platform/crds.js";

describe.concurrent("a parent that moves to a share whose watch lags", () => {
  const input = (name, key) => ({ metadata: { name, labels: { is: "input" } }, stringData: { key } });
  const copying = (resolve) => ({
    reads: { secrets: Secret },
    children: { copy: one(ConfigMap) },
    resolve,
    build: ({ parent, inputs }) => ({ copy: map(parent.metadata.name, { key: inputs }) }),
  });

  test.for([
    ["an object", async ({ read }) => atob((await read.secrets.get("first")).data.key), "first", "new"],
    ["a list", async ({ read }) => `${(await read.secrets.list({ is: "input" })).length}`, "second", "2"],
  ])("is not planned from %s as that share read it earlier", async ([, resolve, written, expected], t) => {
    const { s, b, clear } = await twoShares(t, operatorOf(copying(resolve)));
    await s.apply(Secret, input("first", "old"));
    await Promise.all([s.add("p", "a"), s.add("q", "b")]);
    await Promise.all([s.isReady(), s.ready(Parent, "q")]);
    await clear();
    b.proxy.holdWatches({ resource: "secrets" });
    await s.apply(Secret, input(written, "new"));
    await s.until(ConfigMap, "p", ({ data }) => data.key === expected);
    await s.move("p", "b", { isMoved: true });
    await s.isReady();
    t.expect(b.writes()).not.toContain("configmaps p");
    t.expect((await s.get(ConfigMap, "p")).data.key).toBe(expected);
  });

  test("asks only once, and a new parent is spared that", async (t) => {
    const resolve = async ({ read }) => atob((await read.secrets.get("first")).data.key);
    const { s, b, clear } = await twoShares(t, operatorOf(copying(resolve)));
    await s.apply(Secret, input("first", "old"));
    await s.add("p", "a");
    await s.isReady();
    await s.move("p", "b");
    await clear();
    await s.move("p", "b", { isEdited: true });
    await s.add("q", "b");
    await Promise.all([s.isReady(), s.ready(Parent, "q")]);
    t.expect(b.reads()).not.toContain("get secrets");
  });

  const plain = plainController(ConfigMap, { reconcile: async () => {} });
  const sharing = {
    children: { part: one(ConfigMap, { shared: true }) },
    build: ({ parent: { spec } }) => ({
      part: spec.maps ? ConfigMap.part({ metadata: { name: "one" }, data: { key: spec.maps.one } }) : null,
    }),
  };

  test.for([
    ["a child of a kind that a plain controller caches", [controller(Parent, maps()), plain], false],
    ["a shared object", [controller(Parent, sharing)], true],
  ])("is not judged by an old version of %s", async ([, controllers, isShared], t) => {
    const { s, b, clear } = await twoShares(t, operator({ name: "engine", controllers }));
    if (isShared) await s.apply(ConfigMap, { metadata: { name: "one" } });
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    await clear();
    b.proxy.holdWatches({ resource: "configmaps" });
    await s.move("p", "a", { maps: { one: "y" } });
    await s.isReady();
    await s.move("p", "b", { maps: { one: "x" } });
    await s.isReady();
    t.expect((await s.get(ConfigMap, "one")).data.key).toBe("x");
  });

  test("has its other shared slots written while one kind cannot be read", async (t) => {
    const described = operatorOf({
      children: { ...sharing.children, secret: one(Secret, { shared: true }) },
      build: (context) => ({
        ...sharing.build(context),
        secret: Secret.part({ metadata: { name: "one" }, data: { key: btoa("x") } }),
      }),
    });
    const { s, b, clear } = await twoShares(t, described);
    for (const kind of [ConfigMap, Secret]) await s.apply(kind, { metadata: { name: "one" } });
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    await clear();
    b.proxy.refuse({ verb: "get", resource: "secrets", code: 403, message: "not today" });
    await s.move("p", "b", { maps: { one: "y" } });
    await s.says("not today");
    t.expect((await s.get(ConfigMap, "one")).data.key).toBe("y");
  });

  test("has an edit reconciled that comes while it is read, if it is foreign and shares itself", async (t) => {
    const services = controller(Service, {
      children: { self: one(Service, { shared: true }), note: one(ConfigMap) },
      build: ({ parent: { metadata } }) => ({
        self: Service.part({ metadata: { name: metadata.name, annotations: { seen: "yes" } } }),
        note: map("note", { key: metadata.annotations?.key ?? "none" }),
      }),
    });
    const { s, b, clear } = await twoShares(t, operator({ name: "engine", controllers: [services] }));
    await s.apply(Service, { metadata: { name: "p", labels: { shard: "a" } }, spec: { clusterIP: "None" } });
    await s.until(ConfigMap, "note");
    await clear();
    b.proxy.before({ verb: "get", resource: "services", times: 1 }, () => s.annotate(Service, "p", { key: "edited" }));
    await s.patch(Service, "p", { metadata: { labels: { shard: "b" } } });
    await s.until(ConfigMap, "note", ({ data }) => data.key === "edited");
  });

  test("says so while a shared object cannot be read", async (t) => {
    const { s, b, clear } = await twoShares(t, operatorOf(sharing));
    await s.apply(ConfigMap, { metadata: { name: "one" } });
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    await clear();
    const refusal = b.proxy.refuse({ verb: "get", resource: "configmaps", code: 403, message: "not today" });
    await s.move("p", "b");
    await s.says("not today");
    refusal.lift();
    await s.isReady();
    await s.move("p", "c");
    await t.expect.poll(() => b.remembered()).toBe(0);
  });

  test("is not judged by fields of a shared object that the old share has withdrawn", async (t) => {
    const { s, b, clear } = await twoShares(t, operatorOf(sharing));
    await s.apply(ConfigMap, { metadata: { name: "one" } });
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    await clear();
    b.proxy.holdWatches({ resource: "configmaps" });
    await s.move("p", "a", { maps: null });
    await s.isReady();
    await s.move("p", "b", { maps: { one: "x" } });
    await s.isReady();
    t.expect((await s.get(ConfigMap, "one")).data).toEqual({ key: "x" });
  });

  /** Starts share b, whose list of parents is slow, and whose watch of `resource` lags. */
  async function startSlowly(t, s, described, resource) {
    const { open, opened } = gate();
    let hold;
    const prepare = (proxy) => {
      hold = proxy.before({ verb: "list", resource: "parents" }, () => opened);
      proxy.holdWatches({ resource });
    };
    const started = s.share(described, "shard=b", { prepare });
    await t.expect.poll(() => hold?.hits).toBeGreaterThan(0);
    // Time for any list that does not wait for the parents.
    await sleep(500);
    return () => (open(), started);
  }

  test("loses no child to a list that is read from labels, if that share is starting", async (t) => {
    const described = operatorOf({
      reads: { secrets: Secret },
      children: { copies: many(ConfigMap) },
      resolve: async ({ read }) => (await read.secrets.list({ is: "input" })).map(({ metadata }) => metadata.name),
      build: ({ inputs }) => ({ copies: inputs.map((name) => map(name)) }),
    });
    const s = await sharesScenario(t);
    await s.share(described, "shard=a");
    await s.apply(Secret, input("first", "x"));
    await s.add("p", "a");
    await s.isReady();
    const finish = await startSlowly(t, s, described, "secrets");
    await s.apply(Secret, input("second", "x"));
    await s.until(ConfigMap, "second");
    await s.move("p", "b", { isMoved: true });
    const b = await finish();
    await s.isReady();
    t.expect(b.proxy.writes({ verb: "delete" }).map(({ name }) => name)).toEqual([]);
  });

  test("is not judged by an old version of a shared object, if that share is starting", async (t) => {
    const s = await sharesScenario(t);
    await s.share(operatorOf(sharing), "shard=a");
    await s.apply(ConfigMap, { metadata: { name: "one" } });
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    const finish = await startSlowly(t, s, operatorOf(sharing), "configmaps");
    await s.move("p", "a", { maps: { one: "y" } });
    await s.isReady();
    await s.move("p", "b", { maps: { one: "x" } });
    await finish();
    await s.isReady();
    t.expect((await s.get(ConfigMap, "one")).data).toEqual({ key: "x" });
  });

  /** The watch has brought every ConfigMap so far, once the share has repaired a later change to its own. */
  async function hasSeenChildren(s) {
    await s.patch(ConfigMap, "q", { data: { key: "drift" } });
    await s.until(ConfigMap, "q", ({ data }) => data.key !== "drift");
  }

  const firstKey = async ({ read }) => atob((await read.secrets.get("first")).data.key);

  test("is not planned from an old answer, if it is foreign and young", async (t) => {
    const described = operator({ name: "engine", controllers: [controller(Service, copying(firstKey))] });
    const { s, b, clear } = await twoShares(t, described);
    const add = (name, shard) =>
      s.apply(Service, { metadata: { name, labels: { shard } }, spec: { clusterIP: "None" } });
    await s.apply(Secret, input("first", "old"));
    await add("q", "b");
    await s.until(ConfigMap, "q");
    await clear();
    b.proxy.holdWatches({ resource: "secrets" });
    await s.apply(Secret, input("first", "new"));
    await add("p", "a");
    await s.until(ConfigMap, "p", ({ data }) => data.key === "new");
    await hasSeenChildren(s);
    await s.patch(Service, "p", { metadata: { labels: { shard: "b" } } });
    await t.expect.poll(() => b.reads()).toContain("get secrets");
    t.expect((await s.get(ConfigMap, "p")).data.key).toBe("new");
  });

  test("is not planned from an old answer, if it moves in its first pass", async (t) => {
    const { s, a, b, clear } = await twoShares(t, operatorOf(copying(firstKey)));
    await s.apply(Secret, input("first", "old"));
    await s.add("q", "b");
    await s.ready(Parent, "q");
    await clear();
    b.proxy.holdWatches({ resource: "secrets" });
    await s.apply(Secret, input("first", "new"));
    const { open, opened } = gate();
    a.proxy.before({ subresource: "status" }, () => opened);
    await s.add("p", "a");
    await s.until(ConfigMap, "p", ({ data }) => data.key === "new");
    await hasSeenChildren(s);
    await s.move("p", "b");
    await s.isReady();
    open();
    t.expect((await s.get(ConfigMap, "p")).data.key).toBe("new");
  });
});

test("a parent loses no child to a share that has yet to notice the CRD of an optional read", async (t) => {
  const plane = await startControlPlane({ resources: [Parent] });
  t.onTestFinished(() => plane.stop());
  const [Widget, crd] = foreignKind("late.test.trueup.dev/v1", "Widget");
  const described = operatorOf({
    reads: { widgets: { kind: Widget, optional: true } },
    children: { copies: many(ConfigMap) },
    resolve: async ({ read }) => (await read.widgets.list()).map(({ metadata }) => metadata.name),
    build: ({ inputs }) => ({ copies: inputs.map((name) => map(name)) }),
  });
  const s = await sharesScenario(t, { kubeconfig: plane.kubeconfig });
  const b = await s.share(described, "shard=b");
  // Holding one of its looks for the kind stands for the seconds between two of them.
  const { open, opened } = gate();
  t.onTestFinished(open);
  const look = b.proxy.before({ verb: "list", resource: "widgets", times: 1 }, () => opened);
  await t.expect.poll(() => look.hits).toBe(1);
  await s.client.create(CustomResourceDefinition, crd);
  await t.expect.poll(() => s.apply(Widget, { metadata: { name: "w" } }).catch(() => {})).toBeDefined();
  await s.share(described, "shard=a");
  await s.add("p", "a");
  await s.until(ConfigMap, "w");
  await s.isReady();
  await s.move("p", "b", { isMoved: true });
  await s.isReady();
  t.expect(b.proxy.writes({ verb: "delete" }).map(({ name }) => name)).toEqual([]);
});

test("a parent that moves back and forth in a rollout, with late watches, has no child written twice", async (t) => {
  const runs = [];
  const described = operatorOf({
    children: {
      kept: one(ConfigMap, { retain: true }),
      init: one(ConfigMap, { once: true }),
      any: many(anyKind),
      step: action({ run: () => void runs.push(1) }),
      db: many(Part, { drain: true, rollout: { maxUnavailable: 1 } }),
    },
    build: ({ parent: { spec } }) => ({
      kept: map("kept"),
      init: map("init"),
      any: [Secret.plan({ metadata: { name: "any" }, stringData: { key: "x" } })],
      step: { key: "1" },
      db: ["d0", "d1", "d2"].map((name) => Part.plan({ metadata: { name }, spec: { size: spec.size } })),
    }),
  });
  const { s, a, b, clear, settled } = await twoShares(t, described);
  await s.add("p", "a", { size: 1 });
  for (const name of ["d0", "d1", "d2"]) await s.report(name);
  await s.isReady();
  await s.delete(ConfigMap, "init");
  await clear();
  a.proxy.delayWatches({ seconds: 0.3, resource: "parents" });
  b.proxy.delayWatches({ seconds: 0.5, resource: "parts" });
  await s.move("p", "a", { size: 2 });
  const unready = async () =>
    (await s.list(Part)).filter(({ metadata, status }) => metadata.generation !== status.observedGeneration);
  for (let at = 0; at < 45; at++) {
    await s.move("p", at % 2 ? "a" : "b");
    if (at % 10 < 2) await s.annotate(Parent, "p", { "trueup.dev/suspend": at % 10 ? null : "true" });
    await sleep((at * 37) % 400);
    const down = await unready();
    t.expect(down.length).toBeLessThan(2);
    if (at % 15 === 14 && down[0]) await s.report(down[0].metadata.name);
  }
  const finish = async () => {
    for (const { metadata } of await unready()) await s.report(metadata.name);
    return (await s.list(Part)).map(({ status }) => status.observedGeneration);
  };
  await t.expect.poll(finish).toEqual([2, 2, 2]);
  await s.isReady();
  await settled();
  const written = [a, b].flatMap(({ proxy }) => proxy.writes()).filter(({ code }) => code < 300);
  const children = written.filter(({ resource }) => resource !== "parents" && resource !== "events");
  t.expect([children.map(({ name }) => name).sort((x, y) => x.localeCompare(y)), runs]).toEqual([
    ["d0", "d1", "d2"],
    [1],
  ]);
});
