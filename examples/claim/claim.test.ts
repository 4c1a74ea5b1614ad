import { ConfigMap, Deployment } from "trueup/kinds";
import { getCondition } from "trueup/status";
import { failPods, holdPods } from "trueup/testing";
import { expect, test } from "vitest";
import { scenario } from "../../test/support/scenario.js";
import operator, { Database, DatabaseClaim } from "./operator.js";

// Every operator sees every Database, since the kind is cluster-scoped. So these tests run one at a time, and each
// takes its Databases away.
async function setUp(context, options = {}) {
  const s = await scenario(context, operator, options);
  context.onTestFinished(async () => {
    await s.kill();
    for (const { metadata, spec } of await s.list(Database)) {
      if (spec.namespace.startsWith(s.namespace)) await s.delete(Database, metadata.name);
    }
  });
  return s;
}

const claim = { metadata: { name: "orders" }, spec: { size: "small" } };

/** Root, and the stamp of Ready, beside the generation. */
const progress = (object) => ({
  generation: object.metadata.generation,
  root: object.status.observedGeneration,
  stamp: getCondition(object, "Ready").observedGeneration,
});

test("a claim is Ready for a generation only once every level below has caught up", async (context) => {
  const s = await setUp(context);
  await s.apply(DatabaseClaim, claim);
  const { databaseName } = (await s.ready(DatabaseClaim, "orders")).status;
  expect((await s.get(Deployment, databaseName)).status.readyReplicas).toBe(1);

  const release = await holdPods(s.client, { namespace: s.namespace });
  await s.patch(DatabaseClaim, "orders", { spec: { size: "large" } });
  await s.reason(DatabaseClaim, "orders", "WaitingForChildren");
  await s.reason(Database, databaseName, "WaitingForChildren");
  await s.settled();
  const waiting = await s.get(DatabaseClaim, "orders");
  expect(progress(waiting)).toEqual({ generation: 2, root: 1, stamp: 2 });
  expect(progress(await s.get(Database, databaseName))).toEqual({ generation: 2, root: 1, stamp: 2 });
  expect(getCondition(waiting, "DatabaseReady")).toMatchObject({
    status: "False",
    message: expect.stringContaining("Deployment"),
  });

  await release();
  const done = await s.ready(DatabaseClaim, "orders");
  expect(progress(done)).toEqual({ generation: 2, root: 2, stamp: 2 });
  expect(getCondition(done, "DatabaseReady")).toMatchObject({ status: "True", observedGeneration: 2 });
  expect(progress(await s.get(Database, databaseName))).toEqual({ generation: 2, root: 2, stamp: 2 });
  expect((await s.get(ConfigMap, databaseName)).data).toEqual({ "redis.conf": "maxmemory 2048mb\n" });
  expect((await s.get(Deployment, databaseName)).status).toMatchObject({
    observedGeneration: 2,
    replicas: 1,
    updatedReplicas: 1,
  });
});

test("team labels reach the composed resources, and the claim is not Ready while they travel", async (context) => {
  const startOptions = {};
  const s = await setUp(context, { startOptions });
  const labels = { "team.example.com/owner": "ada", "team.example.com/tier": "gold", "other.example.com/owner": "x" };
  await s.apply(DatabaseClaim, { ...claim, metadata: { name: "orders", labels } });
  const { databaseName } = (await s.ready(DatabaseClaim, "orders")).status;
  const expectLabels = async (wanted) => {
    for (const kind of [ConfigMap, Deployment]) {
      const found = Object.entries((await s.get(kind, databaseName)).metadata.labels);
      expect(Object.fromEntries(found.filter(([key]) => !key.startsWith("trueup.dev/")))).toEqual(wanted);
    }
  };
  await expectLabels({ "team.example.com/owner": "ada", "team.example.com/tier": "gold" });

  // With nothing to reconcile it, the Database goes on saying Ready of its former generation.
  startOptions.controllers = ["databaseclaim"];
  await s.start();
  await s.patch(DatabaseClaim, "orders", {
    metadata: { labels: { "team.example.com/owner": "bo", "team.example.com/tier": null } },
  });
  await s.reason(DatabaseClaim, "orders", "WaitingForChildren");
  expect(getCondition(await s.get(Database, databaseName), "Ready").status).toBe("True");
  expect(getCondition(await s.get(DatabaseClaim, "orders"), "DatabaseReady")).toMatchObject({
    status: "Unknown",
    reason: "Stale",
  });

  startOptions.controllers = undefined;
  await s.start();
  await s.ready(DatabaseClaim, "orders");
  await expectLabels({ "team.example.com/owner": "bo" });

  await s.patch(DatabaseClaim, "orders", { metadata: { labels: null } });
  await s.until(Database, databaseName, ({ status }) => status.observedGeneration === 3);
  await expectLabels({});
});

test("a failing pod takes Ready from every level", async (context) => {
  const s = await setUp(context);
  await s.apply(DatabaseClaim, claim);
  await s.ready(DatabaseClaim, "orders");
  await failPods(s.client, { namespace: s.namespace });
  await s.reason(DatabaseClaim, "orders", "WaitingForChildren");
  expect(getCondition(await s.get(DatabaseClaim, "orders"), "DatabaseReady").status).toBe("False");
});

test("namesakes get a Database each, and a deleted claim takes only its own along", async (context) => {
  const s = await setUp(context, { otherNamespaces: 1 });
  const other = { namespace: s.otherNamespaces[0], name: "orders" };
  await s.apply(DatabaseClaim, claim);
  await s.apply(DatabaseClaim, { ...claim, metadata: other });
  const mine = (await s.ready(DatabaseClaim, "orders")).status.databaseName;
  const theirs = (await s.ready(DatabaseClaim, other)).status.databaseName;

  await s.delete(DatabaseClaim, "orders");
  await s.gone(DatabaseClaim, "orders");
  expect(await s.find(Database, mine)).toBeUndefined();
  for (const kind of [ConfigMap, Deployment]) await s.gone(kind, mine);
  await s.ready(Database, theirs);
  await s.get(Deployment, { ...other, name: theirs });
});
