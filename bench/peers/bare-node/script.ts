// No operator: like the floor, it knows the benchmark's script and sends the writes that this makes necessary.
import { nextStatus, type Outcome, type Status } from "../status.js";
import { follow, type Stored, type Verb, write, writeAndRead } from "./api.js";
import { parentsAtOnce, style } from "./arguments.js";
import { keep, preconditionOf } from "./guards.js";
import { marksOf } from "./marks.js";
import { hasMarks } from "./styles.js";

export interface Parent<Spec> extends Stored {
  apiVersion: string;
  kind: string;
  metadata: Stored["metadata"] & { generation: number };
  spec: Spec;
  status: Status;
}

export interface Kind {
  apiVersion: string;
  kind: string;
  /** The path up to the namespace. */
  root: string;
  plural: string;
}

export type Child = [kind: Kind, name: string, content: object];

export const parentRoot = "/apis/bench.trueup.dev/v1";
const labels = { "app.kubernetes.io/managed-by": "bench" };
const { verbs, isGuarded, isOrdered } = style;
const isMarked = hasMarks(style);
const selector = isMarked ? "trueup.dev/operator%3Dbench" : "app.kubernetes.io/managed-by%3Dbench";
/** Those which trueup does not apply. */
const flatKinds = new Set(["ConfigMap", "Secret", "ServiceAccount"]);

export function isNew({ status }: Parent<unknown>): boolean {
  return status.readyChildren === undefined;
}

export function coreKind(kind: string): Kind {
  return { apiVersion: "v1", kind, root: "/api/v1", plural: `${kind.toLowerCase()}s` };
}

/** Parses what any operator must hear of its children. Only a guarded control keeps it. */
export function followChildren({ root, plural }: Kind): Promise<void> {
  return follow(`${root}/${plural}`, `labelSelector=${selector}`, (child) => {
    if (isGuarded) keep(plural, child);
  });
}

let running = 0;
const waiting: (() => void)[] = [];

/** Waits for the parent's turn, makes the children and sends them, and then sends the status. */
export async function writeFamily(parent: Parent<unknown>, children: () => Child[], outcome: Outcome): Promise<void> {
  if (running++ >= parentsAtOnce) await new Promise<void>((resolve) => waiting.push(resolve));
  for (const batch of batchesOf(children())) await Promise.all(batch.map((child) => writeChild(parent, child)));
  const written = writeStatus(parent, outcome);
  // trueup frees its worker for the status.
  if (!isOrdered) await written;
  running--;
  waiting.shift()?.();
  await written;
}

/** trueup writes slot by slot, and here each kind is one slot. */
function batchesOf(children: Child[]): Child[][] {
  if (!isOrdered) return [children];
  const kinds = new Set(children.map(([kind]) => kind));
  return [...kinds].map((kind) => children.filter((child) => child[0] === kind));
}

function writeChild(parent: Parent<unknown>, child: Child): Promise<void> {
  const [{ apiVersion, kind, root, plural }, name, content] = child;
  const { namespace, uid } = parent.metadata;
  const owner = {
    apiVersion: parent.apiVersion,
    kind: parent.kind,
    name: parent.metadata.name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  const marks = isMarked ? marksOf(parent, child) : { labels, annotations: undefined };
  const verb = verbFor(kind, isNew(parent));
  // As in trueup, an apply at version 1 can only create.
  const guard = isGuarded && verb !== "post" && (preconditionOf(plural, namespace, name) ?? { resourceVersion: "1" });
  const body =
    verb === "merge"
      ? { metadata: { annotations: marks.annotations, ...guard }, ...content }
      : { apiVersion, kind, metadata: { name, ...marks, ownerReferences: [owner], ...guard }, ...content };
  const path = `${root}/namespaces/${namespace}/${plural}${verb === "post" ? "" : `/${name}`}`;
  return isGuarded ? writeAndRead(verb, path, body).then((answer) => keep(plural, answer)) : write(verb, path, body);
}

function verbFor(kind: string, creates: boolean): Verb {
  if (verbs === "apply") return "apply";
  if (verbs === "post") return creates ? "post" : "put";
  if (flatKinds.has(kind)) return creates ? "post" : "merge";
  return creates && verbs === "trueup-post" ? "post" : "apply";
}

async function writeStatus(parent: Parent<unknown>, outcome: Outcome): Promise<void> {
  const { apiVersion, kind } = parent;
  const { namespace, name, resourceVersion } = parent.metadata;
  const status = nextStatus(parent, outcome);
  const path = `${parentRoot}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}/status`;
  if (!isGuarded) return write("put", path, { apiVersion, kind, metadata: { name, resourceVersion }, status });
  // An update that leaves out the rest of the parent strips it from its field managers.
  await writeAndRead("put", path, { ...parent, metadata: { ...parent.metadata, managedFields: undefined }, status });
}
