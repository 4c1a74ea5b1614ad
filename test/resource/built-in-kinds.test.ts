import { expect, test } from "vitest";
import * as kinds from "../../src/kinds/index.js";
import { childName } from "../../src/resource/names.js";
import { formatSelector, matchesSelector } from "../../src/resource/selector.js";
import { client, newNamespace } from "../support/cluster.js";

const { ConfigMap, CronJob, Service } = kinds;

test("every built-in kind is addressed as the server serves it", async () => {
  const all = Object.values(kinds);
  expect(all.length).toBeGreaterThan(60);
  for (const apiVersion of new Set(all.map((kind) => kind.apiVersion))) {
    const { resources } = JSON.parse(await client.text(apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`));
    const served = resources
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({
        kind,
        plural: name,
        namespaced,
        hasStatus: resources.some((other) => other.name === `${name}/status`),
        custom: false,
      }));
    expect(all.filter((kind) => kind.apiVersion === apiVersion)).toMatchObject(served);
  }
});

test("the strictest kind at each limit accepts a child name", async () => {
  const namespace = await newNamespace();
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "a" }] } };
  const uses = [
    [253, ConfigMap, undefined],
    [63, Service, { clusterIP: "None" }],
    [52, CronJob, { schedule: "@daily", jobTemplate: { spec: { template } } }],
  ];
  for (const [limit, kind, spec] of uses) {
    for (const parts of [["80-"], [""], ["a.b", "Orders_EU"], ["日本"], ["9".repeat(300)]]) {
      const name = childName({ limit }, ...parts);
      const created = await client.create(kind, { metadata: { namespace, name }, spec }, { dryRun: true });
      expect(created.metadata.name).toBe(name);
    }
  }
});

test("a selector matches locally what the server selects", async () => {
  const namespace = await newNamespace();
  const labelSets = [
    undefined,
    { a: "" },
    { a: "1" },
    { a: "in", "x.io/b": "2" },
    { in: "notin" },
    { constructor: "1" },
  ];
  for (const [index, labels] of labelSets.entries()) {
    await client.create(ConfigMap, { metadata: { namespace, name: `n${index}`, labels } });
  }
  const expressions = ["a", "in", "constructor", "x.io/b"].flatMap((key) => [
    ...["Exists", "DoesNotExist"].map((operator) => ({ key, operator })),
    ...["In", "NotIn"].flatMap((operator) =>
      [[""], ["1"], ["", "1"], ["in", "notin", "2"], ["", "1", "2"]].map((values) => ({ key, operator, values })),
    ),
  ]);
  const selectors = [
    {},
    { a: "" },
    { a: "in", "x.io/b": "2" },
    { matchLabels: { a: "" }, matchExpressions: [{ key: "in", operator: "DoesNotExist" }] },
    ...expressions.map((expression) => ({ matchExpressions: [expression] })),
  ];
  for (const selector of selectors) {
    const labelSelector = formatSelector(selector);
    const { items } = await client.list(ConfigMap, { namespace, labelSelector });
    const selected = items.map(({ metadata }) => metadata.name).filter((name) => /^n\d$/.test(name));
    const matched = labelSets.flatMap((labels, index) => (matchesSelector(selector, labels) ? [`n${index}`] : []));
    expect(selected, labelSelector).toEqual(matched);
  }
});
