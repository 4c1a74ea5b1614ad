import { crashSweep } from "trueup/testing";
import { test } from "vitest";
import operator, { Listener, ZookeeperCluster, ZookeeperZnode } from "../../examples/zookeeper/operator.js";
import { kubeconfig } from "../support/cluster.js";
import { expectSwept, life } from "../sweep/lives.js";
import { startZookeeper } from "./zookeeper-server.js";

test(
  "a znode in a real ZooKeeper survives a crash after any write",
  { timeout: 900_000 },
  async ({ onTestFinished }) => {
    const servers = { first: await startZookeeper() };
    onTestFinished(() => Promise.all(Object.values(servers).map((server) => server.close())));
    servers.second = await startZookeeper();

    const pointAt = (name) => async (s) => {
      const { metadata } = await s.apply(ZookeeperCluster, {
        metadata: { name },
        spec: { groups: [{ name: "main" }], stopped: true },
      });
      const { apiVersion, kind } = ZookeeperCluster;
      const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: true }];
      await s.apply(Listener, {
        metadata: { name: `${name}-server`, ownerReferences },
        spec: { podSelector: {}, ports: { zk: 2181 } },
      });
      await s.patchStatus(Listener, `${name}-server`, { ingressAddresses: servers[name].ingressAddresses });
      return { clusterRef: { name } };
    };

    // Runs take turns, so that every znode on either server is the current run's to answer for.
    const znodes = async ({ namespace }) => {
      const found = [];
      for (const [name, server] of Object.entries(servers)) {
        const paths = (await server.children("/")).filter((child) => child.startsWith("znode-"));
        found.push(...paths.map((path) => ({ cluster: { namespace, name }, path: `/${path}` })));
      }
      return found;
    };

    const result = await crashSweep({
      kubeconfig,
      operator,
      // The test stands in for the other two controllers, and publishes loopback addresses.
      startOptions: { controllers: ["zookeeperznode"] },
      steps: life(ZookeeperZnode, "app", [pointAt("first"), pointAt("second")]),
      snapshot: znodes,
      audit: { externals: znodes },
      concurrency: 1,
      timeoutSeconds: 90,
    });
    expectSwept(result, [/^create external znode/, /^delete external znode/, /^apply configmaps\/app/]);
  },
);
