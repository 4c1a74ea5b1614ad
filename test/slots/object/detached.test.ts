import { many, one } from "trueup";
import { ClusterRole, ConfigMap, Deployment, Namespace, PersistentVolumeClaim } from "trueup/kinds";
import { describe, test } from "vitest";
import { deployment, gate, map, maps, operatorOf, parts, run, violations } from "../../support/engine.js";
import { Parent, Part } from "../../support/resources.js";

const detached = maps({ detached: true });

/** A scenario whose parent plans ConfigMaps in another namespace. */
async function across(t, definition = detached) {
  const s = await run(t, definition, { otherNamespaces: 1 });
  const [namespace] = s.otherNamespaces;
  return Object.assign(s, {
    far: (name) => ({ namespace, name }),
    plan: (names) => s.set({ namespace, maps: Object.fromEntries(names.map((name) => [name, "1"])) }),
    copies: () => s.names(ConfigMap, namespace),
  });
}

describe.concurrent("promise 5, never leaks", () => {
  test("the finalizer and the names are stored before a detached child exists, and the UIDs after", async (t) => {
    const s = await across(t);
    const writes = await s.writesDuring(() => s.plan(["a", "b"]));
    t.expect(writes.map((write) => write.replace(/ [ab]$/, ""))).toEqual([
      "patch parents p",
      "update parents p status",
      "apply configmaps",
      "apply configmaps",
      "update parents p status",
    ]);
    const parent = await s.isReady();
    const { metadata } = await s.get(ConfigMap, s.far("a"));
    const entry = { slot: "maps", apiVersion: "v1", kind: "ConfigMap", ...s.far("a"), parentUid: parent.metadata.uid };
    t.expect(s.statuses().map(({ status }) => status.inventory[0])).toEqual([entry, { ...entry, uid: metadata.uid }]);
    t.expect([parent.metadata.finalizers, metadata.ownerReferences]).toEqual([["trueup.dev/cleanup"], undefined]);

    await s.plan(["a", "c"]);
    t.expect((await s.isReady()).status.inventory.map(({ name }) => name)).toEqual(["a", "c"]);
    const written = s.statuses().at(-2);
    t.expect(violations({ ...written, metadata: { generation: 2 } })).toEqual([]);
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual([]);
  });

  test("no child is created while the finalizer or the inventory cannot be stored", async (t) => {
    for (const scope of [{ verb: "patch" }, { subresource: "status" }]) {
      const s = await across(t);
      const refusal = s.proxy.refuse({ code: 500, resource: "parents", ...scope });
      await s.plan(["a"]);
      await t.expect.poll(() => refusal.hits).toBeGreaterThan(4);
      t.expect(await s.copies()).toEqual([]);
      refusal.lift();
      await s.isReady();
    }
  });

  test("with the watch delayed by 5 s, each child is created once, and the finalizer outlasts them", async (t) => {
    const s = await across(t, {
      children: { ...detached.children, ...parts({ drain: true }).children },
      build: (context) => ({
        ...detached.build(context),
        parts: [Part.plan({ metadata: { name: "owned" }, spec: {} })],
      }),
    });
    for (const resource of ["configmaps", "parts"]) s.proxy.delayWatches({ seconds: 5, resource });
    await s.plan(["a", "b"]);
    await s.shows("WaitingForChildren");
    await s.annotate(Parent, "p", { "trueup.dev/requested-at": "1" });
    await s.until(Parent, "p", ({ status }) => status.lastHandledReconcileAt);
    await s.patch(ConfigMap, s.far("a"), { metadata: { finalizers: ["test.trueup.dev/hold"] } });
    await s.delete(Parent, "p");
    await s.says("owned is draining");
    await s.report("owned", { ReadyForDeletion: "True" });
    await s.says("held by test.trueup.dev/hold");
    t.expect([await s.names(Part), await s.copies()]).toEqual([[], ["a"]]);
    await s.patch(ConfigMap, s.far("a"), { metadata: { finalizers: null } });
    await s.gone(Parent, "p");
    t.expect(
      s
        .writes({ verb: "apply" })
        .map(({ name }) => name)
        .sort((a, b) => a.localeCompare(b)),
    ).toEqual(["a", "b", "owned"]);
  });

  test("a child that no cache has seen is still drained before its parent goes", async (t) => {
    const s = await run(t, parts({ drain: true }));
    await s.set({ parts: { a: 1 } });
    await s.shows("WaitingForChildren");
    await s.stop();
    await s.patch(Part, "a", { metadata: { labels: { "trueup.dev/operator": null } } });
    await s.delete(Parent, "p");
    await s.start();
    await s.says("a is draining");
    await s.report("a", { ReadyForDeletion: "True" });
    await s.gone(Parent, "p");
    t.expect(s.writes({ verb: "delete" })).toHaveLength(1);
  });

  test("a parent whose spec no longer validates, and whose stages all throw, can be deleted", async (t) => {
    const s = await across(t);
    await s.plan(["a"]);
    await s.isReady();
    await s.set({ even: 1 });
    const broken = () => JSON.parse("{");
    await s.start(operatorOf({ ...detached, resolve: broken, validate: broken, build: broken, status: broken }));
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual([]);
  });

  test("a deletion that is refused keeps the finalizer, and says why", async (t) => {
    const s = await across(t);
    await s.plan(["a"]);
    await s.isReady();
    const refusal = s.proxy.refuse({ code: 403, verb: "delete", message: "not allowed here" });
    await s.delete(Parent, "p");
    t.expect((await s.shows("ProgressingWithRetry")).message).toMatch(/ConfigMap .*\/a.*not allowed here/);
    refusal.lift();
    await s.gone(Parent, "p");
  });

  test("a child of a kind that is no longer declared is reported, and goes with its parent", async (t) => {
    const s = await across(t);
    await s.plan(["a"]);
    await s.isReady();
    await s.start(operatorOf(parts()));
    await s.says("no slot holds its kind");
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual([]);
  });

  test("another finalizer is left alone, and the status says Deleting meanwhile", async (t) => {
    const s = await across(t);
    await s.apply(Parent, {
      metadata: { name: "p", finalizers: ["test.trueup.dev/hold"] },
      spec: { maps: { a: "1" } },
    });
    await s.isReady();
    await s.delete(Parent, "p");
    await s.says("other finalizers");
    await s.settled();
    const { metadata, status } = await s.parent();
    t.expect([metadata.finalizers, status.inventory, await s.names(ConfigMap)]).toEqual([
      ["test.trueup.dev/hold"],
      undefined,
      [],
    ]);
  });

  test("a detached volume that an owned Deployment mounts does not hang the deletion", async (t) => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
    const s = await run(t, {
      children: { volume: one(PersistentVolumeClaim, { detached: true }), app: one(Deployment) },
      build: () => ({
        volume: PersistentVolumeClaim.plan({ metadata: { name: "data" }, spec }),
        app: deployment("app", {}, {}, { volumes }),
      }),
    });
    await s.set();
    await s.isReady();
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.names(PersistentVolumeClaim)).toEqual([]);
  });
});

