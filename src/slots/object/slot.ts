import type { Kind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { annotations } from "../../resource/stored-format.js";
import type { Health } from "../../status/health.js";

export interface DrainOptions {
  /** The annotation that asks for the drain. Default: `trueup.dev/pending-deletion`. */
  annotation?: string;
  /** The condition with which the child answers. Default: `ReadyForDeletion`. */
  condition?: string;
  /** After this long the parent reports `DrainOverdue`. The child is never forced. Default: 600. */
  overdueSeconds?: number;
}

export type Drain = Required<DrainOptions>;

export interface SlotOptions<O, After extends string> {
  /** Write nothing here until these earlier slots are ready. */
  after?: readonly After[];
  /** Ask a child to drain, and delete it only once it has. */
  drain?: boolean | DrainOptions;
  /** Track children in `status.inventory` and give them no owner reference, so that they may live anywhere. */
  detached?: boolean;
  /** Replaces the default rule. It is asked only once the child has observed its current generation. */
  health?(object: O): boolean | Health;
  /** Never update a child, so that `build` may generate a value such as a password. */
  createOnly?: boolean;
  /** Release a child instead of deleting it. It gets no owner reference, so no cascade can reach it. */
  retain?: boolean;
  /**
   * - `true`: when a child's plan changes, retire the old child first and then create the new one;
   * - `"immutable"`: do so only if the change cannot be made in place;
   * - `"orphan"`: the same, and what depends on the old child stays.
   */
  replace?: boolean | "immutable" | "orphan";
  /** Make each name once, and never update it. Once seen healthy it stays ready, also after it is gone. */
  once?: boolean;
  /** Stall, until a person confirms, if the plan would retire more children than this. Default: no limit. */
  maxRetirements?: number;
  /** The CRD of its kind may be absent. What the slot plans is then skipped. */
  optional?: boolean;
  /** Whether to take over an object that has a planned name, and is nobody's child. */
  adopt?(object: O, parent: KubeObject): boolean;
}

export interface ManyOptions<O, After extends string> extends SlotOptions<O, After> {
  /** Change, replace and remove children in turn, so that no more than this many are unavailable at once. */
  rollout?: { maxUnavailable: number };
}

export interface ChildSlot<
  Type extends "one" | "many" = "one" | "many",
  O extends KubeObject = KubeObject,
  After extends string = string,
> extends Omit<ManyOptions<O, After>, "drain"> {
  readonly type: Type;
  readonly kind: Kind<O>;
  readonly drain: Drain | undefined;
  /** It was declared with `anyKind`. */
  readonly holdsAnyKind?: boolean;
}

/** With `shared`, which may be given as false. */
export const optionNames: Record<Exclude<keyof ChildSlot, "type"> | "shared", true> = {
  kind: true,
  holdsAnyKind: true,
  after: true,
  drain: true,
  detached: true,
  health: true,
  createOnly: true,
  retain: true,
  replace: true,
  once: true,
  maxRetirements: true,
  optional: true,
  adopt: true,
  rollout: true,
  shared: true,
};

export function drainOf(drain: boolean | DrainOptions | undefined): Drain | undefined {
  if (!drain) return undefined;
  const options: DrainOptions = drain === true ? {} : drain;
  const { annotation = annotations.pendingDeletion, condition = "ReadyForDeletion", overdueSeconds = 600 } = options;
  return { annotation, condition, overdueSeconds };
}

/** Whether the slot's children are ours by the inventory and not by an owner reference. */
export function isInventoried(slot: ChildSlot): boolean {
  return Boolean(slot.detached || slot.retain || slot.holdsAnyKind);
}

/** The slot as it is for one of its children. */
export function slotFor(slot: ChildSlot, kind: Kind): ChildSlot {
  return slot.holdsAnyKind ? { ...slot, kind } : slot;
}

export function isNeverUpdated(slot: ChildSlot): boolean {
  return Boolean(slot.createOnly || slot.once);
}

/** Whether a child is replaced when, and only when, it cannot be changed in place. */
export function replacesIfImmutable({ replace }: ChildSlot): boolean {
  return replace === "immutable" || replace === "orphan";
}

/** Whether a child's labels and annotations are compared and written apart from its content. */
export function separatesMetadata(slot: ChildSlot): boolean {
  return (slot.rollout !== undefined || replacesIfImmutable(slot)) && !isNeverUpdated(slot);
}

export function drainRequestedAt(drain: Drain, object: KubeObject): string | undefined {
  return object.metadata.annotations?.[drain.annotation];
}
