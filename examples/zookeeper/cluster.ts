import { hash } from "node:crypto";
import { childName, controller, defineResource, many, one, terminal } from "trueup";
import { ConfigMap, PodDisruptionBudget, Service, ServiceAccount, StatefulSet } from "trueup/kinds";
import { z } from "zod";
import { addressesOf, discoveryConfigMap, listenerOf, waitingForAddresses } from "./discovery.js";
import { clusterLabels, headlessService, serverGroups, statefulSet, zooCfg } from "./ensemble.js";
import { Listener } from "./listener.js";

const group = z.object({
  name: z.string().min(1),
  replicas: z.int().min(0).max(255).default(1),
  myidOffset: z.int32().min(0).default(1).describe("The ID of the group's first server."),
});

export const ZookeeperCluster = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "ZookeeperCluster",
  spec: z.object({
    image: z.string().min(1).default("zookeeper:3.9"),
    groups: z
      .array(group)
      .min(1)
      .max(32)
      .meta({ "x-kubernetes-list-map-keys": ["name"] }),
    stopped: z.boolean().default(false).describe("Run no pods, and keep everything else."),
    tickTime: z.int32().min(1).default(2000),
    initLimit: z.int32().min(1).default(10),
    syncLimit: z.int32().min(1).default(5),
    acceptZnodesFrom: z.array(z.string()).default([]).describe("Other namespaces that may have znodes here."),
  }),
  status: z.object({ discoveryHash: z.string() }),
});

export const clusters = controller(ZookeeperCluster, {
  reads: { listeners: Listener },
  children: {
    account: one(ServiceAccount),
    services: many(Service),
    // All that is asked of a Listener is addresses, and the discovery slot waits for those.
    listener: one(Listener, { health: () => true }),
    configs: many(ConfigMap),
    discovery: one(ConfigMap),
    budget: one(PodDisruptionBudget),
    servers: many(StatefulSet, { after: ["account", "services", "configs"] }),
  },

  // The Listener is also a child, so `get` would wait for something that only a finished pass creates.
  resolve: async ({ parent, read }) => ({
    addresses: addressesOf(parent, await read.listeners.find(listenerOf(parent))),
  }),

  validate: ({ parent }) => {
    const owners = new Map<number, string>();
    for (const { name, myidOffset, replicas } of parent.spec.groups) {
      for (let id = myidOffset; id < myidOffset + replicas; id++) {
        const other = owners.get(id);
        if (other)
          throw terminal(
            "InvalidSpec",
            `Groups "${other}" and "${name}" overlap at server ID ${id}. Change a myidOffset.`,
          );
        owners.set(id, name);
      }
    }
  },

  build: ({ parent, inputs: { addresses } }) => {
    const { name } = parent.metadata;
    const groups = serverGroups(parent);
    const config = zooCfg(parent);
    const labels = clusterLabels(parent);
    const account = childName(name);
    return {
      account: ServiceAccount.plan({ metadata: { name: account }, automountServiceAccountToken: false }),
      services: groups.map(headlessService),
      listener: Listener.plan({ metadata: listenerOf(parent), spec: { podSelector: labels, ports: { zk: 2181 } } }),
      configs: groups.map((each) => ConfigMap.plan({ metadata: { name: each.name }, data: { "zoo.cfg": config } })),
      discovery: addresses.length > 0 ? discoveryConfigMap(name, addresses, "/") : waitingForAddresses(parent),
      budget: PodDisruptionBudget.plan({
        metadata: { name },
        spec: { maxUnavailable: 1, selector: { matchLabels: labels } },
      }),
      servers: groups.map((each) => statefulSet(parent, each, { account, config })),
    };
  },

  status: ({ applied }) => {
    const data = applied.discovery.object?.data;
    return { discoveryHash: data && hash("sha256", JSON.stringify(data)) };
  },
});
