import { ConfigMap, Secret } from "trueup/kinds";
import { expect, test } from "vitest";
import { insideOf } from "../../src/operator/start.js";
import { scenario } from "../support/scenario.js";
import { everything } from "./hand-edits.js";
import { growthOf, measureHeap } from "./heap.js";
import { plantOperator, Registry } from "./plant-operator.js";
import { exempt, plantWorld } from "./plant-world.js";
import { randomRun, seed, soaking } from "./random-run.js";
import { Cell, Plant } from "./resources.js";

const steps = Number(process.env.STEPS ?? (soaking ? 10_000 : 200));
const timeout = 120_000 + steps * 400;

test(`${steps} random steps over every kind of slot bring no false Ready and no leak`, { timeout }, async (context) => {
  const registry = new Registry();
  // A watch that keeps being cut backs off, so the operator may lag for as long as it is allowed to be blind.
  const audit = { exempt, externals: () => registry.identities, lagSeconds: 45 };
  const s = await scenario(context, undefined, { otherNamespaces: 1, audit });
  let running;
  const start = s.start.bind(s);
  s.start = async (operator) => (running = await start(operator));
  await s.start(plantOperator(registry, s.otherNamespaces[0]));
  const world = plantWorld(s, registry);
  const heap = [];

  async function empty() {
    for (const { metadata } of await s.list(Plant)) await s.delete(Plant, metadata);
    await s.settled();
    await world.heal();
    expect(await s.audit(), `seed ${seed}`).toEqual([]);
    const left = (await everything(s, [Plant, Cell, ConfigMap, Secret])).map(({ metadata }) => metadata.name);
    expect(left, `seed ${seed}`).toEqual(["source-a", "source-b"]);
    const remembered = insideOf(running).loops.map((loop) => loop.remembered);
    expect(remembered, `seed ${seed}`).toEqual([0, 0]);
    s.clearRecords();
    if (soaking) heap.push(measureHeap());
  }

  // A restart would hide what an operator accumulates, so the heap is measured over one long life.
  const restartsUntil = soaking ? steps / 2 : steps;
  const began = performance.now();
  const counts = await randomRun(s, world, {
    steps,
    restartsUntil,
    longestBurst: soaking ? 50 : 15,
    onHealed: (step) => step > restartsUntil && heap.length === 0 && empty(),
  });
  await empty();
  expect(counts.writes).toBeGreaterThan(steps / 20);

  if (!soaking) return;
  const seconds = Math.round((performance.now() - began) / 1000);
  console.log(
    `Seed ${seed}: ${steps} steps in ${seconds} s, ${JSON.stringify(counts)}; heap in KiB: ${heap.map(({ kib }) => kib).join(", ")}\n${growthOf(...heap)}`,
  );
  expect(heap[1].kib - heap[0].kib, `Heap growth in KiB with seed ${seed}`).toBeLessThan(256);
});
