import { randomUUID } from "node:crypto";
import { admission, controller, many, one, operator } from "trueup";
import { ConfigMap, Deployment, Namespace, ResourceQuota, Secret } from "trueup/kinds";
import { describe, test } from "vitest";
import { explain } from "../../../src/operator/explain/explain.js";
import { previewOperator } from "../../../src/operator/preview.js";
import { describePlan } from "../../../src/cli/plan/text.js";
import { kubeconfig } from "../../support/cluster.js";
import { deployment, operatorOf, readyOf, run } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";

/** For each entry of `spec.maps`, those keys in the ConfigMap of that name. */
const keys = (options = {}) => ({
  children: { keys: many(ConfigMap, { shared: true, ...options }) },
  build: ({ parent: { spec } }) => ({
    keys: Object.entries(spec.maps ?? {}).map(([name, data]) => ConfigMap.part({ metadata: { name }, data })),
  }),
});
const theirs = (s, name, data = { theirs: "0" }) =>
  s.client.apply(ConfigMap, { metadata: { namespace: s.namespace, name }, data }, { fieldManager: "someone" });
const dataOf = async (s, name) => (await s.get(ConfigMap, name)).data;

describe.concurrent("a shared slot", () => {
  test("lets two parents share an object, and each withdraws only its own fields", async (t) => {
    const s = await run(t, keys(), { audit: true });
    await theirs(s, "m");
    await s.set({ maps: { m: { a: "1", both: "x" } } });
    await s.set({ maps: { m: { b: "2", both: "x" } } }, "q");
    await Promise.all([s.isReady(), s.ready(Parent, "q")]);
    const { data, metadata } = await s.get(ConfigMap, "m");
    t.expect(data).toEqual({ theirs: "0", a: "1", b: "2", both: "x" });
    t.expect([metadata.labels, metadata.annotations, metadata.ownerReferences]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    t.expect(await explain(s.client, Parent, (await s.parent()).metadata)).toMatch(
      /ConfigMap m +Current.*\n.*shared: slot "keys"/,
    );
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);

    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "0", b: "2", both: "x" });
    await s.set({}, "q");
    t.expect((await s.ready(Parent, "q")).status.inventory).toBeUndefined();
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "0" });
    t.expect((await s.get(ConfigMap, "m")).metadata.managedFields.map(({ manager }) => manager)).toEqual(["someone"]);
    t.expect(await s.audit()).toEqual([]);
  });

  test("waits for an absent object, never makes it, and follows it when it is replaced", async (t) => {
    const s = await run(t, keys(), { audit: true });
    await s.set({ maps: { m: { a: "1" } } });
    await s.says(`ConfigMap ${s.namespace}/m does not exist`);
    await theirs(s, "m");
    await s.isReady();
    await s.delete(ConfigMap, "m");
    await s.says("does not exist");
    t.expect(await s.find(ConfigMap, "m")).toBeUndefined();
    await theirs(s, "m");
    await s.until(ConfigMap, "m", ({ data }) => data.a === "1");
    await s.patch(ConfigMap, "m", { data: { a: null } });
    await s.until(ConfigMap, "m", ({ data }) => data.a === "1");
    await s.delete(ConfigMap, "m");
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.find(ConfigMap, "m")).toBeUndefined();
    t.expect(await s.audit()).toEqual([]);
  });

  test("does not take another's field, and withdraws what it drops in spite of the conflict", async (t) => {
    const s = await run(t, keys(), { audit: true });
    await Promise.all([theirs(s, "m"), theirs(s, "n")]);
    await s.set({ maps: { m: { a: "1", old: "1" }, n: { a: "1" } } });
    await s.isReady();
    await s.set({ maps: { m: { a: "2", theirs: "ours" } } });
    t.expect((await s.shows("ChildConflict")).message).toContain('the manager "someone" holds data.theirs');
    await s.settled();
    t.expect([await dataOf(s, "m"), await dataOf(s, "n")]).toEqual([{ theirs: "0", a: "1" }, { theirs: "0" }]);
    t.expect(await s.audit()).toEqual([]);

    await theirs(s, "m", {});
    await s.isReady();
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "ours", a: "2" });
  });

  test("with force takes a field from a person, and never from another parent", async (t) => {
    const s = await run(t, keys({ force: true }));
    await theirs(s, "m");
    await s.set({ maps: { m: { theirs: "p" } } });
    await s.isReady();
    await s.set({ maps: { m: { theirs: "q" } } }, "q");
    t.expect((await s.reason(Parent, "q", "ChildConflict")).message).toContain("That is another parent");
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "p" });
    await s.delete(Parent, "p");
    await s.ready(Parent, "q");
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "q" });
  });

  test("slows its repairs when a rival undoes each", async (t) => {
    const s = await run(t, keys({ force: true }));
    await theirs(s, "m");
    await s.set({ maps: { m: { theirs: "ours" } } });
    for (let round = 0; round < 5; round++) {
      await s.until(ConfigMap, "m", ({ data }) => data.theirs === "ours");
      await theirs(s, "m");
    }
    t.expect((await s.shows("ChildContested")).message).toContain('The manager "someone" keeps changing');
  });

  test.for([
    ["a rival that removes a generated value, which the plan keeps", true, {}, "ChildContested"],
    ["a rival that removes such a value, and leaves the rest of the part", true, { user: "admin" }, "ChildContested"],
    ["a plan that draws a new value in each pass", false, {}, "PlanUnstable"],
  ])("blames %s", async ([, keeps, rest, reason], t) => {
    const s = await run(t, {
      children: { keys: one(ConfigMap, { shared: true }) },
      build: (context) => {
        const token = (keeps && context.observed.keys?.data.token) || randomUUID();
        return { keys: ConfigMap.part({ metadata: { name: "m" }, data: { ...rest, token } }) };
      },
    });
    await theirs(s, "m");
    await s.set();
    await s.settled();
    for (let round = 0; round < 5; round++) {
      if (keeps) await s.patch(ConfigMap, "m", { data: { token: null } });
      else await s.patchStatus(Parent, "p", { other: String(round) });
      await s.settled();
    }
    t.expect(readyOf(await s.parent()).reason).toBe(reason);
  });

  test("writes nothing for a value that the server rewrites, also after a restart", async (t) => {
    const s = await run(t, {
      children: { quota: one(ResourceQuota, { shared: true }) },
      build: ({ parent }) => ({
        quota: ResourceQuota.part({ metadata: { name: "q" }, spec: { hard: { cpu: parent.spec.cpu } } }),
      }),
    });
    await s.apply(ResourceQuota, { metadata: { name: "q" }, spec: { hard: { pods: "1" } } });
    await s.set({ cpu: "1000m" });
    await s.isReady();
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);
    await s.stop();
    await s.set({ cpu: "2000m" });
    await s.start();
    await s.isReady();
    t.expect((await s.get(ResourceQuota, "q")).spec.hard).toEqual({ cpu: "2", pods: "1" });
  });

  test("shares a status, and judges by a health rule", async (t) => {
    const definition = (reason) => ({
      children: { seen: one(Part, { shared: "status", health: ({ spec }) => spec.well === true }) },
      build: () => ({
        seen: Part.part({
          metadata: { name: "x" },
          status: { conditions: [{ type: "Seen", status: "True", reason }] },
        }),
      }),
    });
    const s = await run(t, definition("First"));
    await s.apply(Part, { metadata: { name: "x" }, spec: {} });
    await s.report("x");
    await s.set();
    await s.says("Part " + s.namespace + "/x is not ready");
    await s.patch(Part, "x", { spec: { well: true } });
    await s.report("x");
    await s.isReady();
    const types = async () => (await s.get(Part, "x")).status.conditions.map(({ type }) => type).sort();
    t.expect(await types()).toEqual(["Ready", "Seen"]);
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);
    const plan = await previewOperator(operatorOf(definition("Second")), { kubeconfig, namespaces: [s.namespace] });
    t.expect(describePlan(plan, (_style, text) => text)).toMatch(/status.conditions.*reason: "First" -> "Second"/);
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await types()).toEqual(["Ready"]);
  });

  test("judges an object in which it plans no field", async (t) => {
    const s = await run(t, {
      children: { gate: one(ConfigMap, { shared: true, health: ({ data }) => data?.open === "yes" }) },
      build: () => ({ gate: ConfigMap.part({ metadata: { name: "m" } }) }),
    });
    await theirs(s, "m");
    await s.set();
    await s.says("is not ready");
    await theirs(s, "m", { open: "yes" });
    await s.isReady();
    t.expect(s.childWrites()).toEqual([]);
  });

  test("withdraws an apply that lands just after its sender has died", async (t) => {
    const s = await run(t, keys());
    const { metadata } = await theirs(s, "m");
    s.proxy.refuse({ code: 500, verb: "apply", resource: "configmaps" });
    await s.set({ maps: { m: { a: "1" } } });
    await s.shows("ProgressingWithRetry");
    await s.stop();
    s.proxy.liftAll();
    const [{ body, path }] = s.writes({ resource: "configmaps" });
    await s.delete(Parent, "p");
    s.clearRecords();
    await s.start();
    await t.expect
      .poll(() => s.proxy.requests.some(({ verb, name, code }) => verb === "get" && name === "m" && code), {
        interval: 5,
      })
      .toBeTruthy();
    t.expect(body.metadata.resourceVersion).toBe(metadata.resourceVersion);
    await s.client.apply(ConfigMap, body, {
      fieldManager: new URL(path, "http://server").searchParams.get("fieldManager"),
    });
    await s.gone(Parent, "p");
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "0" });
  });

  test("names a field that the server does not keep", async (t) => {
    const strip = admission(ConfigMap, { mutate: ({ object }) => void Reflect.deleteProperty(object.data, "a") });
    const s = await run(t, undefined);
    await s.start(operator({ ...operatorOf(keys()), admission: [strip] }));
    await theirs(s, "m");
    await s.set({ maps: { m: { a: "1", b: "1" } } });
    await s.isReady();
    t.expect(s.logs.map(({ msg }) => msg)).toContainEqual(
      t.expect.stringContaining("does not keep data.a of ConfigMap"),
    );
  });

  test("is confined to its parent's namespace", async (t) => {
    const s = await run(t, {
      children: { key: one(ConfigMap, { shared: true }) },
      build: () => ({ key: ConfigMap.part({ metadata: { namespace: "default", name: "m" }, data: { a: "1" } }) }),
    });
    await s.set();
    t.expect((await s.shows("InvalidPlan")).message).toContain(`confined to namespace ${s.namespace}`);
    const children = { label: one(Namespace, { shared: true }) };
    t.expect(() => controller(Parent, { children, build: () => ({ label: null }) })).toThrow(
      "Declare the slot as detached",
    );
  });

  test("keeps its fields through a restore, and under the orphan policy", async (t) => {
    const s = await run(t, keys());
    await theirs(s, "m");
    await s.set({ maps: { m: { a: "1" } } });
    await s.annotate(Parent, "p", { "trueup.dev/deletion-policy": "orphan" });
    await s.isReady();
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "0", a: "1" });
    await s.set({ maps: { m: { a: "2" } } });
    await s.isReady();
    t.expect(await dataOf(s, "m")).toEqual({ theirs: "0", a: "2" });
  });

  test("shows in observed, and never shows a Secret's value", async (t) => {
    const s = await run(t, {
      children: { token: one(Secret, { shared: true }) },
      build: ({ observed }) => {
        if (observed.token) throw new Error(`saw ${atob(observed.token.data.token)}`);
        return { token: Secret.part({ metadata: { name: "s" }, stringData: { token: "hunter2-hunter2" } }) };
      },
    });
    await s.apply(Secret, { metadata: { name: "s" } });
    await s.set();
    await s.says("saw [secret]");
    t.expect(JSON.stringify([s.logs, await s.parent()])).not.toContain("hunter2");
  });

  test("says so when the object cannot do without a field that it has taken", async (t) => {
    const s = await run(t, {
      children: { image: one(Deployment, { shared: true, force: true }) },
      build: () => ({
        image: Deployment.part({
          metadata: { name: "d" },
          spec: { template: { spec: { containers: [{ name: "app", image: "app:2" }] } } },
        }),
      }),
    });
    await s.apply(Deployment, deployment("d", {}, { replicas: 0 }).body);
    await s.set();
    await s.isReady();
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);
    await s.delete(Parent, "p");
    await s.says("apply them under another field manager");
    await s.apply(Deployment, deployment("d", { image: "app:2" }, { replicas: 0 }).body);
    await s.gone(Parent, "p");
  });
});
