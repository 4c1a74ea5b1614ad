import { groupKind, type Kind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { controllerOf } from "../../kinds/owner.js";
import { labels } from "../../resource/stored-format.js";
import { afterRead, type ObjectChild, type ObjectPass, unreadChild } from "./child.js";
import { refOf } from "./desired.js";
import { type ChildSlot, isInventoried } from "./slot.js";

/** Lists the owned children that must not be left to the garbage collector, and returns those that were not known. */
export async function findMissed(pass: ObjectPass, known: readonly ObjectChild[]): Promise<ObjectChild[]> {
  const { cleanup } = pass;
  if (cleanup === "orphaned") return [];
  const releasesAll = cleanup === "released";
  const searches = [
    { list: listLabelled, wants: (slot: ChildSlot) => releasesAll || (slot.drain && !isInventoried(slot)) },
    { list: listUnlabelled, wants: (slot: ChildSlot) => releasesAll || slot.drain || slot.retain },
  ];
  const byId = new Map(known.map((child) => [child.id, child]));
  const missed: ObjectChild[] = [];
  for (const { list, wants } of searches) {
    for (const [kind, namespace] of placesOf(pass, wants)) {
      for (const object of await list(pass, kind, namespace)) {
        const ref = refOf(kind, object.metadata);
        const earlier = byId.get(ref.id) ?? unreadChild(ref, undefined, {});
        if (earlier.observed?.object.metadata.uid === object.metadata.uid) continue;
        const child = afterRead(pass, earlier, object, { live: true });
        byId.set(ref.id, child);
        if (child.observed?.ownership === "ours") missed.push(child);
      }
    }
  }
  return missed;
}

/** Where the owned children of these slots can be: each kind, in one namespace or in all. */
function placesOf(
  { cluster, owner, slots }: ObjectPass,
  wants: (slot: ChildSlot) => unknown,
): [Kind, string | undefined][] {
  const home = owner.parent.metadata.namespace;
  const namespaces = home ? [home] : (cluster.namespaces ?? [undefined]);
  const wanted = [...slots.values()].filter((slot) => !slot.holdsAnyKind && wants(slot));
  const kinds = new Map(wanted.map(({ kind }) => [groupKind(kind), kind]));
  return [...kinds.values()].flatMap((kind) =>
    (kind.namespaced ? namespaces : [undefined]).map((namespace): [Kind, string | undefined] => [kind, namespace]),
  );
}

function listLabelled(
  { cluster, owner, writer }: ObjectPass,
  kind: Kind,
  namespace: string | undefined,
): Promise<KubeObject[]> {
  const labelSelector = `${labels.parentUid}=${owner.parent.metadata.uid}`;
  return cluster.listLive(kind, { namespace, labelSelector }, writer.origin);
}

/** What a former operator has made gets our labels only when a pass comes to write it, and no cache holds it before. */
async function listUnlabelled(
  { cluster, owner, writer }: ObjectPass,
  kind: Kind,
  namespace: string | undefined,
): Promise<KubeObject[]> {
  const owned: KubeObject[] = [];
  for (const each of await cluster.listMetadata(kind, { namespace, labelSelector: `!${labels.parentUid}` })) {
    if (controllerOf(each)?.uid !== owner.parent.metadata.uid) continue;
    const whole = await cluster.getLive(kind, each.metadata, writer.origin);
    if (whole) owned.push(whole);
  }
  return owned;
}
