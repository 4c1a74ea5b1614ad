import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { ConfigMap, Secret } from "trueup/kinds";
import { expect, test } from "vitest";
import { insideOf } from "../../src/operator/start.js";
import { scenario } from "../support/scenario.js";
import { everything } from "./hand-edits.js";
import { plantOperator, Registry } from "./plant-operator.js";
import { exempt, plantWorld } from "./plant-world.js";
import { randomRun, seed, soaking } from "./random-run.js";
import { Cell, Plant } from "./resources.js";

const steps = Number(process.env.STEPS ?? (soaking ? 10_000 : 200));
const mebibyte = 2 ** 20;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

test(
  `${steps} random steps over every kind of slot bring no false Ready and no leak`,
  { timeout: 120_000 + steps * 400 },
  async (context) => {
    const registry = new Registry();
    // A watch that keeps being cut backs off, so the operator may lag for as long as it is allowed to be blind.
    const audit = { exempt, externals: () => registry.identities, lagSeconds: 45 };
    const s = await scenario(context, undefined, { otherNamespaces: 1, audit });
    let running;
    const start = s.start.bind(s);
    s.start = async (operator) => (running = await start(operator));
    await s.start(plantOperator(registry, s.otherNamespaces[0]));
    const world = plantWorld(s, registry);

    // A restart would hide what an operator accumulates, so the heap is measured over one long life.
    const restartsUntil = soaking ? steps / 2 : steps;
    const heap = [];
    const began = performance.now();
    const counts = await randomRun(s, world, {
      steps,
      restartsUntil,
      longestBurst: soaking ? 50 : 15,
      onHealed: (step) => {
        if (step <= restartsUntil) return;
        collectGarbage();
        heap.push(process.memoryUsage().heapUsed / mebibyte);
      },
    });

    for (const { metadata } of await s.list(Plant)) await s.delete(Plant, metadata);
    await s.settled();
    await world.heal();
    expect(await s.audit(), `seed ${seed}`).toEqual([]);
    const left = await everything(s, [Plant, Cell, ConfigMap, Secret]);
    expect(
      left.map(({ metadata }) => metadata.name),
      `seed ${seed}`,
    ).toEqual(["source-a", "source-b"]);
    expect(
      insideOf(running).loops.map((loop) => loop.remembered),
      `seed ${seed}`,
    ).toEqual([0, 0]);
    expect(counts.writes).toBeGreaterThan(steps / 20);

    if (!soaking) return;
    const third = Math.ceil(heap.length / 3);
    const [early, late] = [median(heap.slice(0, third)), median(heap.slice(-third))];
    const seconds = Math.round((performance.now() - began) / 1000);
    console.log(`Seed ${seed}: ${steps} steps in ${seconds} s, ${JSON.stringify(counts)}`);
    console.log(
      `Heap: ${early.toFixed(2)} MiB early and ${late.toFixed(2)} MiB late in the second half (${heap.length} samples)`,
    );
    expect(late - early, `Heap growth in MiB with seed ${seed}`).toBeLessThan(1);
  },
);
