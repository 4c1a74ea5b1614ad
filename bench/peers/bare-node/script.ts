// No operator: like the floor, it knows the benchmark's script and sends the writes that this makes necessary.
import { nextStatus, type Outcome, type Status } from "../status.js";
import { concurrency, follow, type Stored, write } from "./api.js";
import { marksOf } from "./marks.js";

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
const style = process.argv[3] as "post" | "apply" | "marked";
const selector = style === "marked" ? "trueup.dev/operator%3Dbench" : "app.kubernetes.io/managed-by%3Dbench";
/** Those which trueup does not apply. */
const flatKinds = new Set(["ConfigMap", "Secret", "ServiceAccount"]);

export function isNew({ status }: Parent<unknown>): boolean {
  return status.readyChildren === undefined;
}

export function coreKind(kind: string): Kind {
  return { apiVersion: "v1", kind, root: "/api/v1", plural: `${kind.toLowerCase()}s` };
}

/** Parses what any operator must hear of its children, and keeps none of it. */
export function followChildren({ root, plural }: Kind): Promise<void> {
  return follow(`${root}/${plural}`, `labelSelector=${selector}`, () => {});
}

let running = 0;
const waiting: (() => void)[] = [];

/** Waits for the parent's turn, makes the children and sends them side by side, and then sends the status. */
export async function writeFamily(parent: Parent<unknown>, children: () => Child[], outcome: Outcome): Promise<void> {
  if (running++ >= concurrency) await new Promise<void>((resolve) => waiting.push(resolve));
  await Promise.all(children().map((child) => writeChild(parent, child)));
  await writeStatus(parent, outcome);
  running--;
  waiting.shift()?.();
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
  const marks = style === "marked" ? marksOf(parent, child) : { labels, annotations: undefined };
  const body = { apiVersion, kind, metadata: { name, ...marks, ownerReferences: [owner] }, ...content };
  const collection = `${root}/namespaces/${namespace}/${plural}`;
  const path = `${collection}/${name}`;
  if (style === "apply" || (style === "marked" && !flatKinds.has(kind))) return write("apply", path, body);
  if (isNew(parent)) return write("post", collection, body);
  if (style === "post") return write("put", path, body);
  return write("merge", path, { metadata: { annotations: marks.annotations }, ...content });
}

function writeStatus(parent: Parent<unknown>, outcome: Outcome): Promise<void> {
  const { apiVersion, kind } = parent;
  const { namespace, name, resourceVersion } = parent.metadata;
  const status = nextStatus(parent, outcome);
  const path = `${parentRoot}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}/status`;
  return write("put", path, { apiVersion, kind, metadata: { name, resourceVersion }, status });
}
