import { setTimeout as sleep } from "node:timers/promises";
import { action, external, many, one } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { describe, test } from "vitest";
import { z } from "zod";
import { sharesScenario } from "../../operator/shares.js";
import { gate, map, operatorOf } from "../../support/engine.js";
import { Parent } from "../../support/resources.js";

const never = () => new Promise(() => {});

/** An operator whose action notes each run in `runs`. */
function stepping(runs, share, { work, timeoutSeconds = 3 } = {}) {
  const run = async ({ key, signal }) => {
    runs.push({ share, key, signal, at: performance.now() });
    await work?.();
  };
  return operatorOf({
    children: { step: action({ timeoutSeconds, run }), after: one(ConfigMap, { after: ["step"] }) },
    build: ({ parent: { spec } }) => ({ step: { key: spec.key }, after: map("after") }),
  });
}

const told = (runs) => runs.map(({ share, key }) => `${share} ${key}`);

describe.concurrent("an action of a parent that is relabelled", () => {
  test("is not repeated if it is done, and the next key does not wait", async (t) => {
    const runs = [];
    const s = await sharesScenario(t);
    const [, b] = await Promise.all(["a", "b"].map((name) => s.share(stepping(runs, name), `shard=${name}`)));
    await s.add("p", "a", { key: "1" });
    t.expect((await s.isReady()).status.inventory[0].state).toEqual({ key: "1", done: true });
    await s.move("p", "b", { key: "1", other: true });
    await s.isReady();
    await s.move("p", "b", { key: "2" });
    await s.isReady();
    t.expect(told(runs)).toEqual(["a 1", "b 2"]);
    t.expect(JSON.stringify(b.proxy.writes())).not.toContain("WaitingForHandover");
  });

  test.for([
    ["the same key", "1", false],
    ["another key", "2", false],
    ["the same key, in a share that starts later", "1", true],
  ])("is aborted in flight, and the old share's deadline is waited out before %s", async ([, key, startsLater], t) => {
    const runs = [];
    const s = await sharesScenario(t);
    const startNew = () => s.share(stepping(runs, "b", { timeoutSeconds: 0.5 }), "shard=b");
    await s.share(stepping(runs, "a", { work: never, timeoutSeconds: 5 }), "shard=a");
    if (!startsLater) await startNew();
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    await s.move("p", "b", { key });
    if (startsLater) await startNew();
    t.expect((await s.shows("WaitingForHandover")).message).toContain('Slot "step" waits 5 s');
    t.expect((await s.parent()).status.inventory[0].state).toMatchObject({ key: "1", runner: { selector: "shard=a" } });
    await s.isReady();
    t.expect(runs[0].signal.reason.message).toBe("The object is no longer in this share");
    t.expect(told(runs)).toEqual(["a 1", `b ${key}`]);
    t.expect(runs[1].at - runs[0].at).toBeGreaterThan(5000);
  });

  test("is recorded as done if it ends before its share hears of the move", async (t) => {
    const runs = [];
    const { open, opened } = gate();
    const s = await sharesScenario(t);
    const a = await s.share(stepping(runs, "a", { work: () => opened, timeoutSeconds: 600 }), "shard=a");
    await s.share(stepping(runs, "b"), "shard=b");
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    a.proxy.holdWatches({ resource: "parents" });
    await s.move("p", "b");
    await s.shows("WaitingForHandover");
    open();
    await s.isReady();
    t.expect(told(runs)).toEqual(["a 1"]);
    t.expect(a.writes()).not.toContain("configmaps after");
  });

  test("is recorded as done though the new share has added to the inventory meanwhile", async (t) => {
    const runs = [];
    const { open, opened } = gate();
    const s = await sharesScenario(t);
    const a = await s.share(stepping(runs, "a", { work: () => opened, timeoutSeconds: 600 }), "shard=a");
    const next = operatorOf({
      children: { far: one(ConfigMap, { detached: true }), step: action({ run: () => void runs.push({}) }) },
      build: ({ parent: { spec } }) => ({ far: map("far"), step: { key: spec.key } }),
    });
    const b = await s.share(next, "shard=b");
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    a.proxy.holdWatches({ resource: "parents" });
    await s.move("p", "b");
    await s.shows("WaitingForHandover");
    await b.settled();
    open();
    const { inventory } = (await s.isReady()).status;
    t.expect(told(runs)).toEqual(["a 1"]);
    t.expect(inventory.map(({ slot }) => slot)).toEqual(["step", "far"]);
  });

  test("is recorded as done though the new share adds to the inventory during the rescue", async (t) => {
    const runs = [];
    const work = gate();
    const s = await sharesScenario(t);
    const step = (share, opened, timeoutSeconds) => action({ timeoutSeconds, run: () => (runs.push(share), opened) });
    const described = (share, opened) =>
      operatorOf({
        children: { far: many(ConfigMap, { detached: true }), step: step(share, opened, 8) },
        build: ({ parent: { spec } }) => ({ far: spec.far ? [map("far")] : [], step: { key: "1" } }),
      });
    const a = await s.share(described("a", work.opened), "shard=a");
    await s.share(described("b"), "shard=b");
    await s.add("p", "a");
    await t.expect.poll(() => runs).toEqual(["a"]);
    a.proxy.holdWatches({ resource: "parents" });
    await s.move("p", "b");
    await s.shows("WaitingForHandover");
    a.proxy.after({ verb: "get", resource: "parents", skip: 1, times: 1 }, async () => {
      await s.move("p", "b", { far: true });
      await s.until(ConfigMap, "far");
    });
    work.open();
    await s.isReady();
    t.expect(runs).toEqual(["a"]);
  });

  test("is waited out by a share that did not see the parent leave and come back", async (t) => {
    const runs = [];
    const s = await sharesScenario(t);
    const b = await s.share(stepping(runs, "b"), "shard=b");
    await s.share(stepping(runs, "a", { work: never, timeoutSeconds: 5 }), "shard=a");
    await s.add("p", "b", { key: "1" });
    await s.isReady();
    await b.settled();
    b.proxy.holdWatches({ resource: "parents" });
    await s.move("p", "a", { key: "2" });
    await t.expect.poll(() => runs.length).toBe(2);
    await s.move("p", "b");
    // Before it repairs this, it reads the parent live.
    await s.delete(ConfigMap, "after");
    await s.isReady();
    t.expect(told(runs)).toEqual(["b 1", "a 2", "b 2"]);
    t.expect(runs[2].at - runs[1].at).toBeGreaterThan(5000);
  });

  test("is waited out from the parent's arrival, however late its first pass comes", async (t) => {
    const runs = [];
    const s = await sharesScenario(t);
    await s.share(stepping(runs, "a", { work: never, timeoutSeconds: 3 }), "shard=a");
    const b = await s.share(stepping(runs, "b"), "shard=b");
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    // With a child that b has let pass, its first pass has to wait for a list.
    const labels = { "trueup.dev/operator": "engine", "trueup.dev/parent-uid": (await s.parent()).metadata.uid };
    await s.client.create(ConfigMap, { metadata: { namespace: s.namespace, name: "passed", labels } });
    await b.settled();
    b.proxy.before({ verb: "list", resource: "configmaps", times: 1 }, () => sleep(4500));
    await s.move("p", "b");
    await s.isReady();
    t.expect(told(runs).at(-1)).toBe("b 1");
    t.expect(runs.at(-1).at - runs.at(-2).at).toBeGreaterThan(3000);
    t.expect(JSON.stringify(b.proxy.writes())).not.toContain("WaitingForHandover");
  });

  test("leaves nothing in the memory of a share that the parent leaves during the wait", async (t) => {
    const runs = [];
    const s = await sharesScenario(t);
    await s.share(stepping(runs, "a", { work: never, timeoutSeconds: 600 }), "shard=a");
    const b = await s.share(stepping(runs, "b"), "shard=b");
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    await s.move("p", "b");
    await s.shows("WaitingForHandover");
    t.expect(b.remembered()).toBeGreaterThan(0);
    await s.move("p", "c");
    await t.expect.poll(() => b.remembered()).toBe(0);
  });

  test("does not wait after a restart of its own share", async (t) => {
    const runs = [];
    const s = await sharesScenario(t);
    const first = await s.share(stepping(runs, "first", { work: never, timeoutSeconds: 600 }), "shard=a");
    await s.add("p", "a", { key: "1" });
    await t.expect.poll(() => runs.length).toBe(1);
    await first.running.stop({ graceSeconds: 0 });
    await s.share(stepping(runs, "second"), "shard in (a)");
    await s.isReady();
    t.expect(told(runs)).toEqual(["first 1", "second 1"]);
  });
});

