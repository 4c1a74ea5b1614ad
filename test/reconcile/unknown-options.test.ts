import { action, anyKind, external, many, one } from "trueup";
import { ConfigMap, Secret } from "trueup/kinds";
import { test } from "vitest";
import { z } from "zod";
import { map, run } from "../support/engine.js";

const thing = (options) =>
  external({ identity: z.object({}), observe: async () => ({ exists: true }), create() {}, delete() {}, ...options });
const warningsOf = (s) => s.logs.filter(({ level }) => level === "warn").map(({ msg }) => msg);

test.concurrent("a mistyped option of a controller or of any sort of slot is named, and the operator runs", async (t) => {
  const s = await run(t, {
    children: {
      data: one(ConfigMap, { retian: true }),
      part: one(Secret, { shared: true, forced: true }),
      things: many(thing({ pollSecond: 5 })),
      step: action({ timeout: 5, retain: true }),
    },
    valdiate() {},
    build: () => ({ data: map("data"), part: null, things: [], step: null }),
  });
  await s.set();
  await s.isReady();
  t.expect(warningsOf(s)).toEqual([
    'The controller has no option "valdiate", so that is ignored',
    'Slot "data" has no option "retian", so that is ignored',
    'Slot "part" has no option "forced", so that is ignored',
    'Slot "things" has no option "pollSecond", so that is ignored',
    'Slot "step" has no option "timeout", so that is ignored',
    'Slot "step" has no option "retain", so that is ignored',
  ]);
});

test.concurrent("nothing is said of real options, nor of one that is undefined", async (t) => {
  const s = await run(t, {
    children: {
      data: one(ConfigMap, { shared: false, retain: true, other: undefined }),
      part: one(Secret, { shared: true, force: true }),
      chart: many(anyKind, { after: ["data"] }),
      things: many(thing({ pollSeconds: 5 })),
      step: action({ timeoutSeconds: 5 }),
    },
    validate() {},
    build: () => ({ data: map("data"), part: null, chart: [], things: [], step: null }),
  });
  await s.set();
  await s.isReady();
  t.expect(warningsOf(s)).toEqual([]);
});
