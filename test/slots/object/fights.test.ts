import { randomUUID } from "node:crypto";
import { many, one } from "trueup";
import { ClusterRole, ConfigMap } from "trueup/kinds";
import { describe, test } from "vitest";
import { map, maps, operatorOf, readyOf, run } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";
import { editing, rival } from "../../support/rival.js";

const poke = (s, count) => s.patchStatus(Parent, "p", { other: String(count) }).then(() => s.settled());

describe.concurrent("a fight", () => {
  test("over a field is slowed and named, holds no other child, and ends once a repair has lasted", async (t) => {
    const s = await run(t, {
      children: { a: one(ConfigMap), b: one(ConfigMap, { after: ["a"] }) },
      build: () => ({ a: map("a"), b: map("b") }),
    });
    await s.set().then(s.isReady);
    const foe = editing(s);
    await foe.start();
    const { message } = await s.says('The manager "rival"');
    t.expect(message).toContain(`keeps changing data.key of ConfigMap ${s.namespace}/a`);
    await s.delete(ConfigMap, "b");
    await s.until(ConfigMap, "b");
    await t.expect.poll(() => s.writes({ name: "a" }).length).toBeGreaterThanOrEqual(8);
    foe.lift();
    const [fifth, sixth, seventh] = s
      .writes({ name: "a" })
      .slice(5)
      .map(({ time }) => time);
    t.expect([sixth - fifth > 900, seventh - sixth > 1900]).toEqual([true, true]);
    await s.isReady();
    t.expect(Date.now() - s.writes({ name: "a" }).at(-1).time).toBeGreaterThan(9000);
    t.expect((await s.get(ConfigMap, "a")).data.key).toBe("value");
    t.expect(await s.events("ChildContested")).not.toEqual([]);
  });

  test("with a writer that deletes the child is slowed, and a new generation is written at once", async (t) => {
    const s = await run(t, maps());
    await s.set({ maps: { a: "1" } }).then(s.isReady);
    await rival(s, (key) => s.client.delete(ConfigMap, key)).start();
    t.expect((await s.shows("ChildContested")).message).toContain("keeps deleting");
    await s.set({ maps: { a: "2" } });
    await s.shows("ChildContested");
    t.expect(s.writes({ name: "a" }).at(-1).body.data.key).toBe("2");
    t.expect(s.writes({ name: "a" }).length).toBeLessThan(14);
  });

  const remove = (s) => s.delete(ConfigMap, "a");
  const unlabel = (s) => s.patch(ConfigMap, "a", { metadata: { labels: { "trueup.dev/slot": null } } });
  const generated = () => map("a", { key: randomUUID() });

  test.for([
    ["deletes a createOnly child", { createOnly: true }, generated, remove],
    ["removes the label of a createOnly child", { createOnly: true }, generated, unlabel],
    [
      "deletes a child whose plan keeps its value",
      {},
      ({ map: old }) => (old ? map("a", old.data) : generated()),
      remove,
    ],
    [
      "removes a key whose value the plan keeps",
      {},
      ({ map: old }) => map("a", { user: "admin", key: old?.data.key ?? randomUUID() }),
      (s) => s.patch(ConfigMap, "a", { data: { key: null } }),
    ],
  ])("with a writer that %s is not blamed on its random value", async ([, options, plan, undo], t) => {
    const s = await run(t, {
      children: { map: one(ConfigMap, options) },
      build: ({ observed }) => ({ map: plan(observed) }),
    });
    await s.set().then(s.isReady);
    for (let count = 0; count < 20 && readyOf(await s.parent()).status === "True"; count++) {
      await undo(s);
      await s.settled();
    }
    t.expect(readyOf(await s.parent()).reason).toBe("ChildContested");
  });

  test.for([
    ["a field", (count) => map("a", { key: String(count) }), "data.key of ConfigMap"],
    ["a name", (count) => map(`a-${count}`), 'what slot "map" holds'],
    [
      "a label and a field that are written apart",
      (count) => ConfigMap.plan({ metadata: { name: "a", labels: { round: `${count}` } }, data: { key: `${count}` } }),
      "of ConfigMap",
      { replace: "immutable" },
    ],
  ])("of a plan with itself over %s is slowed and named", async ([, plan, text, options], t) => {
    let builds = 0;
    const s = await run(t, { children: { map: one(ConfigMap, options) }, build: () => ({ map: plan(builds++) }) });
    await s.set().then(s.isReady);
    for (let count = 0; count < 20 && readyOf(await s.parent()).status === "True"; count++) await poke(s, count);
    t.expect((await s.shows("PlanUnstable")).message).toContain(text);
  });

  test.for([
    ["drops what it has just made", (old) => (old ? null : map("a"))],
    ["drops a createOnly child that it has just made", (old) => (old ? null : generated()), { createOnly: true }],
    ["counts its own writes", (old) => map("a", { key: String(Number(old?.data.key ?? 0) + 1) })],
  ])("of a plan that %s is slowed", async ([, plan, options], t) => {
    const s = await run(t, {
      reads: { maps: ConfigMap },
      children: { map: one(ConfigMap, options) },
      resolve: ({ read }) => read.maps.find("a"),
      build: ({ inputs }) => ({ map: plan(inputs) }),
    });
    await s.set();
    await s.shows("PlanUnstable");
    t.expect(s.childWrites().length).toBeLessThan(20);
  });

  test("goes on, and is slowed, while the status cannot be written", async (t) => {
    const s = await run(t, maps());
    s.proxy.refuse({ code: 403, subresource: "status" });
    editing(s);
    await s.set({ maps: { a: "1" } });
    const tried = () => s.writes({ subresource: "status" }).map(({ body }) => readyOf(body).reason);
    await t.expect.poll(tried).toContain("ChildContested");
  });

  test("between two copies of the operator is slowed, over the status too", async (t) => {
    const version = (text) => ({
      children: { map: one(ConfigMap) },
      build: () => ({ map: map("a", { text }) }),
      status: () => ({ other: `${text} ${Date.now()}` }),
    });
    const s = await run(t, version("old"));
    const options = { kubeconfig: s.proxy.kubeconfig, namespaces: [s.namespace], logLevel: "silent" };
    const second = await operatorOf(version("new")).start(options);
    t.onTestFinished(() => second.stop({ graceSeconds: 0 }));
    await s.set();
    const says = (text) => () => s.statuses().some((parent) => readyOf(parent).message.includes(text));
    await t.expect.poll(says("Another copy of this operator keeps changing data.text")).toBe(true);
    const [began, before] = [Date.now(), s.writes().length];
    await t.expect.poll(() => Date.now() - began).toBeGreaterThan(3000);
    t.expect(s.writes().length - before).toBeLessThan(60);
  });
});

