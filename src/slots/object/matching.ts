import { isDeepStrictEqual } from "node:util";
import { foreignFields, ownedFields } from "../../cluster/cache/trim.js";
import { isFlatKind, withoutEmptyData } from "../../kinds/flat.js";
import type { KindInfo } from "../../kinds/kind.js";
import type { FieldSet, KubeObject } from "../../kinds/object.js";
import { controllerOf } from "../../kinds/owner.js";
import { annotations, labels, unappliedMark } from "../../resource/stored-format.js";
import { isSecret } from "../../telemetry/redactor.js";
import type { Desired } from "./desired.js";
import { isLeaf, type KeyFields, keyFieldsOf } from "./update/field-sets.js";

/**
 * How a child differs from its plan:
 * - `plan`: the plan has changed since it was applied;
 * - `drift`: someone changed or removed a planned field;
 * - `marks`: only our labels, annotations, owner reference or `managedFields` are not as they should be, or it
 *   lacks all its empty keys;
 * - `ended`: it is a pod that should always run, and never will again.
 */
export type Difference = "none" | "marks" | "drift" | "plan" | "ended";

/**
 * Compares without a request. `object` must have been trimmed, which keeps our entry of its `managedFields`.
 * `settled`: the parent has settled at its generation. A child without any empty keys then stays so, since an operator
 * that left nulls out may have written it from this very plan.
 */
export function differenceOf(desired: Desired, object: KubeObject, manager: string, settled = false): Difference {
  const { kind, digest } = desired;
  const emptyKeys = object.metadata.annotations?.[annotations.emptyKeys];
  const whole = emptyKeys === undefined ? (desired.withoutEmptyKeys ?? desired.body) : desired.body;
  const body = isFlatKind(kind) ? withoutEmptyData(whole) : whole;
  const holders = holdersOf(kind, object, manager);
  const stored = object.metadata.annotations?.[annotations.digest];
  if (stored === digest + unappliedMark) return "drift";
  if (stored !== undefined && stored !== digest) return "plan";
  if (emptyKeys !== body.metadata.annotations?.[annotations.emptyKeys]) return "plan";
  if (isSecret(kind) && !sameSecretData(body, object)) {
    // The digest leaves the values out. If they are still ours, nobody else has changed them.
    return carries(body, object, holders) ? "plan" : "drift";
  }
  if (stored === undefined || !carries(body, object, holders)) return "drift";
  // The plan may be the very same, so this must not cost a child of a `replace` slot its life.
  if (whole !== desired.body && !settled) return "marks";
  // Without our entry in `managedFields`, nothing would tell what the next plan drops.
  return holders.ours && isMarked(desired, object) ? "none" : "marks";
}

export function isMarked({ marks }: Desired, object: KubeObject): boolean {
  const { metadata } = object;
  const uid = marks.labels[labels.parentUid];
  const owned = marks.owner
    ? controllerOf(object)?.uid === uid
    : !metadata.ownerReferences?.some((owner) => owner.uid === uid);
  return owned && carries(marks.labels, metadata.labels, {}) && carries(marks.annotations, metadata.annotations, {});
}

export function sameSecretData(body: object, object: object): boolean {
  const { data: planned = {} } = body as { data?: Record<string, string> };
  const { data: live = {} } = object as { data?: Record<string, string> };
  // The server re-encodes base64, so only the bytes can be compared.
  const bytes = (value = ""): Buffer => Buffer.from(value, "base64");
  return Object.entries(planned).every(
    ([name, value]) => value === live[name] || (name in live && bytes(value).equals(bytes(live[name]))),
  );
}

/** Who holds the fields at one place in an object. */
export interface Holders {
  ours?: FieldSet | undefined;
  theirs?: FieldSet | undefined;
  /**
   * An object that is ours with nothing below it is either atomic, or a map entry whose fields were all taken over.
   * Built-in kinds have only the former. Custom kinds can have the latter, but the server does not normalise them.
   */
  builtIn?: boolean;
}

export function holdersOf(kind: KindInfo, object: KubeObject, manager: string): Holders {
  return { ours: ownedFields(object, manager), theirs: foreignFields(object), builtIn: !kind.custom };
}

export function below({ ours, theirs, builtIn }: Holders, path: string): Holders {
  return { ours: ours?.[path], theirs: theirs?.[path], builtIn };
}

/** Whether each planned value is either in `live` or still ours, in which case the server has merely normalised it. */
export function carries(planned: unknown, live: unknown, holders: Holders): boolean {
  if (planned === live) return true;
  const { ours, theirs, builtIn } = holders;
  const whole = ours !== undefined && isEmpty(ours);
  if (typeof planned !== "object" || planned === null) return whole;
  if (whole && (builtIn || Array.isArray(planned) || isEmpty(planned))) return true;
  const found = (typeof live === "object" && live !== null ? live : undefined) as Record<string, unknown> | undefined;
  // An atomic list or map that someone else now holds was changed, not added to.
  if (!ours && theirs && isEmpty(theirs)) return isDeepStrictEqual(planned, found);
  if (Array.isArray(planned)) return carriesList(planned, Array.isArray(live) ? live : [], holders);
  if (!found && !ours) return false;
  const fields = planned as Record<string, unknown>;
  for (const name in fields) {
    if (fields[name] !== found?.[name] && !carries(fields[name], found?.[name], below(holders, `f:${name}`)))
      return false;
  }
  return true;
}

function carriesList(planned: unknown[], live: unknown[], holders: Holders): boolean {
  // The server records no owner for an empty list that merges, and stores no empty list in a built-in kind.
  if (planned.length === 0) return true;
  if (!holders.ours || isLeaf(holders.ours))
    return planned.length === live.length && planned.every((item, at) => carries(item, live[at], {}));
  const keys = Object.keys(holders.ours)
    .filter((path) => path.startsWith("k:"))
    .map((path) => ({ path, fields: keyFieldsOf(path) }));
  // Order matters in lists such as initContainers and env, so each item must come after the one before it.
  let position = -1;
  return planned.every((item) => {
    // A key may hold a field that the server defaulted, such as the protocol of a port.
    const fitting = keys.filter(({ fields }) =>
      fields.every(([name, value]) => (fieldOf(item, name) ?? value) === value),
    );
    if (fitting.length === 0) return live.some((other) => carries(item, other, {}));
    // Whoever removes an item takes it from us. One that is still ours was removed in admission, from our own write.
    const isKept = ({ fields }: { fields: KeyFields }): boolean => live.some((other) => hasKey(other, fields));
    const isTwin = (other: unknown): boolean =>
      fitting.some(({ path, fields }) => hasKey(other, fields) && carries(item, other, below(holders, path)));
    const next = live.findIndex((other, at) => at > position && isTwin(other));
    if (next < 0) return !fitting.some(isKept);
    position = next;
    return true;
  });
}

/** For a live item, in which the server has filled in every field of the key. */
function hasKey(item: unknown, fields: KeyFields): boolean {
  return fields.every(([name, value]) => fieldOf(item, name) === value);
}

function fieldOf(item: unknown, name: string): unknown {
  return (item as Record<string, unknown> | null)?.[name];
}

function isEmpty(object: object): boolean {
  for (const _ in object) return false;
  return true;
}
