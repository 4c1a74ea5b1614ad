import { controller, many, one, operator, plainController } from "trueup";
import { ConfigMap, Secret } from "trueup/kinds";
import { describe, test } from "vitest";
import { twoShares } from "../../operator/shares.js";
import { gate, map, maps, operatorOf, parts } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";

const drainRequest = () => ({ "trueup.dev/pending-deletion": new Date().toISOString() });

describe.concurrent("a parent whose children its new share has yet to list", () => {
  test("keeps the record of a child that was made once, if it moves on meanwhile", async (t) => {
    const described = operatorOf({
      children: { auth: one(Secret), init: one(ConfigMap, { once: true }) },
      build: ({ observed }) => ({
        auth: Secret.plan({ metadata: { name: "auth" }, stringData: { key: "x" } }),
        init: observed.auth ? map("init") : null,
      }),
    });
    const { s, b, settled, clear } = await twoShares(t, described);
    await s.add("p", "a");
    await s.isReady();
    await s.delete(ConfigMap, "init");
    await clear();
    const { open, opened } = gate();
    const list = b.proxy.before({ verb: "list", resource: "secrets", times: 1 }, () => opened);
    await s.move("p", "b");
    await t.expect.poll(() => list.hits).toBe(1);
    await s.move("p", "a");
    await t.expect.poll(() => b.held(Parent)).toEqual([]);
    open();
    await b.settled();
    await settled();
    t.expect([b.writes(), await s.names(ConfigMap)]).toEqual([[], []]);
  });

  test("is not called drained while the list fails", async (t) => {
    const { s, b, clear } = await twoShares(t, operatorOf(parts({ drain: true })));
    await s.add("p", "a", { parts: { db: 1 } });
    await s.report("db");
    await s.isReady();
    await s.annotate(Parent, "p", drainRequest());
    await s.shows("Draining");
    await clear();
    const refusal = b.proxy.refuse({ verb: "list", resource: "parts", code: 403, message: "not today" });
    await s.move("p", "b");
    await s.says("not today");
    refusal.lift();
    await s.shows("Draining");
    t.expect(JSON.stringify(b.proxy.writes())).not.toContain('"Drained"');
  });

  test("is not called drained after a restart either, while their kind cannot be watched", async (t) => {
    const described = operatorOf(parts({ drain: true }));
    const { s, a } = await twoShares(t, described);
    await s.add("p", "a", { parts: { db: 1 } });
    await s.report("db");
    await s.isReady();
    await a.running.stop();
    await s.annotate(Parent, "p", drainRequest());
    const prepare = (proxy) => proxy.refuse({ resource: "parts", code: 403, message: "not today" });
    void s.share(described, undefined, { prepare });
    await s.says("not today");
  });

  test("is not Ready while the list fails, and a dropped child may be left", async (t) => {
    const described = operatorOf({
      children: { old: many(ConfigMap), next: many(Part) },
      build: ({ parent: { spec } }) => ({
        old: spec.isNext ? [] : [map("old")],
        next: spec.isNext ? [Part.plan({ metadata: { name: "next" }, spec: {} })] : [],
      }),
    });
    const { s, b, clear } = await twoShares(t, described);
    await s.add("p", "a");
    await s.isReady();
    await s.move("p", "a", { isNext: true });
    await s.shows("WaitingForChildren");
    await clear();
    const refusal = b.proxy.refuse({ verb: "list", resource: "configmaps", code: 403, message: "not today" });
    await s.move("p", "b");
    await s.report("next");
    await s.says("not today");
    refusal.lift();
    await s.isReady();
    t.expect(await s.names(ConfigMap)).toEqual([]);
  });
});

describe.concurrent("a parent that moves to a share whose watch lags", () => {
  const input = (name, key) => ({ metadata: { name, labels: { is: "input" } }, stringData: { key } });
  const copying = (resolve) =>
    operatorOf({
      reads: { secrets: Secret },
      children: { copy: one(ConfigMap) },
      resolve,
      build: ({ parent, inputs }) => ({ copy: map(parent.metadata.name, { key: inputs }) }),
    });

  test.for([
    ["an object", async ({ read }) => atob((await read.secrets.get("first")).data.key), "first", "new"],
    ["a list", async ({ read }) => `${(await read.secrets.list({ is: "input" })).length}`, "second", "2"],
  ])("is not planned from %s as that share read it earlier", async ([, resolve, written, expected], t) => {
    const { s, b, clear } = await twoShares(t, copying(resolve));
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
    const { s, b, clear } = await twoShares(t, copying(resolve));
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
    build: ({ parent }) => ({
      part: ConfigMap.part({ metadata: { name: "one" }, data: { key: parent.spec.maps.one } }),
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
});
