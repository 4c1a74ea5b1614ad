import { ConfigMap, Pod, PodDisruptionBudget, Service, StatefulSet } from "trueup/kinds";
import { test } from "vitest";
import { scenario } from "../../test/support/scenario.js";
import operator, { Listener, ZookeeperCluster } from "./operator.js";

/** The cluster `zk`, whose Listener gets its addresses from the test. No znode exists, so none is ever dialled. */
async function withCluster(context, spec = {}) {
  const s = await scenario(context, operator, { startOptions: { controllers: ["zookeepercluster"] } });
  await s.apply(ZookeeperCluster, { metadata: { name: "zk" }, spec: { groups: [{ name: "main" }], ...spec } });
  return s;
}

async function publish(s, ...addresses) {
  await s.until(Listener, "zk-server");
  const ingressAddresses = addresses.map(([address, zk]) => ({ address, ports: { zk } }));
  await s.patchStatus(Listener, "zk-server", { ingressAddresses });
}

const configsOf = async (s) => (await s.list(ConfigMap)).flatMap(({ data }) => data?.["zoo.cfg"] ?? []);

test.concurrent("without addresses, all but the discovery ConfigMap is applied, in order and with no error", async (context) => {
  const { expect } = context;
  const s = await withCluster(context);
  await context.expect.poll(async () => (await s.list(StatefulSet))[0]?.status.readyReplicas).toBe(1);
  expect((await s.reason(ZookeeperCluster, "zk", "DependencyNotReady")).message).toContain("zk-server");

  const order = s.writes({ verb: "apply", subresource: "" }).map(({ resource }) => resource);
  expect(order).toEqual([
    "serviceaccounts",
    "services",
    "listeners",
    "configmaps",
    "poddisruptionbudgets",
    "statefulsets",
  ]);
  expect(await s.find(ConfigMap, "zk")).toBeUndefined();
  expect((await s.get(ZookeeperCluster, "zk")).status.discoveryHash).toBeUndefined();
  expect(s.logs.filter(({ controller, level }) => controller && ["warn", "error"].includes(level))).toEqual([]);

  const [[service], [pod], [budget]] = [await s.list(Service), await s.list(Pod), await s.list(PodDisruptionBudget)];
  expect(service.spec).toMatchObject({
    clusterIP: "None",
    publishNotReadyAddresses: true,
    ports: [{ port: 2888 }, { port: 3888 }],
  });
  const { podSelector } = (await s.get(Listener, "zk-server")).spec;
  for (const selector of [service.spec.selector, budget.spec.selector.matchLabels, podSelector]) {
    expect(pod.metadata.labels).toMatchObject(selector);
  }
});

test.concurrent("the discovery ConfigMap follows the addresses, and is kept when they go", async (context) => {
  const { expect } = context;
  const s = await withCluster(context, { stopped: true });
  await publish(s, ["b.example", 2181], ["2001:db8::1", 2181], ["a.example", 2181], ["b.example", 2181]);
  const first = (await s.ready(ZookeeperCluster, "zk")).status.discoveryHash;
  const hosts = "[2001:db8::1]:2181,a.example:2181,b.example:2181";
  expect((await s.get(ConfigMap, "zk")).data).toEqual({
    ZOOKEEPER: hosts,
    ZOOKEEPER_HOSTS: hosts,
    ZOOKEEPER_CHROOT: "/",
    ZOOKEEPER_CLIENT_PORT: "2181",
  });

  await publish(s, ["c.example", 30181]);
  const { status } = await s.until(ZookeeperCluster, "zk", (each) => each.status.discoveryHash !== first);
  const moved = await s.get(ConfigMap, "zk");
  expect(moved.data).toMatchObject({ ZOOKEEPER: "c.example:30181", ZOOKEEPER_CLIENT_PORT: "30181" });

  await publish(s);
  await s.reason(ZookeeperCluster, "zk", "DependencyNotReady");
  expect(await s.get(ConfigMap, "zk")).toEqual(moved);
  expect((await s.get(ZookeeperCluster, "zk")).status.discoveryHash).toBe(status.discoveryHash);

  await publish(s, ["a.example", 2181], ["b.example", 2181], ["2001:db8::1", 2181]);
  expect((await s.ready(ZookeeperCluster, "zk")).status.discoveryHash).toBe(first);
});

test.concurrent("zoo.cfg names every pod of every group by its ID, and a dropped group goes", async (context) => {
  const { expect } = context;
  const groups = [
    { name: "Zone_B", myidOffset: 10 },
    { name: "a", replicas: 2 },
  ];
  const s = await withCluster(context, { groups, tickTime: 1500, initLimit: 7, syncLimit: 3 });
  await publish(s, ["a.example", 2181]);
  await s.ready(ZookeeperCluster, "zk");

  const lines = (await s.list(Pod)).map(({ metadata, spec }) => {
    const offset = spec.containers[0].env.find(({ name }) => name === "MYID_OFFSET").value;
    const id = Number(offset) + Number(metadata.labels["apps.kubernetes.io/pod-index"]);
    return `server.${id}=${spec.hostname}.${spec.subdomain}.${s.namespace}.svc.cluster.local:2888:3888;2181`;
  });
  expect(lines.map((line) => line.split("=")[0])).toEqual(["server.1", "server.2", "server.10"]);
  const configs = await configsOf(s);
  expect(configs.map((config) => config.match(/^server\..*/gm))).toEqual([lines, lines]);
  expect(configs[0]).toContain("tickTime=1500\ninitLimit=7\nsyncLimit=3\n");

  await s.patch(ZookeeperCluster, "zk", { spec: { groups: [groups[0]], stopped: true } });
  await s.ready(ZookeeperCluster, "zk");
  expect((await configsOf(s)).map((config) => config.match(/^server\..*/gm))).toEqual([[lines[2]]]);
  expect([(await s.list(StatefulSet)).length, (await s.list(Service)).length]).toEqual([1, 1]);
});

