import { readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeHeapSnapshot } from "node:v8";

/**
 * The KiB of live data, and as JSON its bytes by sort of object. What V8's compilers keep grows for many minutes, and
 * would drown a slow leak.
 */
export function measureHeap() {
  const file = writeHeapSnapshot(join(tmpdir(), `trueup-soak-${process.pid}.heapsnapshot`));
  const { snapshot, nodes, strings } = JSON.parse(readFileSync(file, "utf8"));
  rmSync(file);
  const { node_fields: fields, node_types: types } = snapshot.meta;
  const [type, name, size] = ["type", "name", "self_size"].map((field) => fields.indexOf(field));
  const sorts = new Map();
  let bytes = 0;
  for (let at = 0; at < nodes.length; at += fields.length) {
    const sort = types[type][nodes[at + type]];
    if (["code", "hidden", "object shape", "native"].includes(sort)) continue;
    const label = `${sort} ${strings[nodes[at + name]].slice(0, 24).replace(/[0-9a-f]*\d[0-9a-f]*/g, "#")}`;
    sorts.set(label, (sorts.get(label) ?? 0) + nodes[at + size]);
    bytes += nodes[at + size];
  }
  // A buffer's bytes are not on the heap, so one measurement does not count towards the next.
  return { kib: Math.round(bytes / 1024), sorts: Buffer.from(JSON.stringify([...sorts])) };
}

/** The sorts of object that have grown most. */
export function growthOf(earlier, later) {
  const before = new Map(JSON.parse(earlier.sorts));
  const grown = JSON.parse(later.sorts).map(([label, bytes]) => [label, bytes - (before.get(label) ?? 0)]);
  const most = grown.sort(([, a], [, b]) => b - a).slice(0, 15);
  return most.map(([label, bytes]) => `${Math.round(bytes / 1024)} KiB ${JSON.stringify(label)}`).join("\n");
}
