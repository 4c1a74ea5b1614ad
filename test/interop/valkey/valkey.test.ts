import { setTimeout as sleep } from "node:timers/promises";
import { Job, PersistentVolumeClaim, Pod } from "trueup/kinds";
import { getCondition } from "trueup/status";
import { freezePod, holdPods, killPod, podLog, thawPod } from "trueup/testing";
import { describe, expect, test } from "vitest";
import operator, { Valkey, ValkeyBackup, ValkeySchedule } from "../../../examples/valkey/operator.js";
import { succeeded } from "../../../src/testing/audit/auditor.js";
import { scenario } from "../../support/scenario.js";
import { edit, isWhole, lives, members, primaryOf, seenBy, setUp, successorOf, tearDown, uidsOf } from "./lives.js";

const month = 30 * 86_400;

async function cluster(context) {
  const s = await scenario(context, operator, { audit: true, timeoutSeconds: 120 });
  context.onTestFinished(() => tearDown(s));
  await setUp(s);
  return s;
}

describe.for(Object.entries(lives))(
  "no confirmed write is lost through %s",
  { timeout: 240_000, concurrent: true },
  ([name, life]) => {
    test("undisturbed", async (context) => {
      const s = await cluster(context);
      await life(s);
      expect(await s.audit()).toEqual([]);
    });

    test("with the operator killed after every one of its writes", async (context) => {
      const s = await cluster(context);
      let restarted;
      let deaths = 0;
      const killer = s.proxy.after({ verb: "write" }, async (request) => {
        if (!succeeded(request) || request.resource === "events" || restarted) return;
        deaths++;
        const killed = s.kill();
        restarted = killed.then(() => ((restarted = undefined), s.start())).catch(() => {});
        await killed;
      });
      await life(s).finally(killer.lift);
      // Until the fence a failover can be called off, so only the write that announces it is certain.
      expect(deaths).toBeGreaterThan(name.endsWith("before the fence") ? 0 : 2);
    });
  },
);

