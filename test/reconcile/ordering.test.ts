import { controller, defineResource, keep, many, one, operator, waiting } from "trueup";
import { ConfigMap, Job, Secret } from "trueup/kinds";
import { describe, test } from "vitest";
import { z } from "zod";
import { map, outcomes, parts, readyOf, run, typesOf } from "../support/engine.js";
import { Parent, Part, Tenant } from "../support/resources.js";
import { scenario } from "../support/scenario.js";

const part = (name, spec = {}) => Part.plan({ metadata: { name }, spec });

describe.concurrent("after", () => {
  const chain = {
    children: { first: one(Part), second: one(ConfigMap, { after: ["first"] }), free: one(ConfigMap) },
    build: ({ parent: { spec } }) => ({
      first: part("first", spec),
      second: map("second", spec),
      free: map("free", spec),
    }),
  };

  test("holds back the creation and each update of a slot, and nothing else", async (t) => {
    const s = await run(t, chain);
    await s.set({ v: "1" });
    t.expect((await s.shows("WaitingForChildren")).message).toContain(`Part ${s.namespace}/first`);
    t.expect(await s.names(ConfigMap)).toEqual(["free"]);
    await s.report("first");
    await s.isReady();
    await s.set({ v: "2" });
    await s.shows("WaitingForChildren");
    t.expect((await s.list(ConfigMap)).map(({ data }) => data.v)).toEqual(["2", "1"]);
    await s.report("first");
    await s.isReady();
    t.expect((await s.get(ConfigMap, "second")).data.v).toBe("2");
  });

  test("keeps an old ConfigMap until what comes after it is ready without it", async (t) => {
    const s = await run(t, {
      children: { config: one(ConfigMap), user: one(Part, { after: ["config"] }) },
      build: ({ parent: { spec } }) => ({ config: map(spec.config), user: part("user", spec) }),
    });
    await s.set({ config: "v1" });
    await s.report("user");
    await s.isReady();
    await s.set({ config: "v2" });
    await s.shows("WaitingForChildren");
    t.expect(await s.names(ConfigMap)).toEqual(["v1", "v2"]);
    await s.report("user");
    await s.isReady();
    t.expect(await s.names(ConfigMap)).toEqual(["v2"]);
  });

  test("does not delay the deletion of a child", async (t) => {
    const s = await run(t, {
      children: { first: one(Part), rest: many(ConfigMap, { after: ["first"] }) },
      build: ({ parent: { spec } }) => ({ first: part("first", spec), rest: spec.names.map((name) => map(name)) }),
    });
    await s.set({ names: ["a", "b"] });
    await s.report("first");
    await s.isReady();
    await s.set({ names: ["a"] });
    await s.shows("WaitingForChildren");
    t.expect(await s.names(ConfigMap)).toEqual(["a"]);
  });
});