test.concurrent("pods restart for a new configuration but not for new addresses, and stop on request", async (context) => {
  const { expect } = context;
  const s = await withCluster(context);
  const pods = async () => (await s.list(Pod)).map(({ metadata }) => metadata.uid);
  await publish(s, ["a.example", 2181]);
  await s.ready(ZookeeperCluster, "zk");
  const before = await pods();

  await publish(s, ["b.example", 2181]);
  await s.until(ConfigMap, "zk", ({ data }) => data.ZOOKEEPER === "b.example:2181");
  await s.settled();
  expect((await s.list(StatefulSet))[0].metadata.generation).toBe(1);

  await s.patch(ZookeeperCluster, "zk", { spec: { tickTime: 4000 } });
  await s.ready(ZookeeperCluster, "zk");
  expect(await pods()).toEqual([expect.not.stringMatching(before[0])]);

  const configs = await configsOf(s);
  await s.patch(ZookeeperCluster, "zk", { spec: { stopped: true } });
  await s.ready(ZookeeperCluster, "zk");
  expect(await pods()).toEqual([]);
  expect(await configsOf(s)).toEqual(configs);
});

test.concurrent("groups whose IDs overlap stall the cluster before anything is created", async (context) => {
  const { expect } = context;
  const groups = (myidOffset) => [
    { name: "a", replicas: 3 },
    { name: "b", myidOffset },
  ];
  const s = await withCluster(context, { groups: groups(3), stopped: true });
  const { message } = await s.reason(ZookeeperCluster, "zk", "InvalidSpec");
  expect(message).toContain('"a" and "b" overlap at server ID 3');
  expect(s.writes({ subresource: "" })).toEqual([]);

  await s.patch(ZookeeperCluster, "zk", { spec: { groups: groups(4) } });
  await publish(s, ["a.example", 2181]);
  await s.ready(ZookeeperCluster, "zk");
});

test.concurrent("the addresses of someone else's Listener are not published", async (context) => {
  const s = await scenario(context, operator, { startOptions: { controllers: ["zookeepercluster"] } });
  await s.apply(Listener, { metadata: { name: "zk-server" }, spec: { podSelector: {}, ports: {} } });
  await publish(s, ["a.example", 2181]);
  await s.apply(ZookeeperCluster, { metadata: { name: "zk" }, spec: { groups: [{ name: "main" }], stopped: true } });
  await s.reason(ZookeeperCluster, "zk", "ChildConflict");
  context.expect(await s.find(ConfigMap, "zk")).toBeUndefined();
});

test.concurrent("the listener controller publishes a Service, and a restart then writes nothing", async (context) => {
  const { expect } = context;
  const s = await scenario(context, operator, { startOptions: { controllers: ["zookeepercluster", "listener"] } });
  await s.apply(ZookeeperCluster, { metadata: { name: "zk" }, spec: { groups: [{ name: "main" }] } });
  await s.ready(ZookeeperCluster, "zk");
  const service = (await s.list(Service)).find(({ spec }) => spec.ports[0].port === 2181);
  expect((await s.get(ConfigMap, "zk")).data.ZOOKEEPER).toBe(
    `${service.metadata.name}.${s.namespace}.svc.cluster.local:2181`,
  );

  await s.settled();
  s.proxy.clearRequests();
  await s.start();
  await s.settled();
  expect(s.writes()).toEqual([]);
});

test.concurrent("a Listener's Service follows its spec, is repaired, and goes with it", async (context) => {
  const s = await scenario(context, operator, { startOptions: { controllers: ["listener"] } });
  await s.apply(Listener, { metadata: { name: "l" }, spec: { podSelector: { a: "1" }, ports: { zk: 2181 } } });
  const { status } = await s.until(Listener, "l", (each) => each.status);
  const [name] = status.ingressAddresses[0].address.split(".");
  await s.patch(Service, name, { metadata: { labels: { added: "kept" } } });

  await s.apply(Listener, { metadata: { name: "l" }, spec: { podSelector: { b: "2" }, ports: { zk: 2182 } } });
  await s.until(Listener, "l", (each) => each.status.ingressAddresses[0].ports.zk === 2182);
  const { metadata, spec } = await s.get(Service, name);
  context.expect([metadata.labels, spec.selector, spec.ports[0].port]).toEqual([{ added: "kept" }, { b: "2" }, 2182]);

  await s.delete(Service, name);
  await s.until(Service, name);
  await s.delete(Listener, "l");
  await s.gone(Service, name);
});
