import { controller, one, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { test } from "vitest";
import { insideOf } from "../../src/operator/start.js";
import { newNamespace } from "../support/cluster.js";
import { gate, map, run } from "../support/engine.js";
import { Parent } from "../support/resources.js";

test("a parent is Ready while another namespace's parents hang in every worker", async (t) => {
  const [s, sick] = await Promise.all([run(t, undefined), newNamespace("sick")]);
  const { open, opened } = gate();
  t.onTestFinished(open);
  let hanging = 0;
  const parents = controller(Parent, {
    timeoutSeconds: 600,
    children: { map: one(ConfigMap) },
    resolve: ({ parent }) => parent.metadata.namespace === sick && ++hanging && opened,
    build: () => ({ map: map("map") }),
  });
  const namespaces = [s.namespace, sick];
  const running = await operator({ name: "fair", controllers: [parents] }).start({
    kubeconfig: s.proxy.kubeconfig,
    namespaces,
    logLevel: "silent",
  });
  t.onTestFinished(() => running.stop({ graceSeconds: 0 }));
  for (let n = 0; n < 20; n++) await s.apply(Parent, { metadata: { namespace: sick, name: `p${n}` }, spec: {} });
  await t.expect.poll(() => hanging).toBe(16);
  await s.set();
  await s.isReady();
  t.expect(hanging).toBe(16);
});

test.for([
  { concurrency: 1, written: 1 },
  { concurrency: 2, written: 4 },
  // Each must have a connection, since its deadline also runs while it waits for one.
  { concurrency: undefined, written: 32 },
])(
  "while statuses hang, a concurrency of $concurrency writes the children of $written parents",
  async ({ concurrency, written }, t) => {
    const s = await run(t, {
      concurrency,
      children: { map: one(ConfigMap) },
      build: ({ parent }) => ({ map: map(parent.metadata.name) }),
    });
    const { open, opened } = gate();
    t.onTestFinished(open);
    const held = s.proxy.before({ subresource: "status" }, () => opened);
    const { queue } = insideOf(await s.start()).loops[0];
    const names = Array.from({ length: written + 2 }, (_, index) => `p${10 + index}`);
    for (const name of names) await s.set({}, name);
    await t.expect.poll(() => [held.hits, queue.depth]).toEqual([written, names.length - written]);
    t.expect(await s.names(ConfigMap)).toEqual(names.slice(0, written));
    open();
    for (const name of names) await s.ready(Parent, name);
  },
);
