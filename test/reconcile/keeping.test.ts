import { many, one } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { describe, test } from "vitest";
import { previewOperator } from "../../src/operator/preview.js";
import { kubeconfig } from "../support/cluster.js";
import { map, operatorOf, run } from "../support/engine.js";
import { Parent, Part } from "../support/resources.js";

const orphanPolicy = { "trueup.dev/deletion-policy": "orphan" };
const part = (name) => Part.plan({ metadata: { name }, spec: {} });
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid, controller: true }];

describe.concurrent("a pass that has not heard", () => {
  test.for([
    ["deletes", {}],
    ["drains", { drain: true }],
  ])("of a suspension %s nothing", async ([, options], t) => {
    const s = await run(t, {
      reads: { maps: ConfigMap },
      children: { db: one(Part, options) },
      resolve: ({ read }) => read.maps.find("wanted"),
      build: ({ inputs }) => ({ db: inputs ? part("db") : null }),
    });
    await s.apply(ConfigMap, { metadata: { name: "wanted" } });
    await s.writesDuring(() => s.set());
    s.proxy.holdWatches({ resource: "parents" });
    await s.annotate(Parent, "p", { "trueup.dev/suspend": "true" });
    await s.delete(ConfigMap, "wanted");
    await s.says("is to be retired");
    t.expect(s.childWrites()).toHaveLength(1);
  });

  test("of the orphan policy deletes no further slot", async (t) => {
    const s = await run(t, {
      children: { data: one(ConfigMap, { detached: true }), user: one(ConfigMap, { detached: true }) },
      build: () => ({ data: map("data"), user: map("user") }),
    });
    await s.writesDuring(() => s.set());
    s.proxy.before({ verb: "delete", name: "user" }, () => s.annotate(Parent, "p", orphanPolicy));
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.names(ConfigMap)).toEqual(["data"]);
  });
});

test.concurrent("a preview that records a child goes on to an adoption and a deletion", async (t) => {
  const children = { far: many(ConfigMap, { detached: true }), near: many(ConfigMap, { adopt: () => true }) };
  const s = await run(t, { children, build: () => ({ far: [], near: [map("old")] }) });
  await s.set().then(s.isReady);
  await s.stop();
  await s.apply(ConfigMap, { metadata: { name: "offered" } });
  const next = operatorOf({ children, build: () => ({ far: [map("new")], near: [map("offered")] }) });
  const { controllers } = await previewOperator(next, { kubeconfig, namespaces: [s.namespace] });
  t.expect(controllers[0].parents[0].effects.map(({ verb, key }) => `${verb} ${key.name}`)).toEqual(
    t.expect.arrayContaining(["create new", "adopt offered", "delete old"]),
  );
});

describe.concurrent("a child of the former operator that no pass has come to", () => {
  async function deleted(t, options, annotations = {}) {
    const s = await run(t, undefined);
    const parent = await s.apply(Parent, { metadata: { name: "p", annotations }, spec: {} });
    await s.apply(Part, { metadata: { name: "db", ownerReferences: ownedBy(parent) }, spec: {} });
    await s.apply(Part, { metadata: { name: "theirs" }, spec: {} });
    await s.start(
      operatorOf({
        children: { first: one(ConfigMap, { health: () => false }), db: one(Part, { after: ["first"], ...options }) },
        build: () => ({ first: map("first"), db: part("db") }),
      }),
    );
    await s.shows("WaitingForChildren");
    await s.delete(Parent, "p");
    return s;
  }

  test.for([
    ["the orphan policy", {}, orphanPolicy],
    ["retain", { retain: true }],
  ])("is kept by %s", async ([, options, annotations], t) => {
    const s = await deleted(t, options, annotations);
    await s.gone(Parent, "p");
    t.expect((await s.get(Part, "db")).metadata.ownerReferences).toBeUndefined();
    t.expect(s.writes({ name: "theirs" })).toEqual([]);
  });

  test("drains before it goes", async (t) => {
    const s = await deleted(t, { drain: true });
    await s.says("is draining");
    await s.report("db", { ReadyForDeletion: "True" });
    await s.gone(Parent, "p");
    t.expect(await s.names(Part)).toEqual(["theirs"]);
  });
});

test.concurrent("a released child that another parent has adopted stays that one's, whatever entry is left over", async (t) => {
  const s = await run(t, {
    children: { kept: one(ConfigMap, { retain: true, adopt: () => true }) },
    build: () => ({ kept: map("a") }),
  });
  await s.writesDuring(() => s.set());
  const refusal = s.proxy.refuse({ code: 500, verb: "write", resource: "parents", name: "p" });
  await s.delete(Parent, "p");
  await s.until(ConfigMap, "a", ({ metadata }) => !metadata.labels);
  await s.set({}, "q");
  await s.ready(Parent, "q");
  const adopted = await s.get(ConfigMap, "a");
  refusal.lift();
  await s.gone(Parent, "p");
  t.expect(await s.get(ConfigMap, "a")).toEqual(adopted);
});
