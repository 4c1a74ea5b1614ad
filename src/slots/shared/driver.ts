import { idOfKind } from "../../cluster/served-kinds.js";
import type { KindInfo } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { isForeign } from "../../resource/resource.js";
import { isSharedEntry } from "../../resource/stored-format.js";
import { viewOfObject } from "../applied.js";
import type { Driver, SlotTraits, Statement } from "../driver.js";
import { blankObject, overlaid } from "../object/imagine.js";
import { optionNames } from "../object/slot.js";
import { isNews } from "../object/snapshot.js";
import { checkPart, checkSharedSlots } from "./check.js";
import { type SharedChild, unreadPart } from "./child.js";
import { decide, itemOf, judge } from "./judge.js";
import { describePart, type DesiredPart, partRefOf } from "./part.js";
import { prepare } from "./perform.js";
import { RunningParts } from "./running.js";
import { type SharedSlot, subresourceOf } from "./slot.js";

/** Owns some fields of objects that exist without us, by a field manager of each parent's own. */
export const sharedDriver: Driver<SharedSlot, DesiredPart, SharedChild> = {
  optionNames: { ...optionNames, force: true },
  traitsOf,
  check: checkSharedSlots,
  plan: checkPart,
  describePlanned: describePart,
  idAt: ({ parent }, slot, { namespace = parent.metadata.namespace, name }) =>
    partRefOf(slot.kind, { namespace, name }, subresourceOf(slot)).id,
  understands: isSharedEntry,
  attach: (cluster, loop, slots) => new RunningParts(cluster, loop, slots),
  decide,
  prepare,
  judge,
  explainLeftover: ({ description, slot, entry }) =>
    entry && slot === undefined
      ? `${description} keeps its fields, as slot "${entry.slot}" is no longer declared`
      : undefined,
  itemOf,
  view: (judged, child) => viewOfObject(judged, child?.ref.key, child?.held && child.object),
  show: ({ body }) => body,
  imagineObserved: (slot, stated, uid) => overlaid(blankObject(slot, uid), stated) as object,
  imagine,
};

function traitsOf(slot: SharedSlot, parent: KindInfo): SlotTraits {
  const { kind, detached: crossNamespace = false } = slot;
  const mayBeTheParent = typeof kind?.apiVersion === "string" && idOfKind(kind) === idOfKind(parent);
  return {
    many: slot.type === "many",
    drains: false,
    retiresWithHelp: false,
    needsFinalizer: !isForeign(parent),
    needsRecord: !mayBeTheParent,
    maxRetirements: slot.maxRetirements,
    isNews: (seen, now) => isNews(slot, seen as KubeObject, now as KubeObject),
    reads: [],
    permissions: [
      { kind, verbs: ["get", "list", "watch"], crossNamespace },
      { kind, subresource: subresourceOf(slot), verbs: ["patch"], crossNamespace },
    ],
  };
}

function imagine(name: string, options: SharedSlot, plan: DesiredPart | undefined, statement: Statement): SharedChild {
  const object = overlaid(overlaid(blankObject(options, statement.uid), plan?.body), statement.object) as KubeObject;
  const ref = partRefOf(options.kind, object.metadata, subresourceOf(options));
  const child = unreadPart(ref, { slot: name, options, plan, entry: undefined });
  return statement.seen ? { ...child, object, held: {}, matches: !statement.outdated } : child;
}
