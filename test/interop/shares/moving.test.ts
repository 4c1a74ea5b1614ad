import { anyKind, controller, many, one, operator, plainController } from "trueup";
import { ConfigMap, Secret, Service } from "trueup/kinds";
import { describe, test } from "vitest";
import { childConcurrency } from "../../../src/controller/concurrency.js";
import { previewOperator } from "../../../src/operator/preview.js";
import { sharesScenario, twoShares } from "../../operator/shares.js";
import { kubeconfig } from "../../support/cluster.js";
import { gate, map, maps, operatorOf, readyOf } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";

describe.concurrent("a parent that is relabelled", () => {
  test("is not undone by a share that has yet to hear of it", async (t) => {
    const { s, a, b, clear } = await twoShares(t, operatorOf(maps()));
    await s.add("p", "a", { maps: { kept: "old", dropped: "old" } });
    await s.isReady();
    await clear();
    a.proxy.holdWatches({ resource: "parents" });
    await s.move("p", "b", { maps: { kept: "new", dropped: null } });
    await s.isReady();
    await t.expect.poll(() => a.held(Parent)).toEqual([]);
    await b.settled();
    t.expect(a.writes()).toEqual([]);
    t.expect((await s.list(ConfigMap)).map(({ data }) => data)).toEqual([{ key: "new" }]);
  });

  test("in its first pass, before it has a status, has its children found", async (t) => {
    const { s, a, b } = await twoShares(t, operatorOf(maps()));
    const { open, opened } = gate();
    const status = a.proxy.before({ subresource: "status" }, () => opened);
    await s.add("p", "a", { maps: { dropped: "x" } });
    await t.expect.poll(() => status.hits).toBe(1);
    await b.settled();
    // The watch has let that child pass once it has brought a later change.
    await s.add("q", "b", { maps: { later: "x" } });
    await s.ready(Parent, "q");
    await s.patch(ConfigMap, "later", { data: { other: "x" } });
    await b.settled();
    await s.move("p", "b", { maps: { dropped: null, kept: "x" } });
    await s.isReady();
    open();
    t.expect(await s.names(ConfigMap)).toEqual(["kept", "later"]);
  });

  test("is judged by the live list, and not by what a lagging watch brings after it", async (t) => {
    const seen = [];
    const definition = maps();
    const build = (context) => (
      seen.push(context.observed.maps.map(({ metadata }) => metadata.name)),
      definition.build(context)
    );
    const { s, b } = await twoShares(t, operatorOf({ ...definition, build }));
    const lag = b.proxy.holdWatches({ resource: "configmaps" });
    await s.add("p", "a", { maps: { kept: "x", dropped: "x" } });
    await s.isReady();
    await s.move("p", "a", { maps: { dropped: null } });
    await s.isReady();
    await s.move("p", "b");
    await t.expect.poll(() => b.held(ConfigMap)).toEqual(["kept"]);
    await b.settled();
    seen.length = 0;
    b.proxy.clearRequests();
    lag.lift();
    await s.patch(ConfigMap, "kept", { data: { other: "x" } });
    await b.settled();
    t.expect(new Set(seen.flat())).toEqual(new Set(["kept"]));
    t.expect([...b.writes(), ...b.reads()]).toEqual([]);
  });

  test("does not keep a child that is deleted while the list is on its way", async (t) => {
    const { s, b, clear } = await twoShares(t, operatorOf(maps()));
    await s.add("p", "a", { maps: { one: "x" } });
    await s.add("q", "b", { maps: { later: "x" } });
    await s.isReady();
    await clear();
    const { uid } = (await s.get(ConfigMap, "one")).metadata;
    b.proxy.after({ verb: "list", resource: "configmaps", times: 1 }, async () => {
      await s.delete(ConfigMap, "one");
      await s.delete(ConfigMap, "later");
      await s.until(ConfigMap, "later");
    });
    await s.move("p", "b");
    await s.until(ConfigMap, "one", ({ metadata }) => metadata.uid !== uid);
  });

  test("says so while its children cannot be listed, and plans nothing without them", async (t) => {
    let made = 0;
    const { s, b, clear } = await twoShares(
      t,
      operatorOf({
        children: { auth: one(Secret) },
        build: ({ observed }) => ({
          auth: Secret.plan({ metadata: { name: "auth" }, data: observed.auth?.data ?? { key: btoa(`${++made}`) } }),
        }),
      }),
    );
    await s.add("p", "a");
    await s.isReady();
    await clear();
    const before = made;
    const refusal = b.proxy.refuse({ verb: "list", resource: "secrets", code: 403, message: "not today" });
    await s.move("p", "b");
    await s.says("not today");
    refusal.lift();
    await s.isReady();
    t.expect(made).toBe(before);
    t.expect(b.writes().filter((write) => write.startsWith("secrets"))).toEqual([]);
  });

  test("has its pass aborted, even if it comes back at once", async (t) => {
    const signals = [];
    const resolve = ({ signal }) => (signals.push(signal) === 1 ? new Promise(() => {}) : undefined);
    const s = await sharesScenario(t);
    const a = await s.share(operatorOf({ ...maps(), resolve, timeoutSeconds: 1 }), "shard=a");
    await s.add("p", "a", { maps: { one: "x" } });
    await t.expect.poll(() => signals.length).toBe(1);
    await s.move("p", "b");
    await t.expect.poll(() => signals[0].reason?.message).toBe("The object is no longer in this share");
    await a.settled();
    t.expect(a.writes()).toEqual([]);
    t.expect(a.logs.filter(({ level }) => level === "error" || level === "warn")).toEqual([]);
    await s.move("p", "a");
    await s.isReady();
  });

  test("says why it waits if it comes back to a call that ignores its signal", async (t) => {
    const { open, opened } = gate();
    let calls = 0;
    const s = await sharesScenario(t);
    const a = await s.share(operatorOf({ ...maps(), resolve: () => (calls++, opened) }), "shard=a");
    await s.add("p", "a");
    await t.expect.poll(() => calls).toBe(1);
    await s.move("p", "b");
    await t.expect.poll(() => a.held(Parent)).toEqual([]);
    await s.move("p", "a");
    await t.expect.poll(async () => readyOf(await s.parent()).message).toContain("has not ended");
    t.expect(calls).toBe(1);
    open();
    await s.isReady();
  });

  test("in the middle of a batch of writes gets no more of them from its old share", async (t) => {
    const s = await sharesScenario(t);
    const a = await s.share(operatorOf(maps()), "shard=a");
    const { open, opened } = gate();
    const held = a.proxy.before({ verb: "write", resource: "configmaps" }, () => opened);
    const names = Array.from({ length: 3 * childConcurrency }, (_, at) => [`m${at}`, "x"]);
    await s.add("p", "a", { maps: Object.fromEntries(names) });
    await t.expect.poll(() => held.hits).toBe(childConcurrency);
    await s.move("p", "b");
    await t.expect.poll(() => a.held(Parent)).toEqual([]);
    open();
    await a.settled();
    t.expect(await s.names(ConfigMap)).toHaveLength(childConcurrency);
  });

  test("has its children in several namespaces listed at one version, if one watch covers them", async (t) => {
    const s = await sharesScenario(t, { otherNamespaces: 2 });
    const described = operatorOf({
      children: { far: many(ConfigMap, { detached: true }) },
      build: () => ({ far: s.otherNamespaces.map((namespace) => map("far", { key: "x" }, namespace)) }),
    });
    await s.share(described, "shard=a");
    const wide = await s.share(described, `shard=${s.namespace}`, { namespaces: undefined });
    await s.add("p", "a");
    await s.isReady();
    wide.proxy.clearRequests();
    await s.move("p", s.namespace);
    await t.expect.poll(() => wide.held(ConfigMap)).toEqual(["far", "far"]);
    t.expect([wide.reads(), wide.writes()]).toEqual([["list configmaps"], []]);
  });

  test("while no operator runs, and deleted, is cleaned up by its new share alone", async (t) => {
    const described = operatorOf(maps({ detached: true }));
    const { s, a, b } = await twoShares(t, described);
    await s.add("p", "a", { maps: { one: "x" } });
    await s.isReady();
    await Promise.all([a.running.stop(), b.running.stop()]);
    await s.move("p", "b");
    await s.delete(Parent, "p");
    const old = await s.share(described, "shard=a");
    await old.settled();
    t.expect(await s.names(ConfigMap)).toEqual(["one"]);
    await s.share(described, "shard=b");
    await s.gone(Parent, "p");
    t.expect([await s.names(ConfigMap), old.writes()]).toEqual([[], []]);
  });

  test("takes its detached, shared and anyKind children along, and the new share cleans them up", async (t) => {
    const described = operatorOf({
      children: {
        far: many(ConfigMap, { detached: true }),
        any: many(anyKind),
        part: one(ConfigMap, { shared: true }),
      },
      build: ({ parent: { spec } }) => ({
        far: [map("far", { key: "x" }, spec.namespace)],
        any: [Secret.plan({ metadata: { name: "any" }, stringData: { key: "x" } })],
        part: ConfigMap.part({ metadata: { name: "theirs" }, data: { ours: "x" } }),
      }),
    });
    const { s, a, b, settled, clear } = await twoShares(t, described, { otherNamespaces: 1 });
    const far = { namespace: s.otherNamespaces[0], name: "far" };
    await s.apply(ConfigMap, { metadata: { name: "theirs" }, data: { theirs: "x" } });
    await s.add("p", "a", { namespace: far.namespace });
    await s.isReady();
    await clear();
    await s.move("p", "b");
    await settled();
    t.expect([...a.writes(), ...b.writes()]).toEqual([]);
    t.expect([a.held(Secret), b.held(Secret), a.remembered()]).toEqual([[], ["any"], 0]);
    await s.patch(ConfigMap, far, { data: { key: "drift" } });
    await s.until(ConfigMap, far, ({ data }) => data.key === "x");
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.find(ConfigMap, far)).toBeUndefined();
    t.expect((await s.get(ConfigMap, "theirs")).data).toEqual({ theirs: "x" });
    t.expect(a.writes()).toEqual([]);
  });

  test("has its anyKind children listed into a watch that another parent has opened", async (t) => {
    const described = operatorOf({
      children: { any: many(anyKind) },
      build: ({ parent }) => ({ any: [map(parent.metadata.name)] }),
    });
    const { s, b, settled, clear } = await twoShares(t, described);
    await s.add("q", "b");
    await s.ready(Parent, "q");
    await s.add("p", "a");
    await s.isReady();
    await clear();
    await s.move("p", "b");
    await settled();
    t.expect([b.held(ConfigMap), b.writes(), b.reads()]).toEqual([["p", "q"], [], ["list configmaps"]]);
  });

  test("keeps its children if it is foreign", async (t) => {
    const services = controller(Service, {
      children: { note: one(ConfigMap) },
      build: ({ parent }) => ({ note: map(parent.metadata.name) }),
    });
    const { s, a, b, settled, clear } = await twoShares(t, operator({ name: "engine", controllers: [services] }));
    await s.apply(Service, { metadata: { name: "web", labels: { shard: "a" } }, spec: { clusterIP: "None" } });
    await s.until(ConfigMap, "web");
    await clear();
    await s.patch(Service, "web", { metadata: { labels: { shard: "b" } } });
    await t.expect.poll(() => b.held(ConfigMap)).toEqual(["web"]);
    await settled();
    t.expect([...a.writes(), ...a.held(ConfigMap)]).toEqual([]);
    await s.delete(ConfigMap, "web");
    await s.until(ConfigMap, "web");
    t.expect(a.writes()).toEqual([]);
  });

  test("is never shown to a plain controller as gone", async (t) => {
    const calls = { a: [], b: [] };
    const s = await sharesScenario(t);
    const plain = (name) => {
      const reconcile = async ({ object, signal }) => {
        calls[name].push(object?.metadata.labels.shard ?? "gone");
        if (object?.spec.hang) await new Promise((resolve) => signal.addEventListener("abort", resolve));
      };
      return operator({ name: "engine", controllers: [plainController(Parent, { reconcile })] });
    };
    const [a, b] = await Promise.all(["a", "b"].map((name) => s.share(plain(name), `shard=${name}`)));
    await s.add("p", "a", { hang: true });
    await t.expect.poll(() => calls.a).toEqual(["a"]);
    await s.move("p", "b", { hang: null });
    await Promise.all([a.settled(), b.settled()]);
    await s.delete(Parent, "p");
    await Promise.all([a.settled(), b.settled()]);
    t.expect(calls).toEqual({ a: ["a"], b: ["b", "gone"] });
  });
});