describe.concurrent("no fight:", () => {
  test("a change that follows each new input", async (t) => {
    const s = await run(t, {
      reads: { parts: Part },
      children: { map: one(ConfigMap), named: one(ConfigMap), fixed: one(ConfigMap, { replace: true }) },
      resolve: async ({ read }) => (await read.parts.get("in")).spec,
      build: ({ inputs }) => ({ map: map("a", inputs), named: map(`b-${inputs.key}`), fixed: map("c", inputs) }),
    });
    await s.set();
    for (let count = 0; count < 8; count++) {
      await s.apply(Part, { metadata: { name: "in" }, spec: { key: String(count) } });
      await s.until(ConfigMap, "c", ({ data }) => data.key === String(count));
    }
    await s.settled();
    t.expect(
      s
        .statuses()
        .map((parent) => readyOf(parent).reason)
        .filter((reason) => reason !== "DependencyNotReady"),
    ).toEqual(["Succeeded"]);
  });

  test("a rollout that takes its next step from its child's status", async (t) => {
    const s = await run(t, {
      reads: { parts: Part },
      children: { part: one(Part) },
      resolve: ({ read }) => read.parts.find("a"),
      build: ({ inputs }) => ({
        part: Part.plan({
          metadata: { name: "a" },
          spec: { step: Math.min((inputs?.status.observedGeneration ?? -1) + 1, 9) },
        }),
      }),
    });
    await s.set();
    for (let generation = 1; generation < 9; generation++) {
      await s.until(Part, "a", ({ metadata }) => metadata.generation >= generation);
      await s.report("a");
    }
    await s.settled();
    t.expect(s.statuses().map((parent) => readyOf(parent).reason)).not.toContain("PlanUnstable");
  });

  test("an answer from outside that differs in each pass, and a status that follows its own progress", async (t) => {
    let answer = 0;
    const s = await run(t, {
      children: { map: one(ConfigMap) },
      progressSeconds: 0.01,
      resolve: () => new Promise((resolve) => setTimeout(resolve, 30, String(answer))),
      build: ({ inputs }) => ({ map: map("a", { key: inputs }) }),
    });
    await s.set().then(s.isReady);
    while (++answer < 9) await poke(s, answer);
    t.expect([(await s.get(ConfigMap, "a")).data.key, readyOf(await s.parent()).status]).toEqual(["8", "True"]);
    t.expect(s.logs.filter(({ level }) => level === "warn")).toEqual([]);
  });

  test("the rules that the control plane gives an aggregated role", async (t) => {
    const selector = { matchLabels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } };
    const s = await run(t, {
      children: { role: one(ClusterRole, { detached: true }) },
      build: ({ parent: { metadata } }) => ({
        role: ClusterRole.plan({
          metadata: { name: metadata.namespace },
          aggregationRule: { clusterRoleSelectors: [selector] },
          rules: [],
        }),
      }),
    });
    await s.set();
    await s.until(ClusterRole, s.namespace, ({ rules }) => rules?.length);
    await s.settled();
    t.expect([s.childWrites().length, readyOf(await s.parent()).status]).toEqual([1, "True"]);
  });
});

test.concurrent("the watches of names that are taken do not grow with their number", async (t) => {
  const names = Array.from({ length: 20 }, (_, at) => `taken-${at}`);
  const s = await run(t, {
    children: { maps: many(ConfigMap) },
    build: () => ({ maps: names.map((name) => map(name)) }),
  });
  await Promise.all(names.map((name) => s.apply(ConfigMap, { metadata: { name } })));
  await s.set();
  await s.shows("ChildConflict");
  await s.settled();
  t.expect(s.proxy.openWatches.length).toBeLessThanOrEqual(7);
  await s.delete(ConfigMap, names.at(-1));
  await s.until(ConfigMap, names.at(-1));
  await Promise.all(names.slice(0, -1).map((name) => s.delete(ConfigMap, name)));
  await s.isReady();
  await t.expect.poll(() => s.proxy.openWatches.length).toBe(2);
});
