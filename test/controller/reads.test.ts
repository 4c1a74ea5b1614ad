import { many, one } from "trueup";
import { ConfigMap, Namespace, Secret } from "trueup/kinds";
import { describe, test } from "vitest";
import { insideOf } from "../../src/operator/start.js";
import { map, operatorOf, run } from "../support/engine.js";
import { Parent, Part } from "../support/resources.js";
import { echo, echoes, named, part } from "./echo.js";

describe.concurrent("tracked reads", () => {
  test("a missing input is named and awaited without errors or retries, and each change is followed", async (t) => {
    const s = await run(t, named);
    await s.set({ from: "in" });
    t.expect((await s.shows("DependencyNotReady")).message).toBe(`Part ${s.namespace}/in does not exist`);
    await s.settled();
    t.expect(s.passes()).toBe(1);
    const delays = [];
    for (const text of ["first", "second", "third"]) {
      await s.apply(Part, part("in", { text }));
      const arrived = Date.now();
      await echoes(s, text);
      delays.push(s.writes({ name: "out" }).at(-1).time - arrived);
    }
    // The best of three, since a busy machine can stall any one of them.
    t.expect(Math.min(...delays)).toBeLessThan(1000);
    await s.isReady();
    t.expect(new Set(s.logs.flatMap(({ trigger }) => trigger ?? []))).toEqual(
      new Set(["created", `input Part ${s.namespace}/in`]),
    );
    t.expect(s.logs.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
    await s.delete(Part, "in");
    await s.shows("DependencyNotReady");
    t.expect(await s.names(ConfigMap)).toEqual(["out"]);
  });

  test("an input that changes just after it was read is not missed", async (t) => {
    const s = await run(t, named);
    s.proxy.after({ verb: "get", resource: "parts", times: 1 }, () => s.apply(Part, part("in", { text: "late" })));
    await s.set({ from: "in" });
    t.expect((await echoes(s, "late")).data.key).toBe("late");
  });

  test("a parent is no longer woken by what it no longer reads, and nothing is held once it is gone", async (t) => {
    const s = await run(t, undefined);
    const [loop] = insideOf(await s.start(operatorOf(named))).loops;
    await Promise.all(["a", "b"].map((name) => s.apply(Part, part(name, { text: name }))));
    await s.set({ from: "a" });
    await echoes(s, "a");
    await s.set({ from: "b" });
    await s.set({ from: "missing" }, "waiting");
    await s.settled();
    const passes = s.passes();
    await s.apply(Part, part("a", { text: "changed" }));
    await s.settled();
    t.expect(s.passes()).toBe(passes);
    t.expect(loop.remembered).toBeGreaterThan(0);
    await Promise.all(["p", "waiting"].map((name) => s.delete(Parent, name)));
    await s.settled();
    t.expect(loop.remembered).toBe(0);
  });

  test("parents share one request for an input, which is watched as metadata alone", async (t) => {
    const s = await run(t, {
      reads: { secrets: Secret },
      children: { none: many(ConfigMap) },
      resolve: ({ read }) => read.secrets.get("in"),
      build: ({ inputs }) => ({ none: Object.keys(inputs.metadata.annotations).map((name) => map(name)) }),
    });
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "{}" };
    await s.apply(Secret, { metadata: { name: "in", annotations }, stringData: { a: "b" } });
    await s.settled();
    for (const name of ["p", "q", "r"]) await s.set({}, name).then(() => s.ready(Parent, name));
    t.expect(s.proxy.requests.filter(({ verb, resource }) => verb === "get" && resource === "secrets")).toHaveLength(1);
  });

  test("reads chain, and find makes an input optional", async (t) => {
    const s = await run(
      t,
      echo(async ({ read }) => (await read.parts.find((await read.parts.get("pointer")).spec.to))?.spec.text),
    );
    await s.apply(Part, part("pointer", { to: "target" }));
    await s.set();
    await echoes(s, "undefined");
    await s.apply(Part, part("target", { text: "found" }));
    t.expect((await echoes(s, "found")).data.key).toBe("found");
  });

  test("a list follows objects into and out of its selector, and no others", async (t) => {
    const s = await run(
      t,
      echo(async ({ read }) => (await read.parts.list({ tier: "web" })).map(({ metadata }) => metadata.name)),
    );
    await s.set();
    await echoes(s, "");
    for (const name of ["b", "a"]) await s.apply(Part, part(name, {}, { labels: { tier: "web" } }));
    await echoes(s, "a,b");
    await s.apply(Part, part("b", {}, { labels: { tier: "db" } }));
    await echoes(s, "a");
    await s.settled();
    const passes = s.passes();
    await s.apply(Part, part("b", { changed: true }, { labels: { tier: "db" } }));
    await s.settled();
    t.expect(s.passes()).toBe(passes);
  });

  const texts = async ({ parent: { spec }, read }) =>
    (await read.parts.list({ tier: spec.tier }, { namespace: spec.in })).map((each) => each.spec.text);
  const asked = (s, verb) => s.proxy.requests.filter((each) => each.verb === verb && each.resource === "parts");

  test("a selector costs no list, and a change to a member fetches that member alone", async (t) => {
    const s = await run(t, echo(texts));
    for (const text of ["b", "a"]) await s.apply(Part, part(text, { text }, { labels: { tier: "web" } }));
    await s.apply(Part, part("other"));
    await s.settled();
    s.proxy.clearRequests();
    await s.set({ tier: "web" });
    await echoes(s, "a,b");
    await s.apply(Part, part("b", { text: "B" }, { labels: { tier: "web" } }));
    await echoes(s, "a,B");
    t.expect(asked(s, "list")).toEqual([]);
    t.expect(
      asked(s, "get")
        .map(({ name }) => name)
        .sort(),
    ).toEqual(["a", "b", "b"]);
  });

  test("a selector with many members costs one list", async (t) => {
    const s = await run(t, echo(texts));
    const names = Array.from({ length: 51 }, (_, n) => String(10 + n));
    await Promise.all(names.map((text) => s.apply(Part, part(text, { text }, { labels: { tier: "web" } }))));
    await s.settled();
    s.proxy.clearRequests();
    await s.set({ tier: "web" });
    await echoes(s, names.join());
    t.expect([asked(s, "list").length, asked(s, "get").length]).toEqual([1, 0]);
  });

  test("selectors in an unwatched namespace share one watch, which ends with the last", async (t) => {
    const reads = { parts: { kind: Part, crossNamespace: true } };
    const s = await run(t, { reads, children: {}, resolve: texts, build: () => ({}) });
    const namespace = `${s.namespace}-far`;
    const watches = () => s.proxy.openWatches.filter((watch) => watch.namespace === namespace);
    await s.apply(Namespace, { metadata: { name: namespace } });
    await s.apply(Part, part("in", {}, { namespace, labels: { tier: "a" } }));
    for (const tier of ["a", "b", "c"]) await s.set({ tier, in: namespace }, tier).then(() => s.ready(Parent, tier));
    await t.expect.poll(watches).toHaveLength(1);
    t.expect(asked(s, "list").filter((list) => list.namespace === namespace)).toHaveLength(1);
    for (const tier of ["a", "b", "c"]) await s.delete(Parent, tier);
    await t.expect.poll(watches).toEqual([]);
  });

  test("a controller reads its own child with find, and is woken by creating it", async (t) => {
    const s = await run(t, {
      reads: { maps: ConfigMap },
      children: { own: one(ConfigMap), out: one(ConfigMap) },
      resolve: ({ read }) => read.maps.find("own"),
      build: ({ inputs }) => ({ own: map("own"), out: map("out", { key: inputs?.metadata.uid ?? "" }) }),
    });
    await s.set();
    const { uid } = (await s.until(ConfigMap, "own")).metadata;
    t.expect((await echoes(s, uid)).data.key).toBe(uid);
  });

  const elsewhere = async ({ parent, read }) =>
    (await read.parts.get({ namespace: parent.spec.in, name: "in" })).spec.text;

  test("a read stays in the parent's namespace unless declared otherwise", async (t) => {
    const s = await run(t, echo(elsewhere));
    await s.set({ in: "kube-system" });
    t.expect((await s.shows("InvalidRead")).message).toContain("crossNamespace: true");
    t.expect(s.proxy.requests.filter(({ namespace }) => namespace === "kube-system")).toEqual([]);
  });

  test.for(["watched", "unwatched"])("a declared read in a %s namespace is followed", async (which, t) => {
    const s = await run(t, echo(elsewhere, { parts: { kind: Part, crossNamespace: true } }), { otherNamespaces: 1 });
    const namespace = which === "watched" ? s.otherNamespaces[0] : `${s.namespace}-far`;
    await s.apply(Namespace, { metadata: { name: namespace } });
    await s.set({ in: namespace });
    await s.shows("DependencyNotReady");
    await s.apply(Part, part("in", { text: "far" }, { namespace }));
    t.expect((await echoes(s, "far")).data.key).toBe("far");
  });

  test.for(["", "../secrets/x", "a%2Fb"])("the name %j is refused without a request", async (from, t) => {
    const s = await run(t, named);
    await s.set({ from });
    await s.shows("InvalidRead");
    t.expect(s.proxy.requests.filter(({ verb }) => verb === "get")).toEqual([]);
  });

  test.for(["Team A", "a/b", " a"])(
    "a list in the namespace %j stalls, and does not pass for empty",
    async (name, t) => {
      const list = async ({ parent, read }) => `${(await read.parts.list({}, { namespace: parent.spec.in })).length}`;
      const s = await run(t, echo(list, { parts: { kind: Part, crossNamespace: true } }));
      await s.set({ in: name });
      t.expect((await s.says(JSON.stringify(name))).reason).toBe("InvalidRead");
      t.expect(s.childWrites()).toEqual([]);
    },
  );

  test("a list with allNamespaces: false stays in its namespace", async (t) => {
    const list = async ({ read }) => `${(await read.parts.list({}, { allNamespaces: false })).length}`;
    const s = await run(t, echo(list, { parts: { kind: Part, crossNamespace: true } }), { otherNamespaces: 1 });
    await s.apply(Part, part("far", { text: "far" }, { namespace: s.otherNamespaces[0] }));
    await s.set().then(s.isReady);
    t.expect((await s.get(ConfigMap, "out")).data.key).toBe("0");
  });

  test.for([
    ["", "it must be a map"],
    ["web", "it must be a map"],
    [[], "it must be a map"],
    [{ matchLabels: 5 }, "matchLabels must be a map"],
    [{ matchExpressions: {} }, "matchExpressions must be a list"],
    [{ matchLabels: { "bad key!": "a" } }, 'the key "bad key!"'],
    [{ matchExpressions: [{ key: "a", operator: "Like" }] }, 'the operator "Like"'],
  ])("a list with %j stalls, since no retry could mend it", async ([selector, message], t) => {
    const list = async ({ parent, read }) => `${(await read.parts.list(parent.spec.selector)).length}`;
    const s = await run(t, echo(list));
    await s.set({ selector });
    t.expect((await s.says(message)).reason).toBe("InvalidRead");
  });
});
