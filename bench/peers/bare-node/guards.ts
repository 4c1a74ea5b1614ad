// What a write needs so that it cannot overwrite what it has not seen: the latest version of each child.
import type { Stored } from "./api.js";

const children = new Map<string, Stored>();

function keyOf(plural: string, { namespace, name }: { namespace: string; name: string }): string {
  return `${plural}/${namespace}/${name}`;
}

/** Takes an answer or an event, whichever is the later. */
export function keep(plural: string, child: Stored): void {
  const key = keyOf(plural, child.metadata);
  if (Number(children.get(key)?.metadata.resourceVersion) >= Number(child.metadata.resourceVersion)) return;
  child.metadata.managedFields = undefined;
  children.set(key, child);
}

export function preconditionOf(plural: string, namespace: string, name: string): object | undefined {
  const known = children.get(keyOf(plural, { namespace, name }))?.metadata;
  return known && { uid: known.uid, resourceVersion: known.resourceVersion };
}
