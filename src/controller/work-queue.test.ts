import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "./work-queue.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("under any schedule: no key runs twice at once, the limit holds, no add is lost, and none is run twice", async () => {
  const step = fc.record({
    key: fc.constantFrom("a", "b", "c", "d", "e"),
    lane: fc.constantFrom("fresh", "background"),
    thenMs: fc.nat(20),
  });
  const runs = fc.array(fc.record({ ms: fc.nat(30), retry: fc.boolean() }));
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 4 }),
    fc.array(step),
    runs,
    async (limit, steps, plan) => {
      const [active, owed, broken] = [new Set(), new Set(), []];
      const script = plan.values();
      const queue = new WorkQueue({
        concurrency: limit,
        run: async (key) => {
          if (active.has(key) || active.size >= limit || !owed.delete(key)) broken.push(key);
          active.add(key);
          const { ms, retry } = script.next().value ?? { ms: 0, retry: false };
          await new Promise((resolve) => setTimeout(resolve, ms));
          active.delete(key);
          if (retry) owed.add(key);
          return { retry };
        },
      });
      queue.start();
      for (const { key, lane, thenMs } of steps) {
        owed.add(key);
        queue.add(key, "test", lane);
        await vi.advanceTimersByTimeAsync(thenMs);
      }
      await vi.runAllTimersAsync();
      expect({ broken, owed: [...owed], idle: queue.idle }).toEqual({ broken: [], owed: [], idle: true });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("runs that free their workers: no key runs twice at once, both limits hold, and no add is lost", async () => {
  const step = fc.record({ key: fc.constantFrom(..."abcdefghij".split("")), thenMs: fc.nat(5) });
  const runs = fc.array(fc.record({ working: fc.nat(10), ending: fc.nat(40), freesAgainAfter: fc.nat(60) }));
  let overlapped = false;
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 3 }),
    fc.array(step),
    runs,
    async (limit, steps, plan) => {
      const [active, working, owed, broken] = [new Set(), new Set(), new Set(), []];
      const script = plan.values();
      const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
      const queue = new WorkQueue({
        concurrency: limit,
        run: async (key, _item, freeWorker) => {
          const isOverLimit = working.size >= limit || active.size >= (limit > 1 ? 2 * limit : 1);
          if (active.has(key) || isOverLimit || !owed.delete(key)) broken.push(key);
          overlapped ||= active.size >= limit;
          const ms = script.next().value ?? { working: 3 };
          active.add(key);
          working.add(key);
          await sleep(ms.working);
          working.delete(key);
          if (ms.ending) freeWorker();
          // A call that comes after its run has ended must not take the worker from the key's next run.
          setTimeout(freeWorker, ms.freesAgainAfter ?? 1);
          await sleep(ms.ending);
          if (queue.idle) broken.push(key);
          active.delete(key);
          return {};
        },
      });
      queue.start();
      for (const { key, thenMs } of steps) {
        owed.add(key);
        queue.add(key, "test");
        await vi.advanceTimersByTimeAsync(thenMs);
      }
      await vi.runAllTimersAsync();
      expect({ broken, owed: [...owed], idle: queue.idle }).toEqual({ broken: [], owed: [], idle: true });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect(overlapped).toBe(true);
});

function recorded(next, concurrency = 1) {
  const runs = [];
  const queue = new WorkQueue({
    concurrency,
    run: async (key) => {
      runs.push({ key, at: Date.now() });
      return next(key, runs.length);
    },
  });
  return { queue, runs, gaps: () => runs.slice(1).map(({ at }, n) => at - runs[n].at) };
}

test("retries wait 5 ms, doubling to 1000 s, and a success starts that afresh", async () => {
  const { queue, gaps } = recorded((_, n) => (n === 21 ? { afterSeconds: 7 } : { retry: n < 23 }));
  queue.add("a", "test");
  queue.start();
  await vi.runAllTimersAsync();
  expect(gaps()).toEqual([...Array.from({ length: 18 }, (_, n) => 5 * 2 ** n), 1e6, 1e6, 7000, 5]);
});

test("a change does not wait for a backoff", async () => {
  const { queue, runs } = recorded(() => ({ retry: true }));
  queue.add("a", "test");
  queue.start();
  await vi.advanceTimersByTimeAsync(100_000);
  const before = runs.length;
  queue.add("a", "change");
  await vi.advanceTimersByTimeAsync(0);
  expect(runs).toHaveLength(before + 1);
  await queue.stop();
  expect(vi.getTimerCount()).toBe(0);
});

test("fresh work goes first, and cannot starve the background", async () => {
  const { queue, runs } = recorded((key, n) => {
    if (key === "hot" && n < 12) queue.add("hot", "again");
    return {};
  });
  for (const key of ["1", "2", "3", "hot"]) queue.add(key, "start", "background");
  queue.add("hot", "change");
  queue.start();
  await vi.runAllTimersAsync();
  expect(runs.map(({ key }) => key).join(" ")).toBe("hot hot hot 1 hot hot hot 2 hot hot hot 3 hot");
});

/** A queue in which runs take 30 s in namespaces whose name starts with "sick", and 10 ms elsewhere. */
function flooded(concurrency, sickNamespaces) {
  const ended = [];
  let most = 0;
  const queue = new WorkQueue({
    concurrency,
    run: async (key) => {
      most = Math.max(most, queue.active);
      await new Promise((resolve) => setTimeout(resolve, key.startsWith("sick") ? 30_000 : 10));
      ended.push(key);
      return {};
    },
  });
  queue.start();
  const flood = async () => {
    for (let namespace = 0; namespace < sickNamespaces; namespace++) {
      for (let n = 0; n < 1000; n++) queue.add(`sick-${namespace}/${n}`, "test");
      await vi.advanceTimersByTimeAsync(100);
    }
  };
  return { queue, ended, flood, most: () => most };
}

test.for([
  [1, "fresh"],
  [1, "background"],
  [8, "fresh"],
])("with 1,000 runs hanging in each of %i namespaces, %s work in another takes 2 s at most", async ([sick, lane]) => {
  const { queue, ended, flood, most } = flooded(16, sick);
  await flood();
  for (let n = 0; n < 20; n++) queue.add(`well/${n}`, "test", lane);
  await vi.advanceTimersByTimeAsync(2000);
  expect(ended).toHaveLength(20);
  expect(most()).toBeLessThanOrEqual(32);
});

test("one namespace has every worker, and no more however slow it is", async () => {
  const { flood, most } = flooded(16, 1);
  await flood();
  await vi.advanceTimersByTimeAsync(100_000);
  expect(most()).toBe(16);
});

test("quick runs keep to the limit, however many namespaces wait and for however long", async () => {
  const { queue, ended, most } = flooded(4, 0);
  for (let n = 0; n < 1000; n++) queue.add(`well-${n % 100}/${n}`, "test");
  await vi.runAllTimersAsync();
  expect([ended.length, most()]).toEqual([1000, 4]);
});

test("with a concurrency of 1 runs never overlap, and namespaces take turns", async () => {
  const { queue, ended, flood, most } = flooded(1, 1);
  await flood();
  queue.add("well/a", "test");
  await vi.advanceTimersByTimeAsync(61_000);
  expect([ended, most()]).toEqual([["sick-0/0", "sick-0/1", "well/a"], 1]);
});

test("a queue that is stopped while a namespace waits for a spare leaves no timer", async () => {
  const { queue, flood } = flooded(2, 1);
  await flood();
  queue.add("well/a", "test");
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(3);
  void queue.stop();
  expect(vi.getTimerCount()).toBe(2);
});
