import { ConfigMap, Deployment, Secret } from "trueup/kinds";
import { holdPods } from "trueup/testing";
import { test } from "vitest";
import { explain } from "../../src/operator/explain/explain.js";
import { client, kubectl, newNamespace, trueup } from "../support/cluster.js";
import {
  bumpGeneration,
  createConsignment,
  ownedBy,
  consignmentReader,
  setStatus,
  statusAt,
} from "./foreign/objects.js";
import { Depot, Consignment } from "./foreign/resources.js";

const ready = statusAt(1, { Ready: "True" });
const waiting = statusAt(1, { Ready: "False", Reconciling: "True" });
const outline = (nodes) => nodes.map(({ kind, health, children }) => [`${kind} ${health}`, ...outline(children)]);

test.concurrent("a plain Deployment is traced to the pod that cannot pull, then followed to the end", async ({
  expect,
}) => {
  const namespace = await newNamespace();
  const release = await holdPods(client, { namespace }, { reason: "ImagePullBackOff" });
  await kubectl("create", "deployment", "web", "--image=web:typo", "-n", namespace);
  const cause =
    /web waits for ReplicaSet web-\S+, which waits for Pod web-\S+:\n {2}container web cannot pull image web:typo/;
  await expect.poll(() => explain(client, Deployment, { namespace, name: "web" }), { interval: 500 }).toMatch(cause);

  const input = await kubectl("get", "pods,replicasets,deployments", "-n", namespace, "-o", "yaml");
  expect(await trueup(["why", "-f", "-"], { input })).toMatchObject({ code: 1, stdout: expect.stringMatching(cause) });

  const why = trueup(["why", "deploy/web", "-n", namespace, "--wait", "-o", "json"]);
  await why.waitFor(cause);
  await release();
  const { code, stdout } = await why;
  expect([code, outline(JSON.parse(stdout))]).toEqual([
    0,
    [["Deployment Current", ["ReplicaSet Current", ["Pod Current"]]]],
  ]);
});

test.concurrent("detached children lead into the cluster's scope and other namespaces; no Secret shows", async ({
  expect,
}) => {
  const [namespace, other] = await Promise.all([newNamespace(), newNamespace()]);
  const consignment = await createConsignment({ namespace, name: "top" });
  const depot = await setStatus(await client.create(Depot, { metadata: { name: namespace } }), waiting, Depot);
  await createConsignment(
    { namespace: other, name: "deep", ...ownedBy(depot) },
    statusAt(1, { Stalled: "True" }, "bad\u001b[2J\nline"),
  );
  const secretMetadata = { namespace, name: "key", annotations: { copy: "hunter2" }, ...ownedBy(consignment) };
  await client.create(Secret, { metadata: secretMetadata, stringData: { key: "hunter2" } });
  const entry = { slot: "s", parentUid: consignment.metadata.uid };
  const inventory = [
    { ...entry, apiVersion: Depot.apiVersion, kind: "Depot", name: namespace, uid: depot.metadata.uid },
    { ...entry, apiVersion: "v1", kind: "ConfigMap", namespace: other, name: "planned" },
  ];
  await setStatus(consignment, { ...waiting, inventory });

  const { code, stdout, stderr } = await trueup(["why", "consignment", "top", "-n", namespace]);
  expect([code, stderr]).toEqual([1, ""]);
  expect(stdout.split("\n")).toEqual([
    `Consignment ${namespace}/top  InProgress  Testing`,
    `├─ ConfigMap ${other}/planned (detached)  InProgress  does not exist`,
    `├─ Depot ${namespace} (detached)  InProgress  Testing`,
    `│  └─ Consignment ${other}/deep  Failed  Testing: bad\\u001b[2J\\nline`,
    "└─ Secret key  Current  exists",
    "",
    `Consignment ${namespace}/top waits for Depot ${namespace}, which waits for Consignment ${other}/deep:`,
    "  Testing: bad\\u001b[2J\\nline",
    "",
  ]);
});

