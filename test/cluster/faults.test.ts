import { controller, defineResource, one, operator } from "trueup";
import { ConfigMap, CustomResourceDefinition } from "trueup/kinds";
import { startControlPlane } from "trueup/testing";
import { describe, test } from "vitest";
import { z } from "zod";
import { mapConcurrently } from "../../src/controller/concurrency.js";
import { insideOf } from "../../src/operator/start.js";
import { fromSource, start } from "../support/cluster.js";
import { gate, map, maps, run } from "../support/engine.js";
import { Parent, Part } from "../support/resources.js";

const own = {
  children: { map: one(ConfigMap) },
  build: ({ parent }) => ({ map: map(parent.metadata.name, parent.spec.data) }),
};

test("a pass that outlasts its operator opens no watch", async (t) => {
  const s = await run(t, maps());
  const { caches } = insideOf(await s.start()).runtime.cluster;
  await s.kill();
  t.expect(caches.follow(ConfigMap, { namespace: s.namespace, name: "a" }).cache.stopped).toBe(true);
  t.expect(caches.openLabelled(Part).cache.stopped).toBe(true);
});

test("a listener that throws does not silence an object in the other caches of its kind", async (t) => {
  const s = await run(t, maps());
  const { cluster } = insideOf(await s.start()).runtime;
  const [first, second] = [cluster.caches.metadata(Part), cluster.caches.whole(Part)];
  await Promise.all([first.settled, second.settled]);
  s.proxy.holdWatches();
  const stopThrowing = first.subscribe({ changed: () => t.expect.unreachable("a broken listener") });
  const heard = [];
  second.subscribe({ changed: ({ object }) => heard.push(object.metadata.labels.n) });
  const write = (n) =>
    cluster.apply(
      Part,
      { metadata: { namespace: s.namespace, name: "a", labels: { n } }, spec: {} },
      { fieldManager: "test", origin: "test" },
    );
  await t.expect(write("1")).rejects.toThrow("a broken listener");
  stopThrowing();
  await write("2");
  t.expect(heard).toEqual(["1", "2"]);
});

describe.concurrent("promise 7, never blind", () => {
  test("an edit made while the connection is silent is reconciled within 45 s", async (t) => {
    const s = await run(t, maps());
    await s.set({ maps: { a: "1", b: "1" } });
    await s.isReady();
    await s.settled();
    s.proxy.goSilent();
    const began = performance.now();
    await s.set({ maps: { a: "2", b: "1" } });
    await s.delete(ConfigMap, "b");
    await s.isReady();
    await s.until(ConfigMap, "b");
    t.expect(performance.now() - began).toBeLessThan(45_000);
    t.expect(s.logs.some(({ level, msg }) => level === "warn" && msg.startsWith("Cannot watch"))).toBe(true);
  });

  test("nothing is lost when the API server is killed and restarted", { timeout: 180_000 }, async (t) => {
    const plane = await startControlPlane({ resources: [Parent], controllers: false });
    t.onTestFinished(() => plane.stop());
    const s = await run(t, maps(), { kubeconfig: plane.kubeconfig, timeoutSeconds: 90 });
    await s.set({ maps: { a: "1", b: "1" } });
    await s.isReady();
    // The operator can hear of the edit before the test has its answer, which the kill would cut off.
    const edited = gate();
    const killed = s.proxy.before({ verb: "apply", times: 1 }, () => edited.opened.then(() => plane.killApiServer()));
    await s.set({ maps: { a: "2", b: "1" } });
    edited.open();
    await killed.spent;
    await t.expect.poll(() => s.logs.some(({ level }) => level === "error")).toBe(true);
    await plane.restartApiServer();
    await s.delete(ConfigMap, "b");
    await s.isReady();
    await s.until(ConfigMap, "b");
    t.expect((await s.get(ConfigMap, "a")).data.key).toBe("2");
  });

  test(
    "across 50 cut watches and a 410, a deletion in the gap is seen once, and sockets do not pile up",
    { timeout: 180_000 },
    async (t) => {
      const s = await run(t, maps());
      await s.set({ maps: { a: "1", b: "0" } });
      await s.isReady();
      const sockets = s.proxy.openSockets;
      const watching = () => t.expect.poll(() => s.proxy.openWatches.length, { interval: 5 }).toBe(2);
      for (let round = 1; round <= 25; round++) {
        await watching();
        t.expect(s.proxy.cutWatches().hits).toBe(2);
        await watching();
        // Events on both watches show that they work, so that the next cut meets no backoff.
        await s.set({ maps: { a: "1", b: String(round) } });
        await s.isReady();
      }
      await s.settled();
      const held = s.proxy.holdWatches({ resource: "configmaps" });
      await s.delete(ConfigMap, "a");
      const expired = s.proxy.expireResourceVersion({ resource: "configmaps" });
      s.proxy.cutWatches({ resource: "configmaps" });
      held.lift();
      await s.until(ConfigMap, "a");
      await s.settled();
      const woken = s.logs.filter(({ trigger }) => trigger === `ConfigMap ${s.namespace}/a`);
      t.expect([expired.hits, new Set(woken.map(({ reconcileID }) => reconcileID)).size]).toEqual([1, 1]);
      t.expect(s.writes({ name: "a" })).toHaveLength(2);
      t.expect(s.proxy.openSockets).toBeLessThanOrEqual(sockets + 3);
    },
  );

  test("after twenty 429s it catches up, having waited as told and logged it", async (t) => {
    const s = await run(t, maps());
    const names = ["a", "b", "c", "d"];
    s.proxy.refuse({ code: 429, retryAfterSeconds: 1, verb: "apply", times: 20 });
    await s.set({ maps: Object.fromEntries(names.map((name) => [name, "1"])) });
    await s.isReady();
    for (const name of names) {
      const times = s.writes({ name }).map(({ time }) => time);
      for (let n = 1; n < times.length; n++) t.expect(times[n] - times[n - 1]).toBeGreaterThanOrEqual(990);
    }
    t.expect(s.writes({ verb: "apply" })).toHaveLength(24);
    t.expect(s.logs.filter(({ level, code }) => level === "warn" && code === 429)).toHaveLength(20);
  });

  test("text in any script survives split chunks", async (t) => {
    const s = await run(t, own);
    s.proxy.splitChunks({ seed: 7, maxBytes: 5 });
    const data = { text: "Ελληνικά русский 日本語 العربية हिन्दी 👩‍👩‍👧 \u2028\n" };
    await s.set({ data });
    await s.isReady();
    t.expect((await s.get(ConfigMap, "p")).data).toEqual(data);
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);
  });

  test("a watch that is refused is named in the log and in the status, and is tried again", async (t) => {
    const s = await run(t, maps());
    await s.stop();
    const refusal = s.proxy.refuse({ code: 403, resource: "configmaps", message: "configmaps is forbidden" });
    await s.set({ maps: { a: "1" } });
    await s.start();
    t.expect((await s.shows("ProgressingWithRetry")).message).toMatch(
      /forbidden.*Grant the operator list and watch on configmaps/,
    );
    t.expect(s.logs.some(({ level, msg }) => level === "error" && msg.startsWith("Cannot watch ConfigMap"))).toBe(true);
    refusal.lift();
    await s.isReady();
  });

  test("a CRD that is missing is named, and picked up when it arrives", async (t) => {
    const s = await run(t, undefined);
    const Late = defineResource({ apiVersion: `${s.namespace}.test.trueup.dev/v1`, kind: "Late", spec: z.object({}) });
    await s.start(operator({ name: "late", controllers: [controller(Late, { children: {}, build: () => ({}) })] }));
    t.expect(s.logs.find(({ level }) => level === "error").msg).toMatch(
      /Cannot watch Late.*(CRD|CustomResourceDefinition)/,
    );
    await s.apply(CustomResourceDefinition, Late.crd);
    await t.expect.poll(() => s.apply(Late, { metadata: { name: "x" }, spec: {} })).toBeDefined();
    await s.ready(Late, "x");
  });
});