describe.concurrent("a slot's value", () => {
  const values = { plan: map("a"), none: null, keep, wait: waiting("NoAddress", "There is no address yet") };
  const definition = {
    children: { a: one(ConfigMap), b: one(ConfigMap) },
    build: ({ parent: { spec } }) => ({ a: values[spec.a], b: map("b", { key: spec.a }) }),
    status: ({ applied: { a } }) => ({ seen: [a.outcome, a.ready, a.object?.metadata.name ?? "none"] }),
  };

  test("waiting keeps what exists, applies the rest, and is not Ready", async (t) => {
    const s = await run(t, definition);
    await s.set({ a: "plan" });
    await s.isReady();
    await s.set({ a: "wait" });
    t.expect((await s.shows("NoAddress")).message).toBe("There is no address yet");
    const parent = await s.parent();
    t.expect(typesOf(parent)).toEqual(["Reconciling=True", "Ready=False"]);
    t.expect(parent.status).toMatchObject({ observedGeneration: 1, seen: ["waiting", false, "a"] });
    t.expect((await s.list(ConfigMap)).map(({ data }) => data.key)).toEqual(["value", "wait"]);
    await s.settled();
    t.expect(s.logs.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
  });

  test("keep leaves what exists and is Ready; null removes it", async (t) => {
    const s = await run(t, definition);
    await s.set({ a: "plan" });
    await s.isReady();
    await s.set({ a: "keep" });
    t.expect((await s.isReady()).status.seen).toEqual(["kept", false, "a"]);
    await s.set({ a: "none" });
    t.expect((await s.isReady()).status.seen).toEqual(["absent", false, "none"]);
    t.expect(await s.names(ConfigMap)).toEqual(["b"]);
  });

  test("one item of many can wait, for all that is unplanned or for the children that it names", async (t) => {
    const s = await run(t, {
      children: { maps: many(ConfigMap) },
      build: ({ parent: { spec } }) => ({
        maps: [...spec.names.map((name) => map(name)), ...(spec.wait ? [waiting("Later", "later", spec.wait)] : [])],
      }),
      status: ({ applied }) => ({ seen: outcomes(applied.maps) }),
    });
    await s.set({ names: ["a", "b"] });
    await s.isReady();
    await s.set({ names: ["c"], wait: {} });
    await s.shows("Later");
    t.expect((await s.parent()).status.seen).toEqual({ "": "waiting", a: "kept", b: "kept", c: "ready" });
    await s.set({ names: ["c"], wait: { keep: [{ name: "b" }] } });
    await s.shows("Later");
    t.expect(await s.names(ConfigMap)).toEqual(["b", "c"]);
  });
});

describe.concurrent("health", () => {
  test("a child that has failed stalls the parent, until it recovers", async (t) => {
    const s = await run(t, parts());
    await s.set({ parts: { a: 1 } });
    await s.report("a", { Stalled: "True", Ready: "False" });
    t.expect((await s.shows("ChildFailed")).message).toContain("Stalled by the test");
    t.expect(typesOf(await s.parent())).toEqual(["Stalled=True", "Ready=False"]);
    await s.report("a");
    t.expect(typesOf(await s.isReady())).toEqual(["Ready=True"]);
  });

  test("the author's rule decides, but only for the current generation", async (t) => {
    const s = await run(t, parts({ health: ({ status }) => status.conditions.some(({ type }) => type === "Warm") }));
    await s.set({ parts: { a: 1 } });
    await s.report("a");
    await s.settled();
    t.expect(readyOf(await s.parent()).status).toBe("False");
    await s.report("a", { Warm: "True" });
    await s.isReady();
    await s.set({ parts: { a: 2 } });
    await s.shows("WaitingForChildren");
  });

  test("a rule that throws is an error of that child alone", async (t) => {
    const s = await run(t, parts({ health: ({ spec }) => spec.size.toFixed() !== "" }));
    await s.set({ parts: { a: "big", b: 1 } });
    await s.report("b");
    await s.report("a");
    t.expect((await s.shows("ProgressingWithRetry")).message).toContain(`Part ${s.namespace}/a`);
    t.expect((await s.parent()).status.seen).toEqual({ a: "unknown", b: "ready" });
  });
});

describe.concurrent("a mistake in a plan is terminal, and nothing is written", () => {
  const job = Job.plan({ metadata: { name: "j" }, spec: { ttlSecondsAfterFinished: 0, template: {} } });
  test.for([
    [{ maps: [map("a"), map("a")] }, 'planned twice, in slot "maps"'],
    [{ maps: [map("a", {}, "elsewhere")] }, "Declare the slot as detached"],
    [{ maps: [map("a/b")] }, "childName()"],
    [{ maps: [map("a\ud83d")] }, "childName()"],
    [{ maps: map("a") }, "must give it an array"],
    [{ maps: [job] }, "ConfigMap.plan()"],
    [{ maps: undefined }, 'leaves out slot "maps"'],
    [{ extra: null }, "no such slot"],
    [{ job }, "ttlSecondsAfterFinished"],
  ])("%#: $1", async ([mistake, message], t) => {
    const children = { fine: one(ConfigMap), maps: many(ConfigMap), job: one(Job) };
    const s = await run(t, { children, build: () => ({ fine: map("fine"), maps: [], job: null, ...mistake }) });
    await s.set();
    t.expect((await s.shows("InvalidPlan")).message).toContain(message);
    t.expect(s.childWrites()).toEqual([]);
  });
});

test.concurrent.for([
  { field: "stringData", mistake: { stringData: "hunter2hunter2" } },
  { field: "stringData", mistake: { stringData: ["hunter2hunter2"] } },
  { field: "stringData", mistake: { stringData: 5 } },
  { field: "data", mistake: { data: ["aHVudGVy"] } },
  { field: "metadata.labels", mistake: { metadata: { name: "s", labels: "abc" } } },
  { field: "metadata.annotations", mistake: { metadata: { name: "s", annotations: ["abc"] } } },
])("a plan with $mistake is refused, and the child keeps its keys", async ({ field, mistake }, t) => {
  const s = await run(t, {
    children: { secret: one(Secret) },
    build: ({ parent: { spec } }) => ({
      secret: Secret.plan({ metadata: { name: "s" }, stringData: { password: "x" }, ...(spec.wrong && mistake) }),
    }),
  });
  await s.set();
  await s.isReady();
  const before = await s.get(Secret, "s");
  await s.set({ wrong: true });
  t.expect((await s.says(`${field} of Secret s is not a map`)).status).toBe("False");
  t.expect(await s.get(Secret, "s")).toEqual(before);
  t.expect(JSON.stringify([s.logs, s.statuses()])).not.toContain("hunter2");
});

test("a cluster-scoped parent owns children in any namespace that is watched", async (t) => {
  const tenants = controller(Tenant, {
    children: { map: one(ConfigMap) },
    build: ({ parent }) => ({ map: map("a", undefined, parent.spec.namespace) }),
  });
  const startOptions = {};
  const s = await scenario(t, undefined, { startOptions });
  startOptions.namespaces = [s.namespace];
  await s.start(operator({ name: "tenants", controllers: [tenants] }));
  await s.apply(Tenant, { metadata: { name: s.namespace }, spec: {} });
  t.expect((await s.reason(Tenant, s.namespace, "InvalidPlan")).message).toContain("no namespace");
  await s.apply(Tenant, { metadata: { name: s.namespace }, spec: { namespace: "default" } });
  t.expect((await s.reason(Tenant, s.namespace, "InvalidPlan")).message).toContain("does not watch that namespace");
  await s.apply(Tenant, { metadata: { name: s.namespace }, spec: { namespace: s.namespace } });
  await s.ready(Tenant, s.namespace);
  await s.delete(ConfigMap, "a");
  await s.until(ConfigMap, "a");
  await s.delete(Tenant, s.namespace);
  await s.gone(ConfigMap, "a");
});

describe.concurrent("a parent that is asked to drain", () => {
  const ask = (s) => s.annotate(Parent, "p", { "trueup.dev/pending-deletion": new Date().toISOString() });

  test("retires its draining slots, creates nothing, waits for the rest, and then says so", async (t) => {
    const s = await run(t, {
      children: { leaving: one(Part, { drain: true }), staying: one(Part), late: one(ConfigMap) },
      build: ({ draining }) => ({
        leaving: part("leaving"),
        staying: part("staying", { draining }),
        late: draining ? map("late") : null,
      }),
      drained: ({ applied }) => applied.staying.object.metadata.labels.empty === "yes",
    });
    await s.set();
    await Promise.all([s.report("leaving"), s.report("staying")]);
    await s.isReady();
    await ask(s);
    t.expect((await s.shows("Draining")).message).toContain("leaving is draining");
    await s.report("leaving", { ReadyForDeletion: "True" });
    await s.says("staying is not ready");
    await s.report("staying");
    await s.says("drained rule");
    t.expect(typesOf(await s.parent())).toEqual(["Reconciling=True", "Ready=False", "ReadyForDeletion=False"]);
    await s.patch(Part, "staying", { metadata: { labels: { empty: "yes" } } });
    await s.shows("Drained");
    t.expect(typesOf(await s.parent())).toEqual(["Ready=False", "ReadyForDeletion=True"]);
    t.expect([await s.names(Part), await s.names(ConfigMap)]).toEqual([["staying"], []]);
  });

  test("says why it cannot if its spec is invalid, unless it has nothing to drain", async (t) => {
    const s = await run(t, { children: { map: one(ConfigMap) }, build: () => ({ map: map("a") }) });
    await s.set();
    await s.isReady();
    await s.set({ even: 1 });
    await ask(s);
    const parent = await s.until(Parent, "p", (p) => typesOf(p).includes("ReadyForDeletion=False"));
    t.expect(parent.status.conditions.at(-1).message).toContain("spec.even: must be even");
    await s.delete(ConfigMap, "a");
    await s.shows("Drained");
  });
});

test.concurrent("an old ConfigMap outlives a kept successor that mounts it", async (t) => {
  const s = await run(t, {
    children: { config: one(ConfigMap), server: one(ConfigMap, { after: ["config"] }) },
    build: ({ parent: { spec } }) => ({
      config: map(spec.config),
      server: spec.paused ? keep : map("server", { mounts: spec.config }),
    }),
  });
  await s.set({ config: "c1" });
  await s.isReady();
  await s.set({ config: "c2", paused: true });
  await s.until(ConfigMap, "c2");
  await s.settled();
  t.expect(await s.names(ConfigMap)).toContain("c1");
});

test.concurrent("a null slot of a kind that is not installed does not stop the others", async (t) => {
  const Monitor = defineResource({ apiVersion: "absent.test.trueup.dev/v1", kind: "Monitor", spec: z.object({}) });
  const s = await run(t, {
    children: { m: one(ConfigMap), monitor: one(Monitor) },
    build: () => ({ m: map("m"), monitor: null }),
  });
  await s.set();
  const p = await s.until(Parent, "p", (p) => readyOf(p).reason !== "Pending");
  t.expect([readyOf(p).message, await s.names(ConfigMap)]).toEqual(["All children are ready", ["m"]]);
});

test.concurrent.for(["resolve", "validate", "build"])(
  "a wait that %s returns stops the pass as a thrown one does",
  async (stage, t) => {
    const s = await run(t, {
      children: { map: one(ConfigMap) },
      build: () => ({ map: map("a") }),
      [stage]: () => waiting("Off", "off"),
    });
    await s.set();
    await s.shows("Off");
    t.expect(s.childWrites()).toEqual([]);
  },
);
