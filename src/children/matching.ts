import type { FieldSet, KubeObject } from "../kinds/object.js";
import { annotations, labels } from "../resource/stored-format.js";
import { controllerOf } from "../runtime/owner.js";
import { isSecret } from "../runtime/redactor.js";
import { ownedFields } from "../runtime/trim.js";
import type { Desired } from "./desired.js";

/**
 * How a child differs from its plan:
 * - `plan`: the plan has changed since it was applied;
 * - `drift`: someone changed or removed a planned field;
 * - `marks`: only our labels, annotations or owner reference are not as they should be.
 */
export type Difference = "none" | "marks" | "drift" | "plan";

/** Compares without a request. `object` must have been trimmed, which keeps our entry of its `managedFields`. */
export function differenceOf(desired: Desired, object: KubeObject, manager: string): Difference {
  const { kind, body, digest } = desired;
  const owned = ownedFields(object, manager);
  const stored = object.metadata.annotations?.[annotations.digest];
  if (stored !== undefined && stored !== digest) return "plan";
  if (isSecret(kind) && !sameSecretData(body, object)) {
    // The digest leaves the values out. If they are still ours, nobody else has changed them.
    return carries(body, object, owned, true) ? "plan" : "drift";
  }
  if (stored === undefined || !carries(body, object, owned, !kind.custom)) return "drift";
  return isMarked(desired, object) ? "none" : "marks";
}

export function isMarked({ marks }: Desired, object: KubeObject): boolean {
  const { metadata } = object;
  const uid = marks.labels[labels.parentUid];
  const owned = marks.owner
    ? controllerOf(object)?.uid === uid
    : !metadata.ownerReferences?.some((owner) => owner.uid === uid);
  return (
    owned &&
    carries(marks.labels, metadata.labels, undefined, false) &&
    carries(marks.annotations, metadata.annotations, undefined, false)
  );
}

function sameSecretData(body: object, object: object): boolean {
  const { data: planned = {} } = body as { data?: Record<string, string> };
  const { data: live = {} } = object as { data?: Record<string, string> };
  // The server re-encodes base64, so only the bytes can be compared.
  const bytes = (value = ""): Buffer => Buffer.from(value, "base64");
  return Object.entries(planned).every(([name, value]) => name in live && bytes(value).equals(bytes(live[name])));
}

/**
 * Whether each planned value is either in `live` or still ours, in which case the server has merely normalised it.
 * An object that is ours with nothing below it is either atomic, or a map entry whose fields were all taken over.
 * Built-in kinds have only the former (`trustObjects`); custom kinds can have the latter, but are not normalised.
 */
function carries(planned: unknown, live: unknown, owned: FieldSet | undefined, trustObjects: boolean): boolean {
  if (planned === live) return true;
  const whole = owned !== undefined && isEmpty(owned);
  if (typeof planned !== "object" || planned === null) return whole;
  if (Array.isArray(planned)) {
    return whole || carriesList(planned, Array.isArray(live) ? live : [], owned, trustObjects);
  }
  if (whole && (trustObjects || isEmpty(planned))) return true;
  const isObject = typeof live === "object" && live !== null;
  if (!isObject && !owned) return false;
  const fields = planned as Record<string, unknown>;
  const found = (isObject ? live : {}) as Record<string, unknown>;
  return Object.keys(fields).every((name) => carries(fields[name], found[name], owned?.[`f:${name}`], trustObjects));
}

function carriesList(planned: unknown[], live: unknown[], owned: FieldSet | undefined, trust: boolean): boolean {
  // The server records no owner for an empty list that merges, and stores no empty list in a built-in kind.
  if (planned.length === 0) return true;
  const keyed = Object.keys(owned ?? {}).flatMap((path) => (path.startsWith("k:") ? [path] : []));
  const merges = Object.keys(owned ?? {}).some((path) => path !== ".");
  if (!merges) {
    return planned.length === live.length && planned.every((item, at) => carries(item, live[at], undefined, trust));
  }
  const keys = keyed.map((path) => ({ path, fields: Object.entries(JSON.parse(path.slice(2)) as object) }));
  return planned.every((item) => {
    if (live.some((other) => carries(item, other, undefined, trust))) return true;
    // A key may hold a field that the server defaulted, such as the protocol of a port.
    return keys.some(({ path, fields }) => {
      if (!fields.every(([name, value]) => (fieldOf(item, name) ?? value) === value)) return false;
      const twin = live.find((other) => fields.every(([name, value]) => fieldOf(other, name) === value));
      return twin !== undefined && carries(item, twin, owned?.[path], trust);
    });
  });
}

function fieldOf(item: unknown, name: string): unknown {
  return (item as Record<string, unknown> | null)?.[name];
}

function isEmpty(object: object): boolean {
  for (const _ in object) return false;
  return true;
}
