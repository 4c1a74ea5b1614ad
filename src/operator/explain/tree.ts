import { groupKind, groupOf } from "../../kinds/kind.js";
import { annotations, type ExternalEntry } from "../../resource/stored-format.js";
import {
  describeCondition,
  findCondition,
  generationOf,
  isStale,
  observedGeneration,
} from "../../status/conditions.js";
import { listAt, textAt, valueAt } from "../../status/fields.js";
import { type Health, kstatusHealth, strictHealth } from "../../status/health.js";
import { externalsOf, Family, identity, type Member, type Named } from "./family.js";

export interface TreeNode extends Health {
  kind: string;
  namespace: string | undefined;
  name: string;
  /** Stale generations, drains, finalizers and suspension. */
  notes: string[];
  detached: boolean;
  /** Whether its parent may be waiting for it. */
  unsettled: boolean;
  /** Whether it says that its trouble is its own, so that the search for a cause ends here. */
  selfInflicted: boolean;
  children: TreeNode[];
}

export interface TreeOptions {
  /** Judge as kstatus does, not strictly. Default: false. */
  kstatus?: boolean | undefined;
}

export function healthOf({ object, kind, lack }: Member, options: TreeOptions): Health {
  if (lack) return { health: "InProgress", message: lack.message };
  return options.kstatus ? kstatusHealth(object) : strictHealth(object, kind);
}

/** A root and all that is under it. An object appears once in a tree, so cycles of owners end. */
export function buildTree(family: Family, root: Member, options: TreeOptions, seen = new Set<string>()): TreeNode {
  seen.add(identity(root.object));
  const claim = ({ object }: Member) => !seen.has(identity(object)) && seen.add(identity(object));
  const owned = root.lack ? [] : family.ownedBy(root).filter(claim);
  const detached = family.detachedFrom(root).filter(claim);
  const node = describe(root, options);
  const children = [
    ...owned.map((child) => buildTree(family, child, options, seen)),
    ...detached.map((child) => ({ ...buildTree(family, child, options, seen), detached: true })),
    ...externalsOf(root.object).map((entry) => describeExternal(entry, node)),
  ];
  return { ...node, children: children.sort(byKindAndName) };
}

/** The trees of a file's objects. A root is an object that is under no other. */
export function buildForest(objects: readonly Named[], options: TreeOptions): TreeNode[] {
  const withStatus = new Set(objects.flatMap(kindsWithStatus));
  const kindOf = (object: Named) => ({
    custom: true,
    hasStatus: withStatus.has(`${object.apiVersion}/${object.kind}`),
  });
  const members = objects.map((object) => ({ object, kind: kindOf(object) }));
  const family = new Family();
  for (const member of members) family.add(member);

  const under = new Set(members.flatMap((member) => [...family.ownedBy(member), ...family.detachedFrom(member)]));
  const drawn = new Set<string>();
  const draw = (root: Member) => {
    const seen = new Set<string>();
    const tree = buildTree(family, root, options, seen);
    for (const each of seen) drawn.add(each);
    return tree;
  };
  const trees = members.filter((member) => !under.has(member)).map(draw);
  // What is left owns itself in a circle.
  for (const member of members) if (!drawn.has(identity(member.object))) trees.push(draw(member));
  return trees;
}

function kindsWithStatus(object: Named): string[] {
  if (groupKind(object) !== "CustomResourceDefinition.apiextensions.k8s.io") return [];
  const [group, kind] = [textAt(object, "spec", "group"), textAt(object, "spec", "names", "kind")];
  const versions = listAt(object, "spec", "versions").filter((version) => valueAt(version, "subresources", "status"));
  return versions.map((version) => `${group}/${textAt(version, "name")}/${kind}`);
}

function describe(member: Member, options: TreeOptions): TreeNode {
  const { object, lack } = member;
  const health = healthOf(member, options);
  const drainRequested = textAt(object, "metadata", "annotations", annotations.pendingDeletion);
  const stalled = findCondition(object, "Stalled");
  const stuck = health.health === "Failed" && stalled?.status === "True" && stalled.reason !== "ChildFailed";
  return {
    kind: object.kind,
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    ...health,
    notes: [
      staleNote(object),
      drainNote(object, drainRequested),
      ...deletionNotes(object),
      suspensionNote(object),
    ].filter((note) => note !== undefined),
    detached: false,
    unsettled: lack?.cause !== "unread" && (health.health !== "Current" || drainRequested !== undefined),
    selfInflicted: stuck || (health.health === "InProgress" && findCondition(object, "Ready")?.reason === "Suspended"),
    children: [],
  };
}

function staleNote(object: Named): string | undefined {
  const generation = generationOf(object);
  const stamp = findCondition(object, "Ready")?.observedGeneration;
  const root = observedGeneration(object);
  // Deletion bumps the generation, and few controllers bother to report on that one.
  if (generation === undefined || textAt(object, "metadata", "deletionTimestamp")) return undefined;
  const reported = stamp ?? root;
  if (reported !== undefined && reported > 0 && reported < generation) {
    return `stale: the status is of generation ${reported}, the spec of generation ${generation}`;
  }
  const moving = root !== undefined && root > 0 && root < generation;
  return moving ? `working on generation ${generation}; the last to settle was ${root}` : undefined;
}

function drainNote(object: Named, requested: string | undefined): string | undefined {
  if (requested === undefined) return undefined;
  const drained = findCondition(object, "ReadyForDeletion")?.status === "True";
  return drained ? "drained, and ready for deletion" : `draining since ${requested}`;
}

function deletionNotes(object: Named): (string | undefined)[] {
  if (textAt(object, "metadata", "deletionTimestamp") === undefined) return [];
  const ready = findCondition(object, "Ready");
  const finalizers = [...listAt(object, "metadata", "finalizers")];
  if (object.kind === "Namespace" && !groupOf(object)) finalizers.push(...listAt(object, "spec", "finalizers"));
  const names = finalizers.filter((name) => typeof name === "string");
  return [
    ready?.status === "False" && !isStale(object, ready) ? describeCondition(ready) : undefined,
    names.length > 0 ? `held by ${names.length > 1 ? "finalizers" : "finalizer"} ${names.join(", ")}` : undefined,
  ];
}

function suspensionNote(object: Named): string | undefined {
  const suspended = textAt(object, "metadata", "annotations", annotations.suspend) === "true";
  return suspended ? `suspended by the annotation ${annotations.suspend}` : undefined;
}

/** Only the operator can observe an external, so this is read from what the parent's status says. */
function describeExternal({ slot, identity, assigned }: ExternalEntry, parent: TreeNode): TreeNode {
  const health = ((): Health => {
    if (parent.health === "Current") return { health: "Current", message: "its parent is ready" };
    if (parent.health === "Terminating") return { health: "Terminating", message: "its parent is being deleted" };
    const named = parent.message.split(/[^\w-]+/).includes(slot);
    if (named) return { health: parent.health, message: "named in its parent's status" };
    if (assigned) return { health: "Current", message: "seen by the operator, which reports no trouble with it" };
    return { health: "InProgress", message: "its parent's status does not tell" };
  })();
  const flags = { detached: false, unsettled: false, selfInflicted: false };
  const notes = [`identity ${JSON.stringify(identity)}`];
  return { kind: "External", namespace: undefined, name: slot, ...health, notes, ...flags, children: [] };
}

const collator = new Intl.Collator("en", { numeric: true });

function byKindAndName(a: TreeNode, b: TreeNode): number {
  const label = ({ kind, namespace = "", name }: TreeNode) => `${kind} ${namespace} ${name}`;
  return collator.compare(label(a), label(b));
}
