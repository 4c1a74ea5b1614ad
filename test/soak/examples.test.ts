import { ConfigMap, Namespace, Secret, Service, StatefulSet } from "trueup/kinds";
import { expect, test } from "vitest";
import mirrorOperator, { Mirror } from "../../examples/mirror/operator.js";
import tableGroupOperator, { Shard, TableGroup } from "../../examples/tablegroup/operator.js";
import { scenario } from "../support/scenario.js";
import { allowMirrors } from "../sweep/lives.js";
import { everything, handEdits, isReady, lift, onAChild } from "./hand-edits.js";
import { randomRun, seed, soaking } from "./random-run.js";

const steps = soaking ? 500 : 40;
const options = { timeout: 120_000 + steps * 1000 };
const audit = { lagSeconds: 45 };

function tableGroupWorld(s) {
  const kinds = [Shard, Service, StatefulSet];
  const shardsOf = (dice) => dice.some(["-80", "80-", "Orders_EU"]).map((name) => ({ name, replicas: dice.below(2) }));
  const scale = (kind, { metadata }) => s.patch(kind, metadata, { spec: { replicas: 2 } });
  return {
    resources: ["tablegroups", "shards", "services", "statefulsets"],
    steps: [
      [
        20,
        "apply",
        (dice) =>
          s.apply(TableGroup, { metadata: { name: "shop" }, spec: { databaseName: "shop", shards: shardsOf(dice) } }),
      ],
      [2, "delete", (dice) => s.delete(TableGroup, "shop", { propagation: dice.pick(["Background", "Foreground"]) })],
      [3, "scale", onAChild(s, [[Shard], [StatefulSet]], scale)],
      ...handEdits(
        s,
        kinds.map((kind) => [kind]),
      ),
    ],
    heal: async () => lift(s, await everything(s, kinds)),
    check: async (healed) => {
      if (!healed) return;
      // Pods come and go at their own pace, so the operator may be at rest before the group is.
      for (const { metadata } of await s.list(TableGroup)) {
        await (metadata.deletionTimestamp ? s.gone(TableGroup, metadata) : s.ready(TableGroup, metadata));
      }
      await s.settled();
      const wanted = (await s.find(TableGroup, "shop"))?.spec.shards ?? [];
      const shards = (await s.list(Shard)).map(({ spec }) => `${spec.shardName} ${spec.replicas}`);
      expect(shards.sort()).toEqual(wanted.map(({ name, replicas }) => `${name} ${replicas}`).sort());
    },
  };
}

function mirrorWorld(s) {
  const kinds = [ConfigMap, Secret];
  const places = kinds.flatMap((kind) => s.otherNamespaces.map((namespace) => [kind, namespace]));
  const specOf = (dice) => ({
    source: { kind: dice.pick(kinds).kind, name: "ca" },
    namespaces: dice.some(s.otherNamespaces),
  });
  const consent = (dice) => ({
    "examples.trueup.dev/accept-mirrors-from": dice.pick([s.namespace, s.namespace, null]),
  });
  const data = (dice) => ({ data: { "ca.crt": btoa(dice.pick(["a", "b", "c"])) } });
  return {
    resources: ["mirrors", "configmaps", "secrets", "namespaces"],
    steps: [
      [20, "apply", (dice) => s.apply(Mirror, { metadata: { name: "ca" }, spec: specOf(dice) })],
      [2, "delete", () => s.delete(Mirror, "ca")],
      [4, "edit a source", (dice) => s.patch(dice.pick(kinds), "ca", data(dice))],
      [
        3,
        "change consent",
        (dice) => s.patch(Namespace, dice.pick(s.otherNamespaces), { metadata: { annotations: consent(dice) } }),
      ],
      [
        3,
        "overwrite",
        onAChild(s, places, (kind, { metadata }) =>
          s.patch(kind, metadata, { data: { "ca.key": null, "ca.crt": "" } }),
        ),
      ],
      ...handEdits(s, places),
    ],
    heal: async () => {
      await lift(s, await everything(s, kinds));
      await allowMirrors(s);
      for (const kind of kinds) await s.patch(kind, "ca", { data: { "ca.crt": btoa("healed") } });
    },
    check: async (healed) => {
      const mirror = await s.find(Mirror, "ca");
      if (healed && mirror) expect(isReady(mirror), JSON.stringify(mirror.status)).toBe(true);
      if (mirror ? !isReady(mirror) : !healed) return;
      const objects = await everything(s, kinds);
      const copies = objects.filter(({ metadata }) => metadata.namespace !== s.namespace);
      const source = objects.find(
        ({ kind, metadata }) => kind === mirror?.spec.source.kind && metadata.namespace === s.namespace,
      );
      expect(copies).toMatchObject(
        (mirror?.spec.namespaces ?? []).map((namespace) => ({
          kind: source.kind,
          metadata: { namespace },
          data: source.data,
        })),
      );
    },
  };
}

test.concurrent(`tablegroup takes ${steps} random steps`, options, async (context) => {
  const s = await scenario(context, tableGroupOperator, { audit });
  context.expect((await randomRun(s, tableGroupWorld(s), { steps, longestBurst: 8 })).writes).toBeGreaterThan(0);
});

test.concurrent(`mirror takes ${steps} random steps`, options, async (context) => {
  const s = await scenario(context, mirrorOperator, { audit, otherNamespaces: 2 });
  const world = mirrorWorld(s);
  await world.heal();
  context.expect((await randomRun(s, world, { steps, longestBurst: 8 })).writes).toBeGreaterThan(0);
});

test.concurrent("a random run that fails prints its seed, how to repeat it, and its last steps", async (context) => {
  const s = await scenario(context, mirrorOperator, { audit });
  const world = {
    resources: ["mirrors"],
    steps: [[1, "idle", () => {}]],
    check: () => Promise.reject(new Error("the model disagrees")),
  };
  const expected = new RegExp(`seed ${seed} failed[^]*SEED=${seed} npm[^]*\\n {2}0: [^]*the model disagrees`);
  await context.expect(randomRun(s, world, { steps: 3 })).rejects.toThrow(expected);
});