describe.concurrent("a share", () => {
  test("restarts with one list of each kind and no write, however late the parents are listed", async (t) => {
    const { s, a, clear } = await twoShares(t, operatorOf(maps()));
    for (const [name, shard] of Object.entries({ p: "a", q: "a", r: "b" })) {
      await s.add(name, shard, { maps: { [name]: "x" } });
      await s.ready(Parent, name);
    }
    await clear();
    await a.running.stop();
    const late = () => new Promise((resolve) => setTimeout(resolve, 500));
    const prepare = (proxy) => proxy.after({ verb: "list", resource: "parents" }, late);
    const again = await s.share(operatorOf(maps()), "shard=a", { prepare });
    await again.settled();
    t.expect([again.reads(), again.writes()]).toEqual([["list parents", "list configmaps"], []]);
    t.expect(again.held(ConfigMap)).toEqual(["p", "q"]);
  });

  test("does not take another share's child, and hears when that name is free", async (t) => {
    const { s, b } = await twoShares(t, operatorOf(maps()));
    await s.add("q", "a", { maps: { wanted: "first" } });
    await s.ready(Parent, "q");
    await s.add("p", "b", { maps: { wanted: "second" } });
    await s.shows("ChildConflict");
    await b.settled();
    await s.move("q", "a", { maps: null });
    await s.isReady();
    t.expect((await s.get(ConfigMap, "wanted")).data).toEqual({ key: "second" });
  });

  test("reads the parents of other shares, and leaves an unlabelled child to the main share's controller", async (t) => {
    const outer = controller(Parent, {
      children: { part: one(Part) },
      reads: { parents: Parent },
      resolve: async ({ read }) => (await read.parents.list()).length,
      build: () => ({ part: Part.plan({ metadata: { name: "inner" }, spec: {} }) }),
      status: (_context, count) => ({ count }),
    });
    const inner = controller(Part, { children: { map: one(ConfigMap) }, build: () => ({ map: map("innermost") }) });
    const described = operator({ name: "engine", controllers: [outer, inner] });
    const s = await sharesScenario(t);
    const a = await s.share(described, "shard=a");
    await s.add("other", "b");
    await s.add("p", "a");
    await s.until(Part, "inner");
    await a.settled();
    t.expect(readyOf(await s.parent()).message).toContain("Part");
    const main = await s.share(described, "!shard");
    t.expect((await s.isReady()).status.count).toBe(2);
    await Promise.all([a.settled(), main.settled()]);
    t.expect([a.held(ConfigMap), main.held(ConfigMap)]).toEqual([[], ["innermost"]]);
  });

  test("is all that a plan shows", async (t) => {
    const { s, clear } = await twoShares(t, operatorOf(maps()));
    for (const name of ["a", "b"]) await s.add(name, name, { maps: { [name]: "x" } });
    await Promise.all(["a", "b"].map((name) => s.ready(Parent, name)));
    await clear();
    const next = operatorOf({ ...maps(), build: () => ({ maps: [] }) });
    const { controllers } = await previewOperator(next, { kubeconfig, namespaces: [s.namespace], selector: "shard=b" });
    const effects = controllers[0].parents.flatMap((preview) => preview.effects);
    t.expect(effects.map(({ verb, key }) => `${verb} ${key.name}`)).toEqual(["delete b"]);
  });
});
