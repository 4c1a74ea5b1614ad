import { isDeepStrictEqual } from "node:util";
import { childName, defineResource, plainController, waiting } from "trueup";
import { Service } from "trueup/kinds";
import { z } from "zod";

const address = z
  .string()
  .regex(/^[\w.:-]+$/)
  .describe("A host name or an IP address, without brackets.");
const ports = z.record(z.string(), z.int().min(1).max(65535));

export const Listener = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "Listener",
  // Any program may serve a Listener, and all that it has to report is addresses.
  lifecycle: false,
  spec: z.object({ podSelector: z.record(z.string(), z.string()), ports }),
  status: z.object({ ingressAddresses: z.array(z.object({ address, ports })) }),
  columns: [{ name: "Address", jsonPath: ".status.ingressAddresses[0].address" }],
});

/** Exposes pods inside the cluster. A controller for load balancers or node ports could take its place. */
export const listeners = plainController(Listener, {
  watches: [{ kind: Service }],
  permissions: [
    { kind: Service, verbs: ["create", "update"] },
    { kind: Listener, subresource: "status", verbs: ["patch"] },
  ],

  reconcile: async ({ object: listener, cache, client }) => {
    if (!listener || listener.metadata.deletionTimestamp) return;
    const { name, namespace, uid, resourceVersion } = listener.metadata;
    const key = { namespace, name: childName({ limit: 63 }, name) };
    const spec = {
      selector: listener.spec.podSelector,
      ports: Object.entries(listener.spec.ports).map(([id, port]) => ({
        name: id,
        port,
        targetPort: port,
        protocol: "TCP" as const,
      })),
    };

    const service = cache(Service).get(key);
    if (!service) {
      const owner = { apiVersion: Listener.apiVersion, kind: Listener.kind, name, uid, controller: true };
      await client.create(Service, { metadata: { ...key, ownerReferences: [owner] }, spec });
    } else if (!service.metadata.ownerReferences?.some((owner) => owner.uid === uid)) {
      throw waiting("NameTaken", `Service ${key.name} is not this Listener's`, { recheckSeconds: 60 });
    } else if (!isDeepStrictEqual(spec, { selector: service.spec?.selector ?? {}, ports: service.spec?.ports })) {
      await client.replace(Service, { metadata: service.metadata, spec: { ...service.spec, ...spec } });
    }

    const ingressAddresses = [{ address: `${key.name}.${namespace}.svc.cluster.local`, ports: listener.spec.ports }];
    if (isDeepStrictEqual(ingressAddresses, listener.status?.ingressAddresses)) return;
    const patch = { metadata: { resourceVersion }, status: { ingressAddresses } };
    await client.patch(Listener, listener.metadata, patch, { subresource: "status" });
  },
});
