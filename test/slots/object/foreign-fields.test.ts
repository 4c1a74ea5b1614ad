import { Deployment, ReplicaSet, Secret, Service } from "trueup/kinds";
import { describe, test } from "vitest";
import { carry, named, workload } from "./carrier.js";

const inPod = "/spec/template/spec";
const podOf = async (s) => (await s.child()).spec.template.spec;

describe.concurrent("a plan stalls, and nothing is written, if it is at odds with someone else's", () => {
  const limited = (memory) => workload({ container: { resources: { limits: { memory } } } });
  const secret = (a) => ({ metadata: { name: "x" }, stringData: { a } });
  const backup = { name: "backup", image: "backup:1", volumeMounts: [{ name: "logs", mountPath: "/logs" }] };

  test.for([
    [
      "sidecar",
      Deployment,
      workload({ pod: { volumes: [{ name: "logs", emptyDir: {} }] } }),
      `${inPod}/containers/-`,
      backup,
      workload(),
    ],
    [
      "init containers",
      Deployment,
      workload(),
      `${inPod}/initContainers`,
      [{ name: "init", image: "init:1" }],
      workload({ container: { name: "init" } }),
    ],
    [
      "requests",
      Deployment,
      limited("1Gi"),
      `${inPod}/containers/0/resources/requests`,
      { memory: "512Mi", cpu: "2" },
      limited("256Mi"),
    ],
    ["key", Secret, secret("short one"), "/data/theirs", btoa("k".repeat(1_040_000)), secret("z".repeat(20_000))],
  ])("%s", async ([, kind, first, path, value, second], t) => {
    const s = await carry(t, kind);
    await s.plan(first);
    await s.edit([{ op: "add", path, value }], "json");
    const { spec, data } = await s.child();
    t.expect((await s.plan(second)).reason).toBe("ChildRejected");
    const after = await s.child();
    t.expect([after.spec, Object.keys(after.data ?? {})]).toEqual([spec, Object.keys(data ?? {})]);
  });
});

test.concurrent("someone else can apply a default of a new child without a conflict", async (t) => {
  const s = await carry(t, Deployment);
  await s.plan(workload());
  const body = named({ revisionHistoryLimit: 3 }, { namespace: s.namespace });
  await s.client.apply(Deployment, body, { fieldManager: "platform", force: false });
  await s.plan(workload({ container: { image: "app:2" } }));
  t.expect((await s.child()).spec.revisionHistoryLimit).toBe(3);
  t.expect((await podOf(s)).containers[0].image).toBe("app:2");
});

test.concurrent("a port without a name that was renumbered by hand gives way to the planned one", async (t) => {
  const s = await carry(t, Service);
  await s.plan(named({ ports: [{ port: 80 }] }));
  await s.edit([{ op: "replace", path: "/spec/ports/0/port", value: 81 }], "json");
  t.expect((await s.child()).spec.ports).toMatchObject([{ port: 80 }]);
});

describe.concurrent("a dropped container that someone else has applied too", () => {
  async function share(t, theirs) {
    const s = await carry(t, Deployment);
    const plan = workload();
    plan.spec.template.spec.containers.push({ name: "side", image: "side:1", args: ["a"] });
    await s.plan(plan);
    const body = named(
      { template: { spec: { containers: [{ name: "side", ...theirs }] } } },
      { namespace: s.namespace },
    );
    await s.client.apply(Deployment, body, { fieldManager: "platform" });
    await s.settled();
    return s;
  }
  const next = workload({ container: { image: "app:2" } });

  test("loses our fields in the same rollout", async (t) => {
    const s = await share(t, { image: "side:1" });
    await s.plan(next);
    const { containers } = await podOf(s);
    t.expect(containers.map(({ image, args }) => [image, args])).toEqual([
      ["app:2", undefined],
      ["side:1", undefined],
    ]);
    const rolledOut = async () =>
      (await s.list(ReplicaSet))
        .map(({ spec }) => spec.template.spec.containers)
        .filter(([app]) => app.image === "app:2");
    await t.expect.poll(rolledOut).toEqual([containers]);
  });

  test("stalls before any write if it is invalid without our fields", async (t) => {
    const s = await share(t, { workingDir: "/theirs" });
    const before = await podOf(s);
    t.expect((await s.plan(next)).reason).toBe("ChildRejected");
    t.expect(await podOf(s)).toEqual(before);
  });
});

test.concurrent("a planned [] or {} keeps what nobody holds in it, also through a patch", async (t) => {
  const s = await carry(t, Deployment);
  const pod = { initContainers: [], securityContext: {} };
  const injected = { initContainers: [{ name: "injected", image: "init:1" }], securityContext: { fsGroup: 7 } };
  await s.plan(workload({ pod }));
  await s.edit({ spec: { template: { spec: injected } } });
  const managedFields = (await s.child()).metadata.managedFields.filter(({ manager }) => manager !== "kubectl-edit");
  await s.edit({ metadata: { managedFields } });
  await s.plan(workload({ pod, strategy: { type: "Recreate" } }));
  t.expect((await s.child()).spec).toMatchObject({ strategy: { type: "Recreate" }, template: { spec: injected } });
});