describe("a Valkey", { timeout: 240_000 }, () => {
  test("that has settled gets no writes while it is polled, nor after a restart", async (context) => {
    const s = await cluster(context);
    await s.settled();
    s.clearRecords();
    await s.start();
    await context.expect.poll(() => s.logs.filter(({ trigger }) => trigger === "clock").length).toBeGreaterThan(4);
    expect(s.writes()).toEqual([]);
  });

  test.concurrent("stops a bad image at one member, and the next edit mends it", async (context) => {
    const s = await cluster(context);
    const uids = await uidsOf(s);
    await holdPods(s.client, { namespace: s.namespace }, { image: "valkey/valkey:bad", reason: "ImagePullBackOff" });
    await edit(s, { image: "valkey/valkey:bad" });
    await s.until(
      Pod,
      "cache-1",
      ({ status }) => status.containerStatuses?.[0].state.waiting?.reason === "ImagePullBackOff",
    );
    await sleep(3000);
    expect((await uidsOf(s)).map((uid) => uids.includes(uid))).toEqual([true, false, true]);
    expect(getCondition(await s.get(Valkey, "cache"), "Ready").message).toMatch(
      /cannot pull image.*1 of 3 are up to date/,
    );
    await edit(s, { image: "valkey/valkey:good", passwordRevision: "next" });
    await isWhole(s);
    expect(seenBy(s).deleted).toEqual(["cache-1", "cache-1", "cache-2", "cache-0"]);
  });

  test.concurrent("fails over while build reports a mistake, and outside its window", async (context) => {
    const s = await cluster(context);
    const first = await uidsOf(s);
    await edit(s, { config: { "cluster-enabled": "yes" } });
    await s.reason(Valkey, "cache", "InvalidConfig");
    await s.delete(Pod, "cache-2");
    await s.until(
      Pod,
      "cache-2",
      ({ metadata, status }) => metadata.uid !== first[2] && status.containerStatuses?.[0].ready,
    );
    await s.until(Valkey, "cache", (cache) => cache.status.readyMembers === 3);
    const uids = await uidsOf(s);
    await killPod(s.client, (await primaryOf(s)).metadata);
    const { status } = await successorOf(s, "cache-0");
    await s.until(Valkey, "cache", (cache) => cache.status.readyMembers === 3);

    const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    await edit(s, { config: { "cluster-enabled": null, hz: "20" }, window: { start: inHours(2), end: inHours(4) } });
    await s.reason(Valkey, "cache", "OutsideWindow");
    await killPod(s.client, { namespace: s.namespace, name: status.primary });
    await successorOf(s, status.primary);
    await s.until(Valkey, "cache", (cache) => cache.status.readyMembers === 3);
    expect(await uidsOf(s)).toEqual(uids);
    await s.advance(3 * 3600);
    await isWhole(s);
  });

  test.concurrent("promotes nobody while two members do not answer, and survives the death of all", async (context) => {
    const s = await cluster(context);
    const [first, second] = await members(s);
    for (const { metadata } of [first, second]) await freezePod(s.client, metadata);
    await context.expect.poll(() => primaryOf(s), { timeout: 60_000 }).toBeUndefined();
    await sleep(4000);
    expect(await primaryOf(s)).toBeUndefined();
    await thawPod(s.client, second.metadata);
    await successorOf(s, "cache-0");
    await thawPod(s.client, first.metadata);
    await isWhole(s);
    await Promise.all((await members(s)).map(({ metadata }) => killPod(s.client, metadata)));
    await s.until(Valkey, "cache", ({ status }) => !status.primary);
    await isWhole(s);
  });

  test.concurrent("hands over before its primary leaves, and gets the claims of former members back", async (context) => {
    const s = await cluster(context);
    const claims = async () => (await s.list(PersistentVolumeClaim)).map(({ metadata }) => metadata.uid);
    const before = await claims();
    await killPod(s.client, (await primaryOf(s)).metadata);
    await successorOf(s, "cache-0");
    await isWhole(s);
    await edit(s, { members: 1 });
    expect((await s.ready(Valkey, "cache")).status.primary).toBe("cache-0");
    await edit(s, { members: 3, storage: "2Gi" });
    await isWhole(s);
    expect(await claims()).toEqual(before);
    expect((await s.get(PersistentVolumeClaim, "cache-2")).status.capacity.storage).toBe("2Gi");
  });

  test("keeps three of twelve monthly backups, and a finished one never runs again", async (context) => {
    const s = await cluster(context);
    await s.apply(ValkeySchedule, {
      metadata: { name: "monthly" },
      spec: { cluster: "cache", everySeconds: month, keep: 3 },
    });
    await s.ready(ValkeySchedule, "monthly");
    const began = performance.now();
    const newest = [];
    for (let count = 0; count < 12; count++) {
      const known = (await s.list(ValkeyBackup)).map(({ metadata }) => metadata.name);
      await s.advance(month);
      await s.ready(ValkeySchedule, "monthly");
      newest.push((await s.list(ValkeyBackup)).find(({ metadata }) => !known.includes(metadata.name)).metadata.name);
    }
    console.log(`Twelve months took ${Math.round((performance.now() - began) / 1000)} s`);
    const backups = await s.list(ValkeyBackup);
    expect(backups.map(({ metadata }) => metadata.name).sort()).toEqual(newest.slice(-3).sort());

    const [{ metadata, status }] = backups;
    const dump = (await s.list(Pod)).find((pod) => pod.metadata.labels["job-name"] === status.claim);
    expect(await podLog(s.client, dump.metadata)).toContain("Transfer finished with success");
    expect(await s.audit()).toEqual([]);
    await s.delete(Job, status.claim);
    await s.delete(Valkey, "cache");
    await s.start();
    await s.settled();
    await s.ready(ValkeyBackup, metadata.name);
    expect(await s.find(Job, status.claim)).toBeUndefined();
  });
});
