import { controller, many, one, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { expect } from "vitest";
import { isDeletion } from "../../../src/testing/audit/authorship.js";
import { handEdits, onAChild } from "../hand-edits.js";
import { about, annotate, childrenOf, parentsOf, readyOf, texts } from "../parents.js";
import { unlessOvertaken } from "../random-run.js";
import { Cellar } from "../resources.js";
import { describeVersion, isCreation } from "../witness.js";

const finished = "soak.test.trueup.dev/finished";
const releasedBy = "trueup.dev/released-by";
const isFinished = ({ metadata }) => Boolean(metadata.annotations?.[finished]);

function cellarOperator() {
  const cellars = controller(Cellar, {
    children: {
      backups: many(ConfigMap, { once: true, health: isFinished }),
      volumes: many(ConfigMap, { retain: true }),
      settings: one(ConfigMap, { adopt: ({ data }) => data?.offer === "yes" }),
    },
    build: ({ parent: { metadata, spec } }) => {
      const map = (part) =>
        ConfigMap.plan({ metadata: { name: `${metadata.name}-${part}` }, data: { text: spec.text } });
      return {
        backups: spec.backups.map((letter) => map(`backup-${letter}`)),
        volumes: spec.volumes.map((letter) => map(`volume-${letter}`)),
        settings: spec.settings ? map("settings") : null,
      };
    },
  });
  return operator({ name: "cellar-operator", controllers: [cellars] });
}

/** Children with a past: made once, retained and taken back, or adopted. */
export const keepsakes = {
  sorts: [
    "once: made",
    "once: stayed ready after it had gone",
    "once: stalled, having gone too early",
    "retain: released",
    "retain: came back",
    "adopt: took an object",
    "adopt: left an object",
  ],
  async open(s, { witness, saw }) {
    /** By parent's UID and letter: the backups that were made and have been planned ever since, and all that finished. */
    const made = new Map();
    const everFinished = new Set();
    const parentsByUid = new Map();
    /** The faults since the last review that lose replies. */
    const lostReplies = [];
    const { loseReply } = s.proxy;
    s.proxy.loseReply = (scope) => {
      lostReplies.push(loseReply(scope));
      return lostReplies.at(-1);
    };

    function judgeParent({ object }) {
      const { uid, name } = object.metadata;
      parentsByUid.set(uid, object);
      for (const [id, backup] of made) {
        if (backup.parentUid !== uid) continue;
        if (!object.spec.backups.includes(backup.letter)) made.delete(id);
        const record = object.status?.inventory?.find(
          ({ identity }) => identity?.name === `${name}-backup-${backup.letter}`,
        );
        backup.isRecorded ||= record?.state.created;
      }
    }

    function judgeBackup(past, version, letter) {
      const { object, previous } = version;
      const parentUid = object.metadata.ownerReferences?.[0]?.uid;
      const id = `${parentUid} ${letter}`;
      const what = describeVersion(version);
      if (isFinished(object)) everFinished.add(id);
      if (isCreation(version)) {
        const first = made.get(id);
        // A crash or a lost reply between a create and its record is a known limit.
        const wasCutOff =
          first && !first.isRecorded && (witness.startedAt > first.since || lostReplies.some(({ hits }) => hits > 0));
        witness.demand(!first || wasCutOff, `${what} was made a second time: ${JSON.stringify(first)}`);
        const isPlanned = parentsByUid.get(parentUid)?.spec.backups.includes(letter);
        if (isPlanned) made.set(id, { parentUid, letter, since: reviewedAt, revision: String(version.revision) });
        saw("once: made");
      } else if (past.isByOperator(version) && isDeletion(version)) {
        const specs = past.specsBehind(Cellar, version);
        const wasDropped = specs.length === 0 || specs.some(({ backups }) => !backups.includes(letter));
        witness.demand(wasDropped, `${what} was deleted though it was planned`);
        made.delete(id);
      } else if (past.isByOperator(version)) {
        witness.demand(object.data.text === previous.object.data.text, `${what} was updated`);
      }
    }

    function judgeVolume(version) {
      const [now, before] = [version, version.previous].map((each) => each?.object.metadata.annotations?.[releasedBy]);
      witness.demand(!isDeletion(version), `${describeVersion(version)} was deleted though it is retained`);
      if (before && !now) saw("retain: came back");
    }

    function judgeSettings(version) {
      const before = version.previous?.object;
      if (!before?.data.offer || before.metadata.ownerReferences?.[0]?.kind === Cellar.kind) return;
      const isFree = before.data.offer === "yes" && !before.metadata.ownerReferences;
      witness.demand(isFree && !isDeletion(version), `${describeVersion(version)} was not the operator's to take`);
      saw("adopt: took an object");
    }

    let reviewedAt = performance.now();
    function judge(past) {
      for (const version of past.changes(Cellar, ConfigMap)) {
        const [, part, letter] = version.object.metadata.name.split("-");
        const isReleased = (each) => Boolean(each?.object.metadata.annotations?.[releasedBy]);
        if (isReleased(version) && !isReleased(version.previous)) saw("retain: released");
        if (version.kind === Cellar) judgeParent(version);
        else if (part === "backup") judgeBackup(past, version, letter);
        else if (part === "volume" && past.isByOperator(version)) judgeVolume(version);
        else if (part === "settings" && past.isByOperator(version)) judgeSettings(version);
      }
      reviewedAt = performance.now();
      lostReplies.length = 0;
    }

    function compare(cellar, objects) {
      const { metadata, spec } = cellar;
      const found = childrenOf(cellar, objects);
      for (const letter of spec.backups) {
        expect(everFinished.has(`${metadata.uid} ${letter}`), `Backup ${letter} of ${about(cellar)}`).toBe(true);
        if (!found[`backup-${letter}`]) saw("once: stayed ready after it had gone");
        delete found[`backup-${letter}`];
      }
      const parts = [...spec.volumes.map((letter) => `volume-${letter}`), ...(spec.settings ? ["settings"] : [])];
      expect(found, about(cellar)).toEqual(Object.fromEntries(parts.map((part) => [part, spec.text])));
    }

    function isExcused(cellar, objects) {
      const found = childrenOf(cellar, objects);
      const isLost = cellar.spec.backups.some((letter) => !found[`backup-${letter}`]);
      if (isLost) saw("once: stalled, having gone too early");
      return isLost && readyOf(cellar).reason === "ChildFailed";
    }

    async function finishAll(objects) {
      const open = objects.filter((each) => each.metadata.name.includes("-backup-") && !isFinished(each));
      const finish = ({ metadata }) => annotate(s, ConfigMap, metadata, { [finished]: "yes" });
      await Promise.all(open.map((each) => finish(each).catch(unlessOvertaken)));
      return open.length > 0;
    }

    const anchor = await s.apply(ConfigMap, { metadata: { name: "anchor" } });
    const rival = { apiVersion: "v1", kind: "ConfigMap", name: "anchor", uid: anchor.metadata.uid, controller: true };
    async function squat(name, dice) {
      const [offer, ownerReferences] = dice.pick([["yes"], ["yes"], ["no"], ["yes", [rival]]]);
      await s.client.create(ConfigMap, {
        metadata: { namespace: s.namespace, name: `${name}-settings`, ownerReferences },
        data: { offer },
      });
      await s.patch(Cellar, name, { spec: { settings: true } });
      return `${offer} ${ownerReferences ? "with" : "without"} an owner`;
    }

    /** What the operator has to take by itself is not cleared out of its way. */
    function stays({ metadata, data }, cellars) {
      const isOffered = (cellar) =>
        data?.offer === "yes" && cellar.spec.settings && metadata.name === `${cellar.metadata.name}-settings`;
      // Settings that have lost their slot label are released too, but only a slot that retains takes a child back.
      const isReleased = (cellar) =>
        metadata.name.includes("-volume-") && metadata.annotations?.[releasedBy] === cellar.metadata.uid;
      return metadata.name === "anchor" || cellars.some((cellar) => isOffered(cellar) || isReleased(cellar));
    }

    async function mend(objects) {
      const taken = objects.filter(({ metadata }) => metadata.ownerReferences?.[0].uid === rival.uid);
      for (const { metadata } of taken) await s.delete(ConfigMap, metadata).catch(unlessOvertaken);
      return (await finishAll(objects)) || taken.length > 0;
    }

    const parents = parentsOf(s, Cellar, [ConfigMap], {
      text: texts,
      backups: (dice) => dice.some(["a", "b"]),
      volumes: (dice) => dice.some(["a", "b"]),
      settings: (dice) => dice.oneIn(3),
    });
    const overwrite = (kind, { metadata }) => s.patch(kind, metadata, { data: { text: "by hand" } });
    await witness.record([Cellar, ConfigMap]);
    return {
      operator: cellarOperator(),
      kind: Cellar,
      kinds: [ConfigMap],
      fixtures: ["anchor"],
      resources: ["cellars", "configmaps"],
      steps: [
        ...parents.steps,
        ...handEdits(s, [[ConfigMap]]),
        [6, "finish the backups", async () => finishAll(await s.list(ConfigMap))],
        [8, "take a name of", parents.onOne(squat)],
        [
          5,
          "delete a backup of",
          parents.onOne((name, dice) => s.delete(ConfigMap, `${name}-backup-${dice.pick(["a", "b"])}`)),
        ],
        [2, "overwrite the data of", onAChild(s, [[ConfigMap]], overwrite)],
      ],
      async check(healed) {
        await witness.review(judge);
        const seen = await parents.check(healed, compare, isExcused);
        const isRefused = (cellar) =>
          readyOf(cellar)?.message.includes("-settings") && readyOf(cellar).reason === "ChildConflict";
        if (seen.parents.some(isRefused)) saw("adopt: left an object");
      },
      heal: () => parents.heal({ stays, mend }),
    };
  },
};
