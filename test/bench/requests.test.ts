import { describe, test } from "vitest";
import benchOperator, { Bundle } from "../../bench/operator.js";
import { scenario } from "../support/scenario.js";

const names = Array.from({ length: 8 }, (_, index) => `parent${index}`);

/** A pass that a busy machine makes slow says so once. Such a write is told by its reason, and is no fixed cost. */
const isProgress = ({ body }) => body?.status?.conditions?.some(({ reason }) => reason === "Progressing");

/** Every request since the last call, Events included, by verb and resource. Watches are renewed by the clock. */
async function requests(s) {
  await s.settled();
  const counts = {};
  for (const request of s.proxy.requests.filter((each) => each.verb !== "watch" && !isProgress(each))) {
    const { verb, resource, subresource, path } = request;
    const key = `${verb} ${resource ?? path}${subresource ? `/${subresource}` : ""}`;
    counts[key] = (counts[key] ?? 0) + 1;
  }
  s.clearRecords();
  return counts;
}

async function create(s) {
  await Promise.all(names.map((name) => s.apply(Bundle, { metadata: { name }, spec: { children: 5, revision: 0 } })));
  await Promise.all(names.map((name) => s.ready(Bundle, name)));
}

async function settledCluster(t, options?) {
  const s = await scenario(t, benchOperator, options);
  await create(s);
  await requests(s);
  return s;
}

describe.concurrent("the benchmark's operator", () => {
  test("creates a parent's five children with six writes and no read", async (t) => {
    const s = await scenario(t, benchOperator);
    await requests(s);
    await create(s);
    t.expect(await requests(s)).toEqual({
      "apply configmaps": 5 * names.length,
      "update bundles/status": names.length,
    });
  });

  test("changes one child with two writes and no read", async (t) => {
    const s = await settledCluster(t);
    await Promise.all(names.map((name) => s.patch(Bundle, name, { spec: { revision: 1 } })));
    await Promise.all(names.map((name) => s.ready(Bundle, name)));
    t.expect(await requests(s)).toEqual({ "apply configmaps": names.length, "update bundles/status": names.length });
  });

  test("restarts with one list of each kind and no write", async (t) => {
    const s = await settledCluster(t);
    await s.start();
    t.expect(await requests(s)).toEqual({ "list bundles": 1, "list configmaps": 1 });
    t.expect(s.proxy.writes()).toEqual([]);
  });

  test("sends nothing while idle, however many passes it makes", async (t) => {
    const s = await settledCluster(t, { startOptions: { resyncSeconds: 1 } });
    const passes = () => s.logs.filter(({ reason, writes }) => reason === "Succeeded" && writes === 0).length;
    await t.expect.poll(passes).toBeGreaterThanOrEqual(2 * names.length);
    t.expect(s.proxy.requests.filter(({ verb }) => verb !== "watch")).toEqual([]);
  });
});
