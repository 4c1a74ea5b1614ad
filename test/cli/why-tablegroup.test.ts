import { holdPods, holdTermination } from "trueup/testing";
import { expect, onTestFinished, test } from "vitest";
import operator, { TableGroup } from "../../examples/tablegroup/operator.js";
import { explain } from "../../src/operator/explain/explain.js";
import { client, kubeconfig, newNamespace, trueup } from "../support/cluster.js";

test("a TableGroup is traced to a pod that cannot pull, and later to one that holds up a drain", async () => {
  const namespace = await newNamespace();
  const running = await operator.start({ kubeconfig, namespaces: [namespace], logLevel: "silent" });
  onTestFinished(() => running.stop());
  const key = { namespace, name: "shop" };
  const apply = (shards) => client.apply(TableGroup, { metadata: key, spec: { databaseName: "shop", shards } });
  const explanation = () => expect.poll(() => explain(client, TableGroup, key), { interval: 500 });
  const chain = String.raw`shop waits for Shard \S+, which waits for StatefulSet \S+, which waits for Pod \S+:\n {2}`;

  const release = await holdPods(client, { namespace }, { reason: "ImagePullBackOff" });
  await apply([{ name: "-80" }]);
  await explanation().toMatch(new RegExp(`${chain}container store cannot pull image redis:7`));
  await release();
  expect((await trueup(["why", "tablegroup/shop", "-n", namespace, "--wait"])).code).toBe(0);

  await holdTermination(client, { namespace });
  await apply([]);
  await explanation().toMatch(new RegExp(`draining since .*${chain}being deleted`, "s"));
});
