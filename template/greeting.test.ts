import { childName } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { type Scenario, startControlPlane, startScenario } from "trueup/testing";
import { afterAll, afterEach, beforeEach, expect, test } from "vitest";
import { Greeting } from "./greeting.js";
import operator from "./operator.js";

// A real API server on loopback. The first run downloads it.
const plane = await startControlPlane({ resources: operator.resources });
afterAll(() => plane.stop());

// Each test has a running operator and a namespace of its own.
let s: Scenario;
beforeEach(async () => {
  s = await startScenario({ kubeconfig: plane.kubeconfig, operator });
  await s.apply(Greeting, { metadata: { name: "party" }, spec: { guests: ["Earth", "Mars"] } });
  await s.ready(Greeting, "party");
});
afterEach(() => s.close());

const texts = async () => (await s.list(ConfigMap)).flatMap((card) => card.data?.text ?? []).sort();

test("each guest gets a card", async () => {
  expect(await texts()).toEqual(["Hello, Earth!", "Hello, Mars!"]);
  expect((await s.get(Greeting, "party")).status?.cards).toBe(2);
});

test("the cards follow the spec", async () => {
  await s.patch(Greeting, "party", { spec: { message: "Goodbye", guests: ["Mars"] } });
  await s.ready(Greeting, "party");
  expect(await texts()).toEqual(["Goodbye, Mars!"]);
});

test("a card that someone edits is repaired", async () => {
  await s.patch(ConfigMap, childName("party", "Mars"), { data: { text: "Go away" } });
  await expect.poll(texts, { timeout: 30_000 }).toEqual(["Hello, Earth!", "Hello, Mars!"]);
});

test("a restart writes nothing", async () => {
  await s.stop();
  s.proxy.clearRequests();
  await s.start();
  await s.settled();
  expect(s.writes()).toEqual([]);
});
