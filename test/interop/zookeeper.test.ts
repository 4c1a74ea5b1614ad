import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, test } from "vitest";
import operator, { Listener, ZookeeperCluster, ZookeeperZnode } from "../../examples/zookeeper/operator.js";
import { ConfigMap } from "../../src/kinds/index.js";
import { scenario } from "../support/scenario.js";
import { startZookeeper } from "./zookeeper-server.js";

// The listener controller publishes names of a cluster's DNS, which nothing here may dial.
const startOptions = { controllers: ["zookeepercluster", "zookeeperznode"] };

let shared;
beforeAll(async () => {
  shared = await startZookeeper();
});
afterAll(() => shared?.close());

async function ownServer(context, zooCfg?) {
  const server = await startZookeeper(zooCfg);
  context.onTestFinished(() => server.close());
  return server;
}

/** Another address for the shared server. */
async function relay(context) {
  const host = "127.0.0.1";
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(shared.ingressAddresses[0].ports.zk, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, host), "listening");
  const cut = () => {
    server.removeAllListeners("connection").on("connection", (socket) => socket.destroy());
    for (const socket of sockets) socket.destroy();
  };
  context.onTestFinished(() => {
    cut();
    server.close();
  });
  return { ingressAddresses: [{ address: host, ports: { zk: server.address().port } }], cut };
}

async function addCluster(s, name, spec = {}) {
  await s.apply(ZookeeperCluster, { metadata: { name }, spec: { groups: [{ name: "main" }], stopped: true, ...spec } });
  await s.until(Listener, `${name}-server`);
}

function publish(s, cluster, { ingressAddresses }) {
  return s.patchStatus(Listener, `${cluster}-server`, { ingressAddresses });
}

async function addZnode(s) {
  await s.apply(ZookeeperZnode, { metadata: { name: "app" }, spec: { clusterRef: { name: "zk" } } });
  return (await s.ready(ZookeeperZnode, "app")).status.znodePath;
}

/** A scenario with the cluster `zk`, served by `server`, and its Ready znode `app`. */
async function withZnode(context, server = shared) {
  const s = await scenario(context, operator, { startOptions });
  await addCluster(s, "zk");
  await publish(s, "zk", server);
  return { s, path: await addZnode(s) };
}

const hostsOf = (server) =>
  server.ingressAddresses
    .map(({ address, ports }) => `${address}:${ports.zk}`)
    .sort()
    .join(",");

test.concurrent("three servers start from the generated zoo.cfg, and hold a znode", async (context) => {
  const { expect } = context;
  const s = await scenario(context, operator, { startOptions });
  await addCluster(s, "zk", {
    groups: [
      { name: "a", replicas: 2 },
      { name: "b", myidOffset: 10 },
    ],
  });
  await s.settled();
  const { data } = (await s.list(ConfigMap)).find((each) => each.data?.["zoo.cfg"]);
  const ensemble = await ownServer(context, data["zoo.cfg"]);
  expect(ensemble.ingressAddresses).toHaveLength(3);

  await publish(s, "zk", ensemble);
  const path = await addZnode(s);

  expect(path).toBe(`/znode-${(await s.get(ZookeeperZnode, "app")).metadata.uid}`);
  expect(await ensemble.exists(path)).toBe(true);
  expect((await s.get(ConfigMap, "app")).data).toEqual({
    ZOOKEEPER: hostsOf(ensemble) + path,
    ZOOKEEPER_HOSTS: hostsOf(ensemble),
    ZOOKEEPER_CHROOT: path,
    ZOOKEEPER_CLIENT_PORT: hostsOf(ensemble).split(/[:,]/)[1],
  });
});

test.concurrent("a znode survives a restart of the operator, and goes with its subtree", async (context) => {
  const { expect } = context;
  const { s, path } = await withZnode(context);
  for (const below of ["/a/b/c/d", "/a/e", "/f"]) await shared.create(path + below);
  await shared.create(`${path}-neighbour`);
  await s.ready(ZookeeperCluster, "zk");
  await s.settled();

  await s.kill();
  s.proxy.clearRequests();
  await s.start();
  await s.settled();
  expect(s.writes()).toEqual([]);
  expect(await shared.exists(`${path}/a/b/c/d`)).toBe(true);

  await s.delete(ZookeeperZnode, "app");
  await s.gone(ZookeeperZnode, "app");
  expect(await shared.exists(path)).toBe(false);
  expect(await shared.exists(`${path}-neighbour`)).toBe(true);
  await s.gone(ConfigMap, "app");
});

test.concurrent("a znode that was removed behind the operator's back is created again", async (context) => {
  const { s, path } = await withZnode(context);
  await shared.remove(path);
  await s.patch(ZookeeperZnode, "app", { metadata: { annotations: { "trueup.dev/requested-at": "now" } } });
  await s.until(ZookeeperZnode, "app", ({ status }) => status.lastHandledReconcileAt === "now");
  context.expect(await shared.exists(path)).toBe(true);
});

test.concurrent("without a Listener, deletion uses the stored addresses, also after a restart", async (context) => {
  const { s, path } = await withZnode(context);
  await s.stop();
  await s.delete(Listener, "zk-server");
  await s.delete(ZookeeperZnode, "app");
  await s.start();
  await s.gone(ZookeeperZnode, "app");
  context.expect(await shared.exists(path)).toBe(false);
});

