import { isIPv6 } from "node:net";
import { type KubeObject, type ObjectOf, waiting } from "trueup";
import { ConfigMap } from "trueup/kinds";
import type { Listener } from "./listener.js";

export interface Address {
  host: string;
  port: number;
}

export function listenerOf({ metadata }: KubeObject) {
  return { namespace: metadata.namespace, name: `${metadata.name}-server` };
}

/** Where clients reach a cluster, in a fixed order. A Listener that merely has the right name does not count. */
export function addressesOf(cluster: KubeObject, listener: ObjectOf<typeof Listener> | undefined): Address[] {
  if (!listener?.metadata.ownerReferences?.some(({ uid }) => uid === cluster.metadata.uid)) return [];
  return (listener.status?.ingressAddresses ?? [])
    .flatMap(({ address, ports: { zk } }) => (zk ? [{ host: address, port: zk }] : []))
    .sort((a, b) => (hostAndPort(a) < hostAndPort(b) ? -1 : 1));
}

export function waitingForAddresses(cluster: KubeObject) {
  const { namespace, name } = listenerOf(cluster);
  return waiting("DependencyNotReady", `Listener ${namespace}/${name} has no address with a zk port`);
}

export function hostAndPort({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** What a client needs to connect, in a form that suits `envFrom`. */
export function discoveryConfigMap(name: string, addresses: Address[], chroot: string) {
  const hosts = [...new Set(addresses.map(hostAndPort))].join(",");
  return ConfigMap.plan({
    metadata: { name },
    data: {
      ZOOKEEPER: chroot === "/" ? hosts : hosts + chroot,
      ZOOKEEPER_HOSTS: hosts,
      ZOOKEEPER_CHROOT: chroot,
      ZOOKEEPER_CLIENT_PORT: String(addresses[0]?.port),
    },
  });
}