describe.concurrent("promise 6, crash-safe", () => {
  test("a child or a parent that is deleted while the operator is down is dealt with", async (t) => {
    const s = await across(t);
    await s.plan(["a", "b"]);
    await s.isReady();
    await s.kill();
    await s.delete(ConfigMap, s.far("a"));
    await s.start();
    const { uid } = (await s.until(ConfigMap, s.far("a"))).metadata;
    await s.until(Parent, "p", ({ status }) => status.inventory.some((entry) => entry.uid === uid));
    await s.kill();
    await s.delete(Parent, "p");
    await s.start();
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual([]);
  });

  test.for([1, 2, 3, 4])("killed after write %i of a creation, it cleans up after a deletion", async (n, t) => {
    const s = await across(t);
    const crash = s.proxy.after({ verb: "write", skip: n - 1, times: 1 }, () => s.kill());
    await s.plan(["a"]);
    await crash.spent;
    await s.kill();
    await s.delete(Parent, "p");
    await s.start();
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual([]);
  });
});

describe.concurrent("a detached child", () => {
  test("is repaired when it is edited, deleted or stripped of its labels", async (t) => {
    const s = await across(t);
    await s.plan(["a"]);
    await s.isReady();
    for (const patch of [{ data: { key: "edited" } }, { metadata: { labels: null } }]) {
      t.expect(await s.writesDuring(() => s.patch(ConfigMap, s.far("a"), patch))).toEqual(["apply configmaps a"]);
    }
    await s.writesDuring(() => s.delete(ConfigMap, s.far("a")));
    t.expect(await s.copies()).toEqual(["a"]);
    t.expect(await s.writesDuring(() => s.start())).toEqual([]);
  });

  test("that someone replaces is no longer ours", async (t) => {
    const s = await across(t);
    await s.plan(["a"]);
    await s.isReady();
    const { labels, annotations } = (await s.get(ConfigMap, s.far("a"))).metadata;
    await s.stop();
    await s.delete(ConfigMap, s.far("a"));
    const theirs = await s.apply(ConfigMap, { metadata: { ...s.far("a"), labels, annotations } });
    await s.start();
    await s.shows("ChildConflict");
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.get(ConfigMap, s.far("a"))).toEqual(theirs);
  });

  test("in a namespace that the operator does not watch is followed by name", async (t) => {
    const s = await run(t, detached);
    const key = { namespace: `${s.namespace}-far`, name: "a" };
    await s.set({ namespace: key.namespace, maps: { a: "1" } });
    t.expect((await s.shows("ProgressingWithRetry")).message).toContain("not found");
    await s.apply(Namespace, { metadata: { name: key.namespace } });
    await s.isReady();
    await s.patch(ConfigMap, key, { data: { key: "edited" } });
    await s.until(ConfigMap, key, ({ data }) => data.key === "1");
  });

  test("can be cluster-scoped", async (t) => {
    const s = await run(t, {
      children: { role: one(ClusterRole, { detached: true }) },
      build: ({ parent }) => ({ role: ClusterRole.plan({ metadata: { name: parent.metadata.namespace } }) }),
    });
    await s.set();
    await s.isReady();
    await s.get(ClusterRole, s.namespace);
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.find(ClusterRole, s.namespace)).toBeUndefined();
  });

  test("keeps its UID when its slot becomes detached, and owned again", async (t) => {
    const s = await run(t, maps());
    await s.set({ maps: { a: "1" } });
    await s.isReady();
    const { uid, ownerReferences } = (await s.get(ConfigMap, "a")).metadata;
    const after = async (definition) => {
      await s.start(operatorOf(definition));
      await s.settled();
      const { metadata } = await s.get(ConfigMap, "a");
      return [metadata.uid, metadata.ownerReferences, (await s.isReady()).status.inventory?.length];
    };
    t.expect(await after(detached)).toEqual([uid, undefined, 1]);
    t.expect(await after(maps())).toEqual([uid, ownerReferences, undefined]);
  });

  test("of a parent restored from a backup is reported, never deleted, and can be adopted", async (t) => {
    const s = await across(t);
    await s.plan(["a", "b"]);
    const { status } = await s.isReady();
    await s.stop();
    await s.patch(Parent, "p", { metadata: { finalizers: null } });
    await s.delete(Parent, "p");
    await s.plan(["a"]);
    await s.patchStatus(Parent, "p", status);
    await s.start();
    t.expect((await s.shows("ChildConflict")).message).toMatch(/\/b is kept, as it was made for an earlier Parent/);
    await s.annotate(ConfigMap, s.far("a"), { "trueup.dev/adopt": `${s.namespace}/p` });
    await s.isReady();
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    t.expect(await s.copies()).toEqual(["b"]);
  });
});