describe.concurrent("one object does not hold up the others", () => {
  test(
    "after a restart with 200 objects and constant edits to ten, all get a pass, and edits go first",
    { timeout: 180_000 },
    async (t) => {
      const order = [];
      const names = Array.from({ length: 200 }, (_, n) => `n${String(n).padStart(3, "0")}`);
      const busy = names.slice(-10);
      const resolve = async ({ parent: { metadata } }) => {
        order.push(metadata.name);
        // Each pass of a busy object is followed by another edit, so there is always fresh work.
        if (busy.includes(metadata.name) && new Set(order).size < 200) {
          await s.annotate(Parent, metadata.name, { edit: String(order.length) });
        }
        await new Promise((done) => setTimeout(done, 10));
      };
      const s = await run(t, undefined);
      await mapConcurrently(names, 8, (name) => s.set({}, name));
      const { open, opened } = gate();
      const parents = controller(Parent, {
        concurrency: 2,
        children: {},
        resolve: (c) => opened.then(() => resolve(c)),
        build: () => ({}),
      });
      await s.start(operator({ name: "busy", controllers: [parents] }));
      await Promise.all(busy.map((name) => s.annotate(Parent, name, { edit: "first" })));
      open();
      await t.expect.poll(() => new Set(order).size, { timeout: 80_000 }).toBe(200);
      for (const name of busy) t.expect(order.indexOf(name)).toBeLessThan(100);
      t.expect(order.length).toBeGreaterThan(250);
    },
  );

  test("a stage that hangs, and a malformed spec, are reported while the others go on", async (t) => {
    const s = await run(t, {
      ...own,
      timeoutSeconds: 4,
      resolve: ({ parent }) => parent.spec.hang && new Promise(() => {}),
    });
    await s.set({ hang: true }, "hangs");
    await s.set({ even: 1 }, "malformed");
    await s.set();
    await s.isReady();
    await s.reason(Parent, "malformed", "InvalidSpec");
    t.expect((await s.reason(Parent, "hangs", "ProgressingWithRetry")).message).toBe("resolve: no answer within 4 s");
  });

  test.for([1.7, 2.5, 4])("a child of %f MB is terminal", async (megabytes, t) => {
    const big = Part.plan({ metadata: { name: "big" }, spec: { text: "x".repeat(megabytes * 1e6) } });
    const s = await run(t, { children: { big: one(Part) }, build: () => ({ big }) });
    await s.set();
    t.expect((await s.shows("ChildRejected")).message).toMatch(/large/);
    await s.settled();
    t.expect(s.childWrites()).toHaveLength(1);
  });
});

test.concurrent("a stopped operator leaves no socket, timer or process behind", async (t) => {
  const s = await run(t, undefined);
  await s.apply(ConfigMap, map("taken").body);
  await s.set({ name: "taken" });
  await s.set({ fail: true }, "failing");
  const program = start(process.execPath, [
    ...fromSource,
    "test/cluster/start-and-stop.ts",
    s.proxy.kubeconfig,
    s.namespace,
  ]);
  await Promise.all([s.shows("ChildConflict"), s.reason(Parent, "failing", "ProgressingWithRetry")]);
  // Nothing calls process.exit, so the program ends only if nothing keeps it alive.
  const { code, stdout } = await program.kill("SIGTERM");
  t.expect([code, JSON.parse(stdout)]).toEqual([0, []]);
  await t.expect.poll(() => s.proxy.openSockets).toBe(0);
});
