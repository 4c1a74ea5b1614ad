import { controller, defineResource, external, keep, many, one, waiting, type Applied } from "trueup";
import { ConfigMap, Deployment, Secret } from "trueup/kinds";
import { mirrorCondition } from "trueup/status";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const Site = defineResource({
  apiVersion: "example.com/v1",
  kind: "Site",
  spec: z.object({ html: z.string(), replicas: z.int().default(1) }),
  status: z.object({ count: z.int(), phase: z.enum(["Up", "Down"]), hosts: z.array(z.string()) }),
});
const page = ConfigMap.plan({ metadata: { name: "page" } });
const children = { page: one(ConfigMap) };
const build = () => ({ page });

// Every stage is typed without an annotation.
controller(Site, {
  reads: { secrets: Secret, maps: { kind: ConfigMap, crossNamespace: true } },
  children: {
    page: one(ConfigMap),
    servers: many(Deployment, { after: ["page"], health: (server) => server.status?.readyReplicas === 1 }),
    record: external({
      after: ["servers"],
      reads: { secrets: Secret },
      identity: z.object({ host: z.string() }),
      state: z.object({ ttl: z.int(), id: z.string().optional() }),
      observe: async ({ identity, read }) => ({ exists: !!(await read.secrets.get(identity.host)).data }),
      create: async ({ state }) => ({ id: state.ttl.toFixed() }),
      delete: async () => {},
    }),
  },
  resolve: async ({ parent, read }) => {
    expectTypeOf(parent.spec.replicas).toEqualTypeOf<number>();
    expectTypeOf(await read.maps.find({ namespace: "a", name: "b" })).toEqualTypeOf<ConfigMap | undefined>();
    return { tls: await read.secrets.get("tls") };
  },
  validate: ({ inputs }) => ({ keys: Object.keys(inputs.tls.data ?? {}) }),
  build: ({ inputs, draining }) => {
    expectTypeOf(inputs).toEqualTypeOf<{ keys: string[] }>();
    return {
      page: draining ? keep : page,
      servers: [waiting("Later", "later")],
      record: draining ? null : { identity: { host: "a" }, state: { ttl: 1 } },
    };
  },
  status: ({ applied, verdict }) => {
    expectTypeOf(applied.page).toEqualTypeOf<Applied<ConfigMap>>();
    expectTypeOf(applied.servers).toEqualTypeOf<readonly Applied<Deployment>[]>();
    expectTypeOf(applied.record.state?.id).toEqualTypeOf<string | undefined>();
    return {
      phase: verdict.ready ? "Up" : "Down",
      hosts: ["a"],
      conditions: [{ type: "Serving", status: true }, mirrorCondition(applied.page.object, "PageReady")],
    };
  },
});

// A validate that returns nothing leaves the inputs alone.
controller(Site, {
  children,
  resolve: () => ({ n: 1 }),
  validate: ({ inputs }) => {
    if (inputs.n < 0) throw new Error("negative");
  },
  build: ({ inputs }) => ({ page: inputs.n > 0 ? page : null }),
});

// @ts-expect-error a slot left out of build
controller(Site, { children: { page: one(ConfigMap), other: one(Secret) }, build: () => ({ page }) });
// @ts-expect-error an extra slot
controller(Site, { children, build: () => ({ page, extra: null }) });
// @ts-expect-error an extra slot, in a build that takes its context
controller(Site, { children, build: ({ draining }) => (draining ? { page } : { page, extra: null }) });
// @ts-expect-error a misspelt field of a child
controller(Site, { children, build: () => ({ page: ConfigMap.plan({ metadata: { name: "a" }, dta: {} }) }) });
Deployment.plan({
  metadata: { name: "a" },
  // @ts-expect-error a misspelt field, deep in a child
  spec: { selector: {}, template: { spec: { containers: [{ name: "a", imge: "b" }] } } },
});
// @ts-expect-error a misspelt field of a custom child
Site.plan({ metadata: { name: "a" }, spec: { html: "", replica: 1 } });
// @ts-expect-error a child of the wrong kind
controller(Site, { children, build: () => ({ page: Secret.plan({ metadata: { name: "a" } }) }) });
// @ts-expect-error a list in a slot for one
controller(Site, { children, build: () => ({ page: [page] }) });
// @ts-expect-error an async build
controller(Site, { children, build: async () => ({ page }) });
// @ts-expect-error an async build, where no slot is missed
controller(Site, { children: {}, build: async () => ({}) });
// @ts-expect-error an async validate
controller(Site, { children, build, validate: async () => {} });
// @ts-expect-error an async status
controller(Site, { children, build, status: async () => ({ count: 1 }) });
// @ts-expect-error reading a kind that is not in reads
controller(Site, { reads: { maps: ConfigMap }, children, build, resolve: ({ read }) => read.secrets.get("a") });
// @ts-expect-error reading without reads
controller(Site, { children, build, resolve: ({ read }) => read.secrets.get("a") });
// @ts-expect-error after naming no slot
controller(Site, { children: { page: one(ConfigMap, { after: ["pgae"] }) }, build });
// @ts-expect-error a Planned value where Applied is needed
export const applied: Applied<ConfigMap> = page;
// @ts-expect-error status setting observedGeneration
controller(Site, { children, build, status: () => ({ count: 1, observedGeneration: 1 }) });
// @ts-expect-error status setting a lifecycle condition
controller(Site, { children, build, status: () => ({ conditions: [{ type: "Ready", status: true }] }) });
controller(Site, {
  children,
  build,
  // @ts-expect-error the same, beside a condition whose type is any string
  status: ({ parent }) => ({ conditions: [mirrorCondition(parent, "Own"), { type: "Stalled", status: "True" }] }),
});
// @ts-expect-error a misspelt status field
controller(Site, { children, build, status: () => ({ count: 1, cuont: 1 }) });
// @ts-expect-error a status field of the wrong type
controller(Site, { children, build, status: () => ({ phase: "Sideways" }) });