test.concurrent("while the addresses are away, the znode and its ConfigMap are kept", async (context) => {
  const { expect } = context;
  const { s, path } = await withZnode(context);
  const before = await s.get(ConfigMap, "app");
  await publish(s, "zk", { ingressAddresses: [] });
  await s.reason(ZookeeperZnode, "app", "DependencyNotReady");
  await s.settled();
  expect(await shared.exists(path)).toBe(true);
  expect(await s.get(ConfigMap, "app")).toEqual(before);
  expect((await s.get(ZookeeperZnode, "app")).status.znodePath).toBe(path);
});

test.concurrent("a znode of a deleted cluster counts as gone", async (context) => {
  const way = await relay(context);
  const { s } = await withZnode(context, way);
  way.cut();
  await s.delete(ZookeeperCluster, "zk");
  await s.delete(ZookeeperZnode, "app");
  await s.gone(ZookeeperZnode, "app");
  context.expect(await s.list(ZookeeperZnode)).toEqual([]);
});

test.concurrent("a changed clusterRef retires the old znode, once the new one exists", async (context) => {
  const { expect } = context;
  const [{ s, path }, other] = await Promise.all([withZnode(context), ownServer(context)]);
  await shared.create(`${path}/data`);
  await addCluster(s, "other");

  await s.patch(ZookeeperZnode, "app", { spec: { clusterRef: { name: "other" } } });
  await s.reason(ZookeeperZnode, "app", "DependencyNotReady");
  expect(await shared.exists(`${path}/data`)).toBe(true);

  await publish(s, "other", other);
  const { status } = await s.ready(ZookeeperZnode, "app");
  expect(await other.exists(path)).toBe(true);
  expect(await shared.exists(path)).toBe(false);
  expect(status.inventory).toHaveLength(1);
  expect((await s.get(ConfigMap, "app")).data.ZOOKEEPER_HOSTS).toBe(hostsOf(other));
});

test.concurrent("changed addresses, and a clusterRef that only spells out its namespace, retire nothing", async (context) => {
  const { expect } = context;
  const { s, path } = await withZnode(context);
  await shared.create(`${path}/data`);
  const way = await relay(context);

  await publish(s, "zk", way);
  await s.until(ConfigMap, "app", ({ data }) => data.ZOOKEEPER_HOSTS === hostsOf(way));
  await s.patch(ZookeeperZnode, "app", { spec: { clusterRef: { namespace: s.namespace } } });
  const { status } = await s.ready(ZookeeperZnode, "app");

  expect(await shared.exists(`${path}/data`)).toBe(true);
  expect(status.inventory.map(({ state }) => state.addresses[0].port)).toEqual([way.ingressAddresses[0].ports.zk]);
});

test.concurrent("a deletion that is stuck on old addresses goes on at the new ones", async (context) => {
  const way = await relay(context);
  const { s, path } = await withZnode(context, way);
  way.cut();
  await s.delete(ZookeeperZnode, "app");
  await s.reason(ZookeeperZnode, "app", "ProgressingWithRetry");
  await publish(s, "zk", shared);
  await s.gone(ZookeeperZnode, "app");
  context.expect(await shared.exists(path)).toBe(false);
});

test.concurrent("one address that answers is enough", async (context) => {
  const ways = [await relay(context), await relay(context)].sort((a, b) => (hostsOf(a) < hostsOf(b) ? -1 : 1));
  ways[0].cut();
  const { path } = await withZnode(context, { ingressAddresses: ways.flatMap((way) => way.ingressAddresses) });
  context.expect(await shared.exists(path)).toBe(true);
});

test.concurrent("an unreachable server keeps the finalizer until it is back", async (context) => {
  const { expect } = context;
  const server = await ownServer(context);
  const { s, path } = await withZnode(context, server);
  await server.stop();

  await s.delete(ZookeeperZnode, "app");
  const { message } = await s.reason(ZookeeperZnode, "app", "ProgressingWithRetry");
  expect(message).toContain(hostsOf(server));
  expect((await s.get(ZookeeperZnode, "app")).metadata.finalizers).toEqual(["trueup.dev/cleanup"]);

  await s.stop();
  await server.start();
  expect(await server.exists(path)).toBe(true);
  await s.start();
  await s.gone(ZookeeperZnode, "app");
  expect(await server.exists(path)).toBe(false);
});

test.concurrent("another namespace gets a znode only while the cluster accepts it, and can always delete it", async (context) => {
  const { expect } = context;
  const s = await scenario(context, operator, { startOptions, otherNamespaces: 1 });
  const app = { namespace: s.otherNamespaces[0], name: "app" };
  await addCluster(s, "zk");
  await publish(s, "zk", shared);
  const { metadata } = await s.apply(ZookeeperZnode, {
    metadata: app,
    spec: { clusterRef: { namespace: s.namespace, name: "zk" } },
  });
  const path = `/znode-${metadata.uid}`;
  await s.reason(ZookeeperZnode, app, "ClusterRefuses");
  expect(await shared.exists(path)).toBe(false);

  await s.patch(ZookeeperCluster, "zk", { spec: { acceptZnodesFrom: [app.namespace] } });
  await s.ready(ZookeeperZnode, app);
  expect((await s.get(ConfigMap, app)).data.ZOOKEEPER_CHROOT).toBe(path);

  await s.patch(ZookeeperCluster, "zk", { spec: { acceptZnodesFrom: [] } });
  await s.reason(ZookeeperZnode, app, "ClusterRefuses");
  expect(await shared.exists(path)).toBe(true);

  await s.delete(ZookeeperZnode, app);
  await s.gone(ZookeeperZnode, app);
  expect(await shared.exists(path)).toBe(false);
});
