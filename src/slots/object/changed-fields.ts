import { isSameJson } from "../../cluster/cache/interning.js";
import type { FieldSet, KubeObject } from "../../kinds/object.js";
import { annotations } from "../../resource/stored-format.js";
import { isRecord } from "../../status/fields.js";

export type FieldPath = readonly (string | number)[];

const maxPaths = 20;

/** The first few fields that a write has changed. Both versions are the server's, so its rewritten values do not count. */
export function changedFields(before: KubeObject, after: KubeObject): FieldPath[] {
  const paths: FieldPath[] = [];
  const compare = (one: unknown, other: unknown, path: FieldPath): void => {
    if (paths.length >= maxPaths || isSameJson(one, other)) return;
    if (Array.isArray(one) && Array.isArray(other) && one.length === other.length) {
      one.forEach((item, index) => compare(item, other[index], [...path, index]));
    } else if (isRecord(one ?? {}) && isRecord(other ?? {})) {
      const [a, b] = [one ?? {}, other ?? {}] as [Record<string, unknown>, Record<string, unknown>];
      for (const name of new Set([...Object.keys(a), ...Object.keys(b)])) compare(a[name], b[name], [...path, name]);
    } else paths.push(path);
  };
  compare(writtenPart(before), writtenPart(after), []);
  return paths;
}

function writtenPart({ metadata, status: _status, ...content }: KubeObject & { status?: unknown }): object {
  const { labels, finalizers, ownerReferences } = metadata;
  const given = { ...metadata.annotations, [annotations.digest]: undefined };
  return { ...content, metadata: { labels, annotations: given, finalizers, ownerReferences } };
}

export function formatPath(path: FieldPath): string {
  return path.map((part, at) => (typeof part === "number" ? `[${part}]` : at > 0 ? `.${part}` : part)).join("");
}

/**
 * Who holds a field of an untrimmed object, other than by its status. `ours` is named only if nobody else is, since
 * another copy of the operator writes under that name. A field that was removed has no holder.
 */
export function holderOf({ metadata }: KubeObject, path: FieldPath, ours: string): string | undefined {
  const holds = (fields: FieldSet | undefined, [part, ...rest]: FieldPath): boolean => {
    if (!fields || part === undefined) return fields !== undefined;
    // A list or a map that is atomic has no fields of its own.
    if (Object.keys(fields).length === 0) return true;
    if (typeof part === "string") return holds(fields[`f:${part}`], rest);
    return Object.entries(fields).some(([key, item]) => key !== "." && holds(item, rest));
  };
  const holders = (metadata.managedFields ?? []).filter(
    ({ subresource, fieldsV1 }) => subresource !== "status" && holds(fieldsV1, path),
  );
  const latest = holders.toSorted((a, b) => (b.time ?? "").localeCompare(a.time ?? ""));
  return (latest.find(({ manager }) => manager !== ours) ?? latest[0])?.manager;
}
