import { many, one, waiting } from "trueup";
import { ConfigMap, Pod, ResourceQuota, Service, StatefulSet } from "trueup/kinds";
import { describe, test } from "vitest";
import { run } from "../../support/engine.js";

const uidOf = async (s, kind, name = "a") => (await s.get(kind, name)).metadata.uid;

async function settledOn(s, spec) {
  await s.set(spec);
  await s.isReady();
}

const pods = (options?) => ({
  children: { pods: many(Pod, { replace: "immutable", rollout: { maxUnavailable: 1 } }) },
  build: ({ parent: { spec } }) => ({
    pods: [
      Pod.plan({ metadata: { name: "a" }, spec: { containers: [{ name: "app", image: "app:1", ...spec }] } }, options),
    ],
  }),
});

describe.concurrent('replace: "immutable"', () => {
  test("changes in place what can be, replaces for what cannot, and keeps the old for an invalid plan", async (t) => {
    const s = await run(t, {
      children: { map: one(ConfigMap, { replace: "immutable" }) },
      build: ({ parent: { spec } }) => ({ map: ConfigMap.plan({ metadata: { name: "a" }, ...spec }) }),
    });
    await settledOn(s, { data: { key: "1" } });
    const first = await uidOf(s, ConfigMap);
    await settledOn(s, { data: { key: "2" }, immutable: true });
    await s.set({ data: { "no spaces": "3" }, immutable: true });
    await s.shows("ChildRejected");
    t.expect(await uidOf(s, ConfigMap)).toBe(first);
    await settledOn(s, { data: { key: "3" }, immutable: true });
    t.expect(await uidOf(s, ConfigMap)).not.toBe(first);
    t.expect((await s.get(ConfigMap, "a")).data).toEqual({ key: "3" });
  });

  test("replaces a Service that is to stop being headless", async (t) => {
    const s = await run(t, {
      children: { service: one(Service, { replace: "immutable" }) },
      build: ({ parent: { spec } }) => ({
        service: Service.plan({ metadata: { name: "a" }, spec: { ports: [{ port: 80 }], ...spec } }),
      }),
    });
    await settledOn(s, { clusterIP: "None" });
    await settledOn(s, {});
    t.expect((await s.get(Service, "a")).spec.clusterIP).not.toBe("None");
  });

  test("replaces a pod for a new image, and not for a spec that the server would refuse", async (t) => {
    const s = await run(t, pods());
    await settledOn(s, {});
    const first = await uidOf(s, Pod);
    await s.set({ imagePullPolicy: "Sometimes" });
    t.expect((await s.shows("ChildRejected")).message).toContain("Sometimes");
    t.expect(await uidOf(s, Pod)).toBe(first);
    await settledOn(s, { image: "app:2" });
    t.expect(await uidOf(s, Pod)).not.toBe(first);
  });

  test("replaces a pod in a full quota, unless the new one would not fit in the place of the old", async (t) => {
    const s = await run(t, pods());
    const cpu = (amount) => ({ resources: { requests: { cpu: amount } } });
    await settledOn(s, cpu("300m"));
    const hard = { pods: "1", "requests.cpu": "300m" };
    await s.apply(ResourceQuota, { metadata: { name: "full" }, spec: { hard } });
    await s.patchStatus(ResourceQuota, "full", { hard, used: hard });
    const first = await uidOf(s, Pod);
    await s.set(cpu("400m"));
    await s.says("exceeded quota");
    t.expect((await s.get(Pod, "a")).metadata).not.toHaveProperty("deletionTimestamp");
    await s.set(cpu("200m"));
    await t.expect.poll(async () => (await s.find(Pod, "a"))?.metadata.uid).not.toBe(first);
  });

  test("replaces a pod that has ended, though it is held", async (t) => {
    const s = await run(t, pods({ hold: waiting("Held", "held") }));
    await settledOn(s, {});
    const first = await uidOf(s, Pod);
    await s.patchStatus(Pod, "a", { phase: "Failed", reason: "Evicted" });
    await s.until(Pod, "a", ({ metadata }) => metadata.uid !== first);
    await s.isReady();
  });
});

test.concurrent('with replace: "orphan", a StatefulSet whose claim template grows keeps its pods', async (t) => {
  const labels = { app: "db" };
  const s = await run(t, {
    children: { set: one(StatefulSet, { replace: "orphan" }) },
    build: ({ parent: { spec } }) => ({
      set: spec.storage
        ? StatefulSet.plan({
            metadata: { name: "a" },
            spec: {
              serviceName: "a",
              selector: { matchLabels: labels },
              template: { metadata: { labels }, spec: { containers: [{ name: "db", image: "db:1" }] } },
              volumeClaimTemplates: [
                { metadata: { name: "data" }, spec: { accessModes: ["ReadWriteOnce"], resources: { requests: spec } } },
              ],
            },
          })
        : null,
    }),
  });
  await settledOn(s, { storage: "1Gi" });
  const [set, pod] = [await uidOf(s, StatefulSet), await uidOf(s, Pod, "a-0")];
  await settledOn(s, { storage: "2Gi" });
  const successor = await uidOf(s, StatefulSet);
  t.expect(successor).not.toBe(set);
  t.expect((await s.get(Pod, "a-0")).metadata).toMatchObject({ uid: pod, ownerReferences: [{ uid: successor }] });
  // Only a replacement leaves them behind.
  await settledOn(s, {});
  await s.gone(Pod, "a-0");
});

test.concurrent.for(["resolve fails", "its slot waits"])(
  'with replace: "orphan", a child that has drained stays while %s, and then leaves what it owns',
  async (trouble, t) => {
    const labels = { app: "db" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "db", image: "db:1" }] } };
    const empty = (serviceName) =>
      StatefulSet.plan({
        metadata: { name: "a" },
        spec: { replicas: 0, serviceName, selector: { matchLabels: labels }, template },
      });
    let now;
    const s = await run(t, {
      children: { set: one(StatefulSet, { replace: "orphan", drain: true }) },
      resolve: () => {
        if (now === "resolve fails") throw new Error("the vault is down");
      },
      build: ({ parent: { spec } }) => ({
        set: now ? waiting("Later", "not yet") : empty(spec.service),
      }),
    });
    await settledOn(s, { service: "old" });
    await s.set({ service: "new" });
    await s.says("is draining");
    now = trouble;
    await s.patchStatus(StatefulSet, "a", { conditions: [{ type: "ReadyForDeletion", status: "True" }] });
    await s.says(trouble === "resolve fails" ? "the vault is down" : "not yet");
    t.expect(s.writes({ verb: "delete" })).toEqual([]);
    now = undefined;
    await settledOn(s, { service: "newer" });
    const deletes = s.writes({ verb: "delete" }).map(({ body }) => body.propagationPolicy);
    t.expect(new Set(deletes)).toEqual(new Set(["Orphan"]));
  },
);