describe.concurrent("an external of a parent that is relabelled", () => {
  /** The first call of `slowVerb` heeds no signal, and takes effect once the new share is waiting. */
  async function twoShares(t, slowVerb) {
    const { open, opened } = gate();
    const world = { things: 0, calls: [] };
    const call = (share, verb, effect) => async () => {
      world.calls.push(`${share} ${verb}`);
      if (share === "a" && verb === slowVerb) await opened;
      effect();
    };
    const s = await sharesScenario(t);
    for (const share of ["a", "b"]) {
      const thing = external({
        identity: z.object({ name: z.string() }),
        timeoutSeconds: 5,
        observe: async () => ({ exists: world.things > 0 }),
        create: call(share, "create", () => world.things++),
        delete: call(share, "delete", () => (world.things = 0)),
      });
      await s.share(
        operatorOf({ children: { thing }, build: () => ({ thing: { identity: { name: "x" } } }) }),
        `shard=${share}`,
      );
    }
    await s.add("p", "a");
    const move = async () => {
      await s.move("p", "b");
      await s.says('Slot "thing" waits 5 s');
      open();
    };
    return { s, world, move };
  }

  test("is not created twice", async (t) => {
    const { s, world, move } = await twoShares(t, "create");
    await t.expect.poll(() => world.calls).toEqual(["a create"]);
    await move();
    await s.isReady();
    t.expect(world).toEqual({ things: 1, calls: ["a create"] });
  });

  test("is not leaked by a teardown that overtakes its creation", async (t) => {
    const { s, world, move } = await twoShares(t, "create");
    await t.expect.poll(() => world.calls).toEqual(["a create"]);
    await s.delete(Parent, "p");
    await move();
    await s.gone(Parent, "p");
    t.expect(world).toEqual({ things: 0, calls: ["a create", "b delete"] });
  });

  test("has its teardown finished by the new share", async (t) => {
    const { s, world, move } = await twoShares(t, "delete");
    await s.isReady();
    await s.delete(Parent, "p");
    await t.expect.poll(() => world.calls).toContain("a delete");
    await move();
    await s.gone(Parent, "p");
    t.expect(world).toEqual({ things: 0, calls: ["a create", "a delete", "b delete"] });
  });

  test("is not created twice if it passes to another slot during the wait", async (t) => {
    let creates = 0;
    const code = {
      identity: z.object({ name: z.string() }),
      timeoutSeconds: 30,
      observe: async () => ({ exists: creates > 1 }),
      create: async () => (++creates === 1 ? never() : undefined),
      delete: async () => {},
    };
    const thing = { identity: { name: "x" } };
    const described = operatorOf({
      children: { passing: external(code), lasting: external({ ...code, retain: true }) },
      build: ({ parent: { spec } }) => ({ passing: spec.keep ? null : thing, lasting: spec.keep ? thing : null }),
    });
    const s = await sharesScenario(t);
    const [, b] = await Promise.all(["a", "b"].map((name) => s.share(described, `shard=${name}`)));
    await s.add("p", "a");
    await t.expect.poll(() => creates).toBe(1);
    await s.move("p", "b");
    await s.shows("WaitingForHandover");
    await s.move("p", "b", { keep: true });
    await b.settled();
    t.expect(creates).toBe(1);
    await s.shows("WaitingForHandover");
  });
});