describe.concurrent("deleting a parent", () => {
  const mixed = {
    children: { plain: one(ConfigMap), loose: many(ConfigMap, { detached: true }), part: one(Part, { drain: true }) },
    build: () => ({
      plain: map("plain"),
      loose: [map("loose")],
      part: Part.plan({ metadata: { name: "part" }, spec: {} }),
    }),
  };
  const created = async (t, definition = mixed) => {
    const s = await run(t, definition);
    await s.set();
    await s.shows("WaitingForChildren");
    return s;
  };

  test("empties its slots in reverse order, and creates nothing meanwhile", async (t) => {
    const s = await created(t);
    await s.delete(Parent, "p");
    await s.shows("Deleting");
    await s.delete(ConfigMap, "plain");
    await s.settled();
    t.expect(await s.names(ConfigMap)).toEqual(["loose"]);
    await s.report("part", { ReadyForDeletion: "True" });
    await s.gone(Parent, "p");
    t.expect(s.writes({ verb: "delete" }).map(({ name }) => name)).toEqual(["part", "loose"]);
  });

  test("is noticed before its collected children are made again, however late its watch", async (t) => {
    const s = await run(t, maps());
    await s.set({ maps: { a: "1" } });
    await s.isReady();
    await s.settled();
    s.proxy.holdWatches({ resource: "parents" });
    await s.delete(Parent, "p");
    await t.expect.poll(() => s.passes()).toBeGreaterThan(1);
    await t.expect.poll(() => s.logs.at(-1).msg).toBe("The object is gone");
    t.expect(s.childWrites()).toHaveLength(1);
  });

  test("with --cascade=orphan spares the owned children only", async (t) => {
    const s = await created(t);
    await s.delete(Parent, "p", { propagation: "Orphan" });
    await s.gone(Parent, "p");
    t.expect(await s.names(ConfigMap)).toEqual(["plain"]);
    t.expect((await s.get(Part, "part")).metadata.annotations).not.toHaveProperty(["trueup.dev/pending-deletion"]);
  });

  test.for([
    ["of every sort", mixed, ["loose", "plain", "part"]],
    [
      "that would need no finalizer",
      { ...mixed, children: { plain: one(ConfigMap), loose: many(ConfigMap), part: one(Part) } },
      ["loose", "plain", "part"],
    ],
  ])("with the orphan policy releases children %s", async ([, definition, names], t) => {
    const s = await created(t, definition);
    await s.writesDuring(() => s.annotate(Parent, "p", { "trueup.dev/deletion-policy": "orphan" }));
    await s.delete(Parent, "p");
    await s.gone(Parent, "p");
    const left = [...(await s.list(ConfigMap)), ...(await s.list(Part))];
    t.expect(left.map(({ metadata: m }) => [m.name, m.labels, m.annotations, m.ownerReferences])).toEqual(
      names.map((name) => [name, undefined, undefined, undefined]),
    );
  });

  test("in the foreground does not hang on a drain that cannot happen", async (t) => {
    const s = await created(t);
    await s.delete(Parent, "p", { propagation: "Foreground" });
    await s.gone(Parent, "p");
    t.expect([await s.names(ConfigMap), await s.names(Part)]).toEqual([[], []]);
  });
});

