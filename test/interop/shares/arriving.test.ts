import { many, one } from "trueup";
import { ConfigMap, Secret } from "trueup/kinds";
import { describe, test } from "vitest";
import { twoShares } from "../../operator/shares.js";
import { gate, map, operatorOf, parts, readyOf } from "../../support/engine.js";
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

  test.for([
    ["alone", {}],
    ["beside an empty slot of that kind", { spare: many(Part) }],
  ])(
    "is not called drained after a restart while their kind cannot be watched, with the slot %s",
    async ([, more], t) => {
      const described = operatorOf({
        children: { ...more, db: many(Part, { drain: true }) },
        build: () => ({ ...(more.spare && { spare: [] }), db: [Part.plan({ metadata: { name: "db" }, spec: {} })] }),
      });
      const { s, a } = await twoShares(t, described);
      await s.add("p", "a");
      await s.report("db");
      await s.isReady();
      await a.running.stop();
      await s.annotate(Parent, "p", drainRequest());
      const prepare = (proxy) => proxy.refuse({ resource: "parts", code: 403, message: "not today" });
      void s.share(described, undefined, { prepare });
      t.expect(readyOf(await s.until(Parent, "p", (p) => readyOf(p).status === "False")).message).toContain(
        "not today",
      );
    },
  );

  test("is not Ready while the list fails, and a dropped child may be left", async (t) => {
    const described = operatorOf({
      children: { old: many(ConfigMap), next: many(Part, { after: ["old"] }) },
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
    t.expect(await s.names(ConfigMap)).toEqual(["old"]);
    const refusal = b.proxy.refuse({ verb: "list", resource: "configmaps", code: 403, message: "not today" });
    await s.move("p", "b");
    await s.report("next");
    await s.says("not today");
    refusal.lift();
    await s.isReady();
    t.expect(await s.names(ConfigMap)).toEqual([]);
  });
});
