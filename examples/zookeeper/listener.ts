import { childName, controller, defineResource, one } from "trueup";
import { Service } from "trueup/kinds";
import { z } from "zod";

const ports = z.record(z.string(), z.int().min(1).max(65535));

export const Listener = defineResource({
  apiVersion: "examples.trueup.dev/v1alpha1",
  kind: "Listener",
  spec: z.object({ podSelector: z.record(z.string(), z.string()), ports }),
  status: z.object({ ingressAddresses: z.array(z.object({ address: z.string().min(1), ports })) }),
  columns: [{ name: "Address", jsonPath: ".status.ingressAddresses[0].address" }],
});

/** Exposes pods inside the cluster. A controller for load balancers or node ports could take its place. */
export const listeners = controller(Listener, {
  children: { service: one(Service) },

  build: ({ parent: { metadata, spec } }) => ({
    service: Service.plan({
      metadata: { name: childName({ limit: 63 }, metadata.name) },
      spec: { selector: spec.podSelector, ports: Object.entries(spec.ports).map(([name, port]) => ({ name, port })) },
    }),
  }),

  status: ({ parent, applied: { service } }) => ({
    ingressAddresses: service.ready
      ? [{ address: `${service.name}.${service.namespace}.svc.cluster.local`, ports: parent.spec.ports }]
      : [],
  }),
});