test.concurrent("a stuck detached child gets the owned children deleted, whatever the order", async (t) => {
  const s = await run(t, {
    children: {
      data: one(ConfigMap, { retain: true }),
      server: one(ConfigMap),
      scratch: one(ConfigMap, { detached: true }),
    },
    build: () => ({ data: map("data"), server: map("server"), scratch: map("scratch") }),
  });
  await s.set();
  await s.isReady();
  await s.patch(ConfigMap, "scratch", { metadata: { finalizers: ["example.com/in-use"] } });
  await s.delete(Parent, "p");
  await s.shows("Deleting");
  await s.settled();
  t.expect(await s.names(ConfigMap)).not.toContain("server");
});

test.concurrent("a child is pruned although a sibling in another namespace is blocked", async (t) => {
  const s = await across(t);
  await s.apply(ConfigMap, { metadata: s.far("a") });
  await s.set({ maps: { a: "1" } }).then(s.isReady);
  await s.plan(["a"]);
  await s.shows("ChildConflict");
  t.expect(await s.names(ConfigMap)).toEqual([]);
});

test.concurrent("a child is not created on the word of an inventory that a lost reply has outdated", async (t) => {
  const s = await across(t);
  await s.plan([]).then(s.isReady);
  // The write that records the child's UID succeeds unheard of, and the child is deleted before the retry.
  s.proxy.before({ verb: "apply", times: 1 }, () => {
    s.proxy.holdWatches({ resource: "parents" });
    s.proxy.loseReply({ subresource: "status" });
    s.proxy.before({ subresource: "status", times: 1 }, async () => {
      await s.delete(ConfigMap, s.far("a"));
      await new Promise((resolve) => setTimeout(resolve, 200));
    });
  });
  await s.plan(["a"]);
  await t.expect.poll(() => s.writes({ verb: "apply" }).filter(({ code }) => code === 201)).toHaveLength(2);
  s.proxy.liftAll();
  await s.settled();
  const { uid } = (await s.get(ConfigMap, s.far("a"))).metadata;
  t.expect((await s.parent()).status.inventory).toMatchObject([{ uid }]);
});

