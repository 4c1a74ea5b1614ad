import { describe, test } from "vitest";
import { ClusterRole, ConfigMap, Namespace, Secret, Service } from "../../src/kinds/index.js";
import { defineKind } from "../../src/kinds/kind.js";
import { client, newNamespace, serviceAccountKubeconfig } from "../support/cluster.js";
import { behindProxy, connectFor, connectWith, follow } from "./fixtures.js";
import { Parcel } from "./resources.js";

describe.concurrent("the client", () => {
  test.for([
    [ConfigMap, {}],
    [Parcel, { spec: {} }],
  ])('an apply with resourceVersion "1" only creates, even ten at once (%#)', async ([kind, fields], t) => {
    const metadata = { namespace: await newNamespace("client"), name: "a", resourceVersion: "1" };
    const outcomes = await Promise.all(
      Array.from({ length: 10 }, (_, n) =>
        client.apply(kind, { ...fields, metadata: { ...metadata, labels: { n: `${n}` } } }).catch((error) => error),
      ),
    );
    t.expect(outcomes.filter(({ code }) => code === 409)).toHaveLength(9);
    t.expect(await client.get(kind, metadata)).toEqual(outcomes.find(({ code }) => code !== 409));
  });

  test("an apply takes over a conflicting field unless force is false", async (t) => {
    const metadata = { namespace: await newNamespace("client"), name: "a" };
    await client.apply(ConfigMap, { metadata, data: { a: "1" } }, { fieldManager: "other & co" });
    const body = { metadata, data: { a: "2" } };
    await t.expect(client.apply(ConfigMap, body, { force: false })).rejects.toMatchObject({
      reason: "Conflict",
      causes: [{ field: ".data.a", message: 'conflict with "other & co"' }],
    });
    const applied = await client.apply(ConfigMap, body);
    t.expect(applied).toMatchObject({ data: { a: "2" }, metadata: { managedFields: [{ manager: "trueup-tests" }] } });
  });

  test("an apply keeps every character, those special to YAML too", async (t) => {
    const metadata = { namespace: await newNamespace("client"), name: "a" };
    const low = String.fromCodePoint(...Array.from({ length: 0x180 }, (_, code) => code));
    const data = { low, rest: "a \u0085 b \u2028 c \u2029 \ufeff \ufffe \uffff 😀" };
    t.expect((await client.apply(ConfigMap, { metadata, data })).data).toEqual(data);
  });

  test("patches of each type, replacements, subresources and dry runs", async (t) => {
    const metadata = { namespace: await newNamespace("client"), name: "a" };
    await client.create(ConfigMap, { metadata }, { dryRun: true });
    const created = await client.create(ConfigMap, { metadata, data: { a: "1" } });
    await client.patch(ConfigMap, metadata, { data: { b: "2" } });
    await client.patch(ConfigMap, metadata, [{ op: "remove", path: "/data/a" }], { type: "json" });
    const patched = await client.patch(ConfigMap, metadata, { data: { c: "3" } }, { type: "strategic" });
    t.expect(patched.data).toEqual({ b: "2", c: "3" });
    await t.expect(client.replace(ConfigMap, created)).rejects.toMatchObject({ code: 409 });
    t.expect((await client.replace(ConfigMap, { ...patched, data: { d: "4" } })).data).toEqual({ d: "4" });

    await client.create(Parcel, { metadata, spec: {} });
    await client.apply(Parcel, { metadata, status: { weight: 3 } }, { subresource: "status" });
    t.expect((await client.get(Parcel, metadata)).status.weight).toBe(3);
  });

  test("an object without a namespace is in the context's, and a cluster-scoped one has none", async (t) => {
    const namespace = await newNamespace("client");
    const { client: scoped } = await connectWith(t, { namespace });
    t.expect((await scoped.create(ConfigMap, { metadata: { name: "a" } })).metadata.namespace).toBe(namespace);
    t.expect((await scoped.get(Namespace, { namespace: "ignored", name: namespace })).metadata.name).toBe(namespace);
  });

  test("a deletion checks its preconditions, and returns the object only while it lingers", async (t) => {
    const namespace = await newNamespace("client");
    const metadata = { namespace, name: "a" };
    const { uid } = (await client.create(ConfigMap, { metadata: { ...metadata, finalizers: ["a.dev/b"] } })).metadata;
    await t.expect(client.delete(ConfigMap, metadata, { uid: "another" })).rejects.toMatchObject({ code: 409 });
    await t.expect(client.delete(ConfigMap, metadata, { resourceVersion: "1" })).rejects.toMatchObject({ code: 409 });
    await client.delete(ConfigMap, metadata, { dryRun: true });
    t.expect((await client.get(ConfigMap, metadata)).metadata.deletionTimestamp).toBeUndefined();
    t.expect((await client.delete(ConfigMap, metadata, { uid })).metadata.deletionTimestamp).toBeDefined();

    // The server answers the deletion of a Service with the object, though it is gone.
    await client.create(Service, { metadata, spec: { clusterIP: "None" } });
    t.expect(await client.delete(Service, metadata)).toBeUndefined();
    t.expect(await client.delete(Service, metadata)).toBeUndefined();
    t.expect(await client.delete(Namespace, { name: namespace })).toMatchObject({ status: { phase: "Terminating" } });
  });

  test("a list comes in pages of one version, and an expired continuation is a 410", async (t) => {
    const { proxy, proxied, namespace, put } = await behindProxy(t);
    await Promise.all(Array.from({ length: 501 }, (_, n) => put(`n${n}`)));
    const pages = [];
    for await (const page of proxied.pages(ConfigMap, { namespace })) {
      pages.push(page);
      await put("z-late");
    }
    t.expect(pages.map(({ items }) => items.length)).toEqual([500, 1]);
    t.expect(pages[1].resourceVersion).toBe(pages[0].resourceVersion);
    t.expect((await proxied.list(ConfigMap, { namespace })).items).toHaveLength(502);
    proxy.expireResourceVersion();
    await t.expect(proxied.list(ConfigMap, { namespace })).rejects.toMatchObject({ name: "ApiError", code: 410 });
  });

  test("listed and watched objects have their own type, also as metadata alone", async (t) => {
    const namespace = await newNamespace("client");
    const { resourceVersion } = await client.list(Secret, { namespace });
    await client.create(Secret, { metadata: { namespace, name: "a", labels: { x: "1" } }, stringData: { a: "b" } });
    await client.create(Secret, { metadata: { namespace, name: "b" } });
    const options = { namespace, labelSelector: "x in (1, 2)" };
    const [whole] = (await client.list(Secret, options)).items;
    t.expect(whole).toMatchObject({ apiVersion: "v1", kind: "Secret", data: { a: "Yg==" } });
    const bare = { apiVersion: "v1", kind: "Secret", metadata: whole.metadata };
    t.expect((await client.list(Secret, { ...options, metadataOnly: true })).items).toEqual([bare]);
    const { events } = await follow(client, Secret, { ...options, resourceVersion, metadataOnly: true });
    await t.expect.poll(() => events).toEqual([{ type: "ADDED", object: bare }]);
    t.expect((await client.list(Secret, { namespace, fieldSelector: "metadata.name=b" })).items).toHaveLength(1);
  });

  test("a name stays a name, and one that nothing can have is never sent", async (t) => {
    const { proxy, proxied, namespace, key } = await behindProxy(t);
    const odd = `${namespace}:a b?c#d&é`;
    await proxied.apply(ClusterRole, { metadata: { name: odd } });
    t.expect((await proxied.get(ClusterRole, { name: odd })).metadata.name).toBe(odd);
    t.expect(await proxied.find(ClusterRole, { name: "admin?x=" })).toBeUndefined();
    proxy.clearRequests();
    for (const bad of ["", ".", "..", "a/status", "../secrets/a", "a%2Fb", "\ud800"]) {
      for (const where of [key(bad), { namespace: bad, name: "a" }]) {
        t.expect(await proxied.find(ConfigMap, where)).toBeUndefined();
        await t.expect(proxied.delete(ConfigMap, where)).rejects.toMatchObject({ code: 422, reason: "Invalid" });
        await t.expect(proxied.apply(ConfigMap, { metadata: where })).rejects.toThrow("may not be empty");
      }
      await t.expect(proxied.list(ConfigMap, { namespace: bad })).rejects.toThrow("the namespace may not be");
    }
    await t.expect(proxied.delete(ConfigMap, { namespace })).rejects.toThrow("the name may not be");
    t.expect(proxy.requests).toEqual([]);
  });

  test("an error names the request and quotes the server", async (t) => {
    const { proxy, proxied, namespace, key } = await behindProxy(t);
    await t.expect(proxied.get(ConfigMap, key("a"))).rejects.toMatchObject({
      message: `get ConfigMap ${namespace}/a: configmaps "a" not found`,
      reason: "NotFound",
    });
    await t.expect(proxied.create(ConfigMap, { metadata: { namespace: "absent", name: "a" } })).rejects.toMatchObject({
      message: 'create ConfigMap absent/a: namespaces "absent" not found',
      reason: "NotFound",
    });
    await t.expect(proxied.apply(ConfigMap, { metadata: key("A") })).rejects.toMatchObject({
      reason: "Invalid",
      causes: [{ field: "metadata.name" }],
    });
    proxy.refuse({ code: 502, plainText: true, message: "upstream\nis down" });
    await t.expect(proxied.list(ConfigMap, { namespace })).rejects.toMatchObject({
      message: `list ConfigMap in ${namespace}: upstream is down`,
      reason: "BadGateway",
    });
    await proxy.stop();
    await t.expect
      .poll(() => proxied.get(ConfigMap, key("a")).catch((error) => error.message))
      .toBe(`get ConfigMap ${namespace}/a: no answer from the API server (ECONNREFUSED)`);
  });

  test.for(["absent.test.trueup.dev/v1", Parcel.apiVersion])(
    "a missing CRD in %s is no absent object",
    async (apiVersion, t) => {
      const Ghost = defineKind({ apiVersion, kind: "Ghost", plural: "ghosts", namespaced: true, custom: true });
      const key = { namespace: "default", name: "a" };
      const errors = await Promise.all([
        client.find(Ghost, key).catch((error) => error),
        client.delete(Ghost, key).catch((error) => error),
        client.list(Ghost).catch((error) => error),
        follow(client, Ghost, { resourceVersion: "1" }).then(({ ended }) => ended),
      ]);
      for (const error of errors) {
        t.expect(error).toMatchObject({ code: 404, reason: "KindNotServed" });
        t.expect(error.message).toContain(`the CRD ghosts.${apiVersion.split("/")[0]} is missing`);
      }
    },
  );

  test("an error never repeats a Secret's values, though the server quotes them", async (t) => {
    const metadata = { namespace: await newNamespace("client"), name: "a" };
    await client.create(Secret, { metadata, data: { stored: "c2VzYW1l" } });
    for (const [write, kept] of [
      [() => client.apply(Secret, { metadata, stringData: { pin: 987654321 } }), ".stringData.pin: expected string"],
      [() => client.apply(Secret, { metadata, stringData: "a\nsesame" }), ".stringData: expected map"],
      [() => client.patch(Secret, metadata, { data: { a: '"sesame"!' } }), "illegal base64"],
      [() => client.patch(Secret, metadata, { metadata: { labels: { a: 1 } } }), "metadata.labels"],
      [() => client.patch(Secret, metadata, { data: { a: ["sesame"] } }, { type: "strategic" }), "Invalid value"],
    ]) {
      const { message, causes } = await write().catch((error) => error);
      t.expect(message).toContain(kept);
      t.expect(JSON.stringify([message, causes])).not.toMatch(/sesame|c2VzYW1l|987654321/);
    }
  });

  test("a 403 says who was refused what", async (t) => {
    const namespace = await newNamespace("client");
    const robot = await connectFor(t, { kubeconfig: await serviceAccountKubeconfig({ namespace, name: "robot" }) });
    await t
      .expect(robot.list(Secret, { namespace }))
      .rejects.toThrow(/^list Secret in .*robot" cannot list resource "secrets"/);
  });

  test("discovery gives usable kinds, and names the groups that failed", async (t) => {
    const { proxy, proxied } = await behindProxy(t);
    proxy.refuse({ code: 503, where: ({ path }) => path === "/apis/batch/v1" });
    const { kinds, failures } = await proxied.discover();
    const named = (name) => kinds.filter(({ kind }) => kind === name);
    t.expect(kinds[0].apiVersion).toBe("v1");
    t.expect(named("ConfigMap")).toMatchObject([{ shortNames: ["cm"], hasStatus: false, custom: false }]);
    t.expect(named("HorizontalPodAutoscaler")).toMatchObject([{ apiVersion: "autoscaling/v2" }]);
    t.expect(named("Parcel")).toMatchObject([{ singular: "parcel", namespaced: true, hasStatus: true, custom: true }]);
    t.expect(kinds.filter(({ custom, apiVersion }) => custom && apiVersion.includes(".k8s.io/"))).toEqual([]);
    t.expect(failures).toContainEqual({ apiVersion: "batch/v1", message: t.expect.stringContaining("Unavailable") });
    t.expect((await proxied.get(named("Namespace")[0], { name: "default" })).kind).toBe("Namespace");
  });
});