test.concurrent("many children are all shown", async ({ expect }) => {
  const namespace = await newNamespace();
  const top = await createConsignment({ namespace, name: "top" }, ready);
  const names = Array.from({ length: 25 }, (_, index) => `p${index}`);
  await Promise.all(names.map((name) => createConsignment({ namespace, name, ...ownedBy(top) }, ready)));
  expect((await explain(client, Consignment, top.metadata)).match(/p\d+(?= {2}Current)/g)).toEqual(names);
});

test.concurrent("an object without status is Current only for kstatus, and a wait for it times out", async ({
  expect,
}) => {
  const namespace = await newNamespace();
  await createConsignment({ namespace, name: "a" });
  expect((await trueup(["why", "csg/a", "-n", namespace, "--kstatus"])).code).toBe(0);
  expect(await trueup(["why", "csg/a", "-n", namespace, "--wait", "--timeout", "300ms"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("no status yet"),
    stderr: expect.stringContaining("Timed out"),
  });
});

test.concurrent.for([
  ["Ready", { Ready: "True" }],
  ["Stalled", { Ready: "False", Stalled: "True" }],
])("--wait ignores a stale %s, and fails at once on a stall", async ([, stale], { expect }) => {
  const namespace = await newNamespace();
  const consignment = await bumpGeneration(await createConsignment({ namespace, name: "a" }, statusAt(1, stale)));
  const why = trueup(["why", "-f", "-", "--wait", "--timeout", "1h"], { input: JSON.stringify(consignment) });
  await why.waitFor("generation 2 has not been observed");
  await setStatus(consignment, statusAt(2, { Ready: "False", Stalled: "True" }, "too big"));
  expect(await why).toMatchObject({ code: 1, stdout: expect.stringContaining("is Failed:\n  Testing: too big") });
});

test.concurrent("--wait ends when the object is deleted", async ({ expect }) => {
  const namespace = await newNamespace();
  const consignment = await createConsignment({ namespace, name: "a" }, waiting);
  const why = trueup(["why", "consignment/a", "-n", namespace, "--wait"]);
  await why.waitFor("InProgress");
  await client.delete(Consignment, consignment.metadata);
  expect(await why).toMatchObject({ code: 1, stdout: expect.stringContaining("was deleted") });
});

test.concurrent("with leave only to get, it still waits, and says what it could not read", async ({ expect }) => {
  const namespace = await newNamespace();
  const consignment = await createConsignment({ namespace, name: "a" }, waiting);
  await client.create(ConfigMap, { metadata: { namespace, name: "unseen", ...ownedBy(consignment) } });
  const why = trueup([
    "why",
    "consignment/a",
    "-n",
    namespace,
    "--wait",
    "--kubeconfig",
    await consignmentReader(namespace, ["get"]),
  ]);
  await why.waitFor("Could not watch consignments");
  await setStatus(consignment, ready);
  expect(await why).toMatchObject({
    code: 0,
    stdout: `Consignment ${namespace}/a  Current  Testing\n`,
    stderr: expect.stringMatching(/Could not list .*configmaps.*: forbidden/),
  });
});

test.concurrent.for([
  [["consignment/none"], /not found/],
  [["consignment/a", "--timeout", "soon"], /90s, 5m/],
  [["-f", "-"], /no objects found/],
  [["consignments", "-n", "no-such-place"], /no objects found in namespace no-such-place/],
  [["hello.yaml"], /no kind "hello.yaml"; for a file use -f/],
])("why %j cannot run, and exits with 2", async ([args, message], { expect }) => {
  const result = await trueup(["why", ...args], { input: "kind: List\nitems: []" });
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
});

test.concurrent.for([
  ["why", "--wait"],
  ["check", "--watch"],
])("%s -f says that a manifest is not the live object", async ([command, flag], { expect }) => {
  const manifest = { apiVersion: "x.dev/v1", kind: "Box", metadata: { name: "a" } };
  const run = (object, ...flags) => trueup([command, "-f", "-", ...flags], { input: JSON.stringify(object) });
  const remark = new RegExp(`no cluster was asked.*${flag}`);
  expect((await run(manifest)).stderr).toMatch(remark);
  expect((await run({ ...manifest, status: ready }, "--context", "prod")).stderr).toMatch(remark);
  expect((await run({ ...manifest, status: ready })).stderr).toBe("");
});