test.concurrent("a released child is not taken back on the word of an inventory that is outdated", async (t) => {
  const s = await run(t, maps({ retain: true }));
  await s.set({ maps: { a: "1" } }).then(s.isReady);
  await s.settled();
  const takenBack = gate();
  // The child is planned again as it is released, and the write that drops its entry succeeds unheard of.
  s.proxy.before({ verb: "write", resource: "configmaps", times: 1 }, async () => {
    s.proxy.holdWatches({ resource: "parents" });
    await s.set({ maps: { a: "1" } });
  });
  s.proxy.loseReply({ subresource: "status", times: 1 });
  s.proxy.before({ verb: "write", resource: "configmaps", skip: 1, times: 1 }, () => s.set().then(takenBack.open));
  await s.set();
  await takenBack.opened;
  s.proxy.liftAll();
  await s.isReady();
  await s.settled();
  t.expect((await s.get(ConfigMap, "a")).metadata.labels).toBeUndefined();
});

test.concurrent("a released child is not moved to an owned slot on the word of an entry that is left over", async (t) => {
  const s = await run(t, {
    children: { kept: one(ConfigMap, { retain: true }), owned: one(ConfigMap) },
    build: ({ parent: { spec } }) => ({ kept: null, owned: null, ...(spec.slot && { [spec.slot]: map("a") }) }),
  });
  await s.writesDuring(() => s.set({ slot: "kept" }));
  const refusal = s.proxy.refuse({ code: 500, subresource: "status" });
  await s.set();
  await s.until(ConfigMap, "a", ({ metadata }) => !metadata.labels);
  await s.stop();
  refusal.lift();
  t.expect((await s.set({ slot: "owned" })).status.inventory).toHaveLength(1);
  await s.start();
  await s.settled();
  t.expect((await s.get(ConfigMap, "a")).metadata.ownerReferences).toBeUndefined();
  await s.shows("ChildConflict");
});

test.concurrent("a create that lands just after its sender has died and its parent was deleted is cleaned up", async (t) => {
  const s = await across(t);
  const [sent, looked] = [gate(), gate()];
  s.proxy.before({ verb: "apply", times: 1 }, () => {
    sent.open();
    return looked.opened;
  });
  await s.plan(["a"]);
  await sent.opened;
  await s.kill();
  await s.delete(Parent, "p");
  // The successor hears that the name is free, and only then does the create land.
  s.proxy.after({ verb: "get", resource: "configmaps", times: 1 }, () => {
    looked.open();
    return s.until(ConfigMap, s.far("a"));
  });
  await s.start();
  await s.gone(Parent, "p");
  t.expect(await s.copies()).toEqual([]);
});
