import { setTimeout as sleep } from "node:timers/promises";
import { many, one } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { startControlPlane } from "trueup/testing";
import { describe, test } from "vitest";
import { gate, map, maps, parts, run } from "../support/engine.js";
import { Parent, Part } from "../support/resources.js";

describe.concurrent("while a parent is deleted", () => {
  test("a refused deletion of what holds a volume is reported and tried again", async (t) => {
    const s = await run(t, {
      children: { volume: one(ConfigMap, { detached: true }), user: one(ConfigMap) },
      build: () => ({
        volume: ConfigMap.plan({ metadata: { name: "volume", finalizers: ["example.com/in-use"] } }),
        user: map("user"),
      }),
    });
    await s.set().then(s.isReady);
    const refusal = s.proxy.refuse({ code: 500, verb: "delete", name: "user" });
    await s.delete(Parent, "p");
    t.expect((await s.shows("ProgressingWithRetry")).message).toContain(`Retiring ConfigMap ${s.namespace}/user`);
    refusal.lift();
    await s.gone(ConfigMap, "user");
  });

  test("a gateway's 404 does not count as gone", async (t) => {
    const s = await run(t, maps({ detached: true }));
    await s.set({ maps: { a: "1" } }).then(s.isReady);
    const gateway = s.proxy.refuse({ code: 404, plainText: true, resource: "configmaps", verb: ["get", "delete"] });
    await s.delete(Parent, "p");
    await s.shows("ProgressingWithRetry");
    t.expect((await s.parent()).status.inventory).toHaveLength(1);
    gateway.lift();
    await s.gone(Parent, "p");
    t.expect(await s.names(ConfigMap)).toEqual([]);
  });

  test("a child of a kind that cannot be watched is looked at again", async (t) => {
    const s = await run(t, maps({ detached: true }));
    await s.set({ maps: { a: "1" } }).then(s.isReady);
    await s.patch(ConfigMap, "a", { metadata: { finalizers: ["example.com/hold"] } });
    await s.stop();
    await s.delete(Parent, "p");
    s.proxy.refuse({ code: 403, resource: "configmaps", verb: ["list", "watch"] });
    await s.start();
    await s.says("is terminating");
    await s.patch(ConfigMap, "a", { metadata: { finalizers: null } });
    await s.gone(Parent, "p");
  });

  test("a refused removal of the finalizer is reported and tried again", async (t) => {
    const s = await run(t, maps({ detached: true }));
    await s.set({ maps: { a: "1" } }).then(s.isReady);
    const refusal = s.proxy.refuse({ code: 403, verb: "patch", resource: "parents", message: "not now" });
    await s.delete(Parent, "p");
    await s.says("not now");
    refusal.lift();
    await s.gone(Parent, "p");
  });
});

describe.concurrent("a child that the garbage collector misses under --cascade=orphan", () => {
  /** No collector runs, so the test takes its steps: it orphans `seen`, overlooks `missed`, and lifts its finalizer. */
  async function overlooked(t, definition, annotations = {}) {
    const plane = await startControlPlane({ resources: [Parent, Part], controllers: false });
    t.onTestFinished(() => plane.stop());
    const s = await run(t, definition, { kubeconfig: plane.kubeconfig });
    await s.apply(Parent, { metadata: { name: "p", annotations }, spec: { parts: { seen: 1, missed: 1 } } });
    await s.shows("WaitingForChildren");
    await s.writesDuring(() => s.delete(Parent, "p", { propagation: "Orphan" }));
    await s.patch(Part, "seen", { metadata: { ownerReferences: null } });
    await s.settled();
    const { finalizers } = (await s.parent()).metadata;
    await s.patch(Parent, "p", { metadata: { finalizers: finalizers.filter((name) => name !== "orphan") } });
    return s;
  }

  test("drains before it goes", { timeout: 120_000 }, async (t) => {
    const s = await overlooked(t, parts({ drain: true }));
    await s.until(Part, "missed", ({ metadata }) => "trueup.dev/pending-deletion" in metadata.annotations);
    await s.report("missed", { ReadyForDeletion: "True" });
    await s.gone(Parent, "p");
    t.expect(await s.names(Part)).toEqual(["seen"]);
    t.expect((await s.get(Part, "seen")).metadata.annotations).not.toHaveProperty(["trueup.dev/pending-deletion"]);
  });

  test("still has what the earlier slots hold while it drains", { timeout: 120_000 }, async (t) => {
    const { build } = parts();
    const s = await overlooked(t, {
      children: { login: one(ConfigMap, { detached: true }), parts: many(Part, { drain: true }) },
      build: (context) => ({ login: map("login"), ...build(context) }),
    });
    await s.until(Part, "missed", ({ metadata }) => "trueup.dev/pending-deletion" in metadata.annotations);
    t.expect(await s.names(ConfigMap)).toEqual(["login"]);
    await s.report("missed", { ReadyForDeletion: "True" });
    await s.gone(Parent, "p");
    t.expect(await s.names(ConfigMap)).toEqual([]);
  });

  test("is released under the orphan policy", { timeout: 120_000 }, async (t) => {
    const s = await overlooked(t, parts(), { "trueup.dev/deletion-policy": "orphan" });
    await s.gone(Parent, "p");
    t.expect((await s.list(Part)).map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined, undefined]);
  });
});

describe.concurrent("a child that --cascade=orphan has let go, and that is still offered,", () => {
  async function expectKept(t, s) {
    await s.gone(Parent, "p");
    await s.settled();
    t.expect((await s.get(Part, "db")).metadata.ownerReferences).toBeUndefined();
  }

  test.for([
    ["a rule", { adopt: () => true }, undefined],
    ["an annotation", {}, "trueup.dev/adopt"],
  ])("by %s is not adopted again by a pass that began earlier", async ([, options, offer], t) => {
    const [entered, resume] = [gate(), gate()];
    let pause;
    const s = await run(t, { ...parts(options), resolve: () => pause?.() });
    if (offer)
      await s.apply(Part, { metadata: { name: "db", annotations: { [offer]: `${s.namespace}/p` } }, spec: {} });
    await s.writesDuring(() => s.set({ parts: { db: 1 } }));
    const before = s.childWrites().length;
    pause = () => (entered.open(), resume.opened);
    await s.report("db");
    await entered.opened;
    await s.delete(Parent, "p", { propagation: "Orphan" });
    await s.gone(Parent, "p");
    // Time for the watch to bring the orphaned child.
    await sleep(500);
    resume.open();
    await expectKept(t, s);
    t.expect(
      s
        .childWrites()
        .slice(before)
        .filter(({ code }) => code === 200),
    ).toEqual([]);
  });

  test("is not adopted again while the parent's watch lags", async (t) => {
    const s = await run(t, parts({ drain: true, adopt: () => true }));
    await s.writesDuring(() => s.set({ parts: { db: 1 } }));
    const [lag, passes] = [s.proxy.holdWatches({ resource: "parents" }), s.passes()];
    await s.delete(Parent, "p", { propagation: "Orphan" });
    await s.until(Parent, "p", ({ metadata }) => !metadata.finalizers.includes("orphan"));
    await t.expect.poll(() => s.passes()).toBeGreaterThan(passes);
    lag.lift();
    await s.settled();
    t.expect(s.childWrites()).toHaveLength(1);
    await expectKept(t, s);
  });
});
