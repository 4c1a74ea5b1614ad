import { once } from "node:events";
import { createServer } from "node:net";
import { ConfigMap } from "trueup/kinds";
import { test } from "vitest";
import { scenario } from "../../test/support/scenario.js";
import operator, { Listener, ZookeeperCluster, ZookeeperZnode } from "./operator.js";
import { znodeExists } from "./zookeeper-client.js";

// What needs a real ZooKeeper is in test/interop/zookeeper.test.ts.

// The listener controller publishes names of a cluster's DNS, which nothing here may dial.
const startOptions = { controllers: ["zookeepercluster", "zookeeperznode"] };
const cluster = { metadata: { name: "zk" }, spec: { groups: [{ name: "main" }], stopped: true } };

/** A loopback port where something other than ZooKeeper listens. */
async function listen(context, onConnection) {
  const server = createServer((socket) => onConnection(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void server.close());
  return { host: "127.0.0.1", port: server.address().port };
}

test.concurrent("a znode waits for its cluster, then for consent, then for addresses", async (context) => {
  const { expect } = context;
  const s = await scenario(context, operator, { startOptions, otherNamespaces: 1 });
  const app = { namespace: s.otherNamespaces[0], name: "app" };
  await s.apply(ZookeeperZnode, { metadata: app, spec: { clusterRef: { namespace: s.namespace, name: "zk" } } });
  expect((await s.reason(ZookeeperZnode, app, "DependencyNotReady")).message).toContain(
    `ZookeeperCluster ${s.namespace}/zk`,
  );

  await s.apply(ZookeeperCluster, cluster);
  expect((await s.reason(ZookeeperZnode, app, "ClusterRefuses")).message).toContain(`does not list ${app.namespace}`);

  await s.patch(ZookeeperCluster, "zk", { spec: { acceptZnodesFrom: [app.namespace] } });
  expect((await s.reason(ZookeeperZnode, app, "DependencyNotReady")).message).toContain(
    `Listener ${s.namespace}/zk-server`,
  );

  const { metadata, status } = await s.get(ZookeeperZnode, app);
  expect([metadata.finalizers, status.znodePath, await s.find(ConfigMap, app)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect(s.logs.filter(({ controller, level }) => controller && ["warn", "error"].includes(level))).toEqual([]);
});

test.concurrent("a znode that cannot be created names the address, publishes nothing and can be deleted", async (context) => {
  const { expect } = context;
  const { host, port } = await listen(context, (socket) => socket.resume().end());
  const s = await scenario(context, operator, { startOptions });
  await s.apply(ZookeeperCluster, cluster);
  await s.until(Listener, "zk-server");
  await s.patchStatus(Listener, "zk-server", { ingressAddresses: [{ address: host, ports: { zk: port } }] });
  await s.apply(ZookeeperZnode, { metadata: { name: "app" }, spec: { clusterRef: { name: "zk" } } });

  expect((await s.reason(ZookeeperZnode, "app", "ProgressingWithRetry")).message).toContain(`${host}:${port}`);
  expect((await s.get(ZookeeperZnode, "app")).status.znodePath).toBeUndefined();
  expect(await s.find(ConfigMap, "app")).toBeUndefined();

  await s.delete(ZookeeperZnode, "app");
  await s.gone(ZookeeperZnode, "app");
});

test.concurrent("a call that is aborted while connecting ends, and closes its socket", async (context) => {
  const aborting = new AbortController();
  const closings = [];
  const address = await listen(context, (socket) => {
    closings.push(new Promise((resolve) => socket.resume().on("close", resolve)));
    aborting.abort();
  });
  await context.expect(znodeExists([address, address], "/a", aborting.signal)).rejects.toThrow(/abort/);
  context.expect(await Promise.all(closings)).toHaveLength(1);
});

test.concurrent("a server that stays silent is given up for the next address", async (context) => {
  const silent = await listen(context, (socket) => socket.resume());
  const rude = await listen(context, (socket) => socket.resume().end());
  await context
    .expect(znodeExists([silent, rude], "/a", new AbortController().signal))
    .rejects.toThrow(`127.0.0.1:${silent.port} (no answer), 127.0.0.1:${rude.port} (connection closed)`);
});
