import { hash } from "node:crypto";
import { childName, type ObjectOf } from "trueup";
import { Service, StatefulSet } from "trueup/kinds";
import type { ZookeeperCluster } from "./cluster.js";

type Cluster = ObjectOf<typeof ZookeeperCluster>;

interface ServerGroup {
  /** Of its Service, its ConfigMap and its StatefulSet. */
  name: string;
  labels: Record<string, string>;
  replicas: number;
  myidOffset: number;
}

export function clusterLabels({ metadata }: Cluster): Record<string, string> {
  return { "examples.trueup.dev/zookeeper": childName({ limit: 63 }, metadata.name) };
}

/** In the order of their IDs, so that reordering the spec restarts nothing. */
export function serverGroups(cluster: Cluster): ServerGroup[] {
  return cluster.spec.groups
    .toSorted((a, b) => a.myidOffset - b.myidOffset)
    .map((group) => {
      const name = childName({ limit: 52 }, cluster.metadata.name, group.name);
      return { ...group, name, labels: { ...clusterLabels(cluster), "examples.trueup.dev/group": name } };
    });
}

export function zooCfg(cluster: Cluster): string {
  const { tickTime, initLimit, syncLimit } = cluster.spec;
  // A standalone server could not be joined by others later.
  const settings = {
    tickTime,
    initLimit,
    syncLimit,
    dataDir: "/data",
    standaloneEnabled: false,
    "admin.enableServer": false,
  };
  const servers = serverGroups(cluster).flatMap(({ name, replicas, myidOffset }) =>
    Array.from({ length: replicas }, (_, ordinal) => {
      const host = `${name}-${ordinal}.${name}.${cluster.metadata.namespace}.svc.cluster.local`;
      return [`server.${myidOffset + ordinal}`, `${host}:2888:3888;2181`];
    }),
  );
  return [...Object.entries(settings), ...servers].map(([key, value]) => `${key}=${value}\n`).join("");
}

export function headlessService({ name, labels }: ServerGroup) {
  const ports = [
    { name: "leader", port: 2888 },
    { name: "election", port: 3888 },
  ];
  // Servers have to find each other before any of them can be ready.
  return Service.plan({
    metadata: { name },
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: labels, ports },
  });
}

export function statefulSet({ spec }: Cluster, group: ServerGroup, uses: { account: string; config: string }) {
  const { name, labels } = group;
  const container = {
    name: "zookeeper",
    image: spec.image,
    command: [
      "sh",
      "-c",
      'expr "$MYID_OFFSET" + "$ORDINAL" > /data/myid; exec zkServer.sh start-foreground /config/zoo.cfg',
    ],
    env: [
      { name: "MYID_OFFSET", value: String(group.myidOffset) },
      { name: "ORDINAL", valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } } },
    ],
    readinessProbe: { tcpSocket: { port: 2181 } },
    volumeMounts: [
      { name: "config", mountPath: "/config" },
      { name: "data", mountPath: "/data" },
    ],
  };
  return StatefulSet.plan({
    metadata: { name },
    spec: {
      replicas: spec.stopped ? 0 : group.replicas,
      podManagementPolicy: "Parallel",
      serviceName: name,
      selector: { matchLabels: labels },
      template: {
        // ZooKeeper reads its configuration only at start, and a changed template restarts the pods.
        metadata: { labels, annotations: { "examples.trueup.dev/config-hash": hash("sha256", uses.config) } },
        spec: {
          serviceAccountName: uses.account,
          containers: [container],
          volumes: [{ name: "config", configMap: { name } }],
        },
      },
      volumeClaimTemplates: [
        {
          metadata: { name: "data" },
          spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
        },
      ],
    },
  });
}
