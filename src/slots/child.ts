import type { InventoryEntry, RecordEntry } from "../resource/stored-format.js";
import type { Cause } from "./cause.js";
import type { Judgement } from "./outcome.js";

/** Something that a parent plans or has, as a pass knows it now. It is a value: a step returns a new one. */
export interface Child {
  /** Names it among all children of the parent. */
  readonly id: string;
  /** How messages name it. */
  readonly description: string;
  /** The slot that plans it or else holds it. Missing if that slot is no longer declared. */
  readonly slot: string | undefined;
  readonly planned: boolean;
  /** The namespace that it is in, or that it is. */
  readonly namespace: string | undefined;
  readonly isNamespace: boolean;
  /** What the inventory should hold for it. */
  readonly entry: InventoryEntry | undefined;
  /** What the inventory should remember of it, with nothing to clean up. The server holds it before any further write. */
  readonly record: RecordEntry | undefined;
  /** Why it takes no further step in this pass, as after a request that failed. */
  readonly stopped: Judgement | undefined;
  /** Keeps the parent from being Ready, and holds back no other child. */
  readonly caveat: Cause | undefined;
}

/**
 * What it would take to make a planned child be as planned:
 * - `look-up`: a live read, since it is missing from the cache and its name may be taken all the same;
 * - `observe`: a call that finds out how it is;
 * - `change`: a write, since its plan has changed;
 * - `repair`: a write, for any other reason;
 * - `revive`: a new object, since this one has ended for good;
 * - `run`: a step that is done for a key;
 * - `free-name`: the end of someone else's object or, for a shared one, its coming. Neither is ours to bring about.
 */
export type Need =
  | "nothing"
  | "look-up"
  | "observe"
  | "create"
  | "adopt"
  | "change"
  | "repair"
  | "revive"
  | "run"
  | "free-name";

/**
 * How far a child's retirement has come. One that has begun is never cancelled.
 * - `draining`: it has been asked to drain, and has not answered;
 * - `due`: it is to be deleted now;
 * - `terminating`: the API server has its deletion, and waits for finalizers;
 * - `deleting`: some other system has its deletion.
 */
export type Retirement = "not-begun" | "draining" | "due" | "terminating" | "deleting";

/** What a driver concludes about one child, in words that hold for every sort of slot. */
export interface Decision {
  readonly need: Need;
  readonly retirement: Retirement;
  /** Whether there is, or may be, something of ours. */
  readonly exists: boolean;
  /** Tells it from its predecessors under the same id, where that can be told. */
  readonly uid?: string;
  /** Whether it must drain before it is deleted. */
  readonly drains: boolean;
  /** Whether it is released in place of being deleted. */
  readonly retains: boolean;
  /** Whether what it owns stays when it is replaced, and goes when it is pruned. Only a plan tells which it is. */
  readonly orphansIfReplaced?: boolean;
  /** Whether meeting its need would disturb it, and so waits for its turn in a rollout. */
  readonly isOutdated?: boolean;
  /** Whether only a new object can meet its need. */
  readonly mustBeReplaced?: boolean;
  /** Why its plan keeps the change back. */
  readonly hold?: Cause | undefined;
  /** Whether it lacks planned labels or annotations that can be written apart from the rest. */
  readonly needsMetadata?: boolean;
  /** Whether it is not ours, so that the stages have looked for it in vain, and may have made up what it holds. */
  readonly isMissed?: boolean | undefined;
  /** Within its slot, a lower tier is written sooner and retired later. Default: 0. */
  readonly tier?: number;
}

/** What a step does. */
export type Verb =
  | "look-up"
  | "observe"
  | "create"
  | "update"
  | "update-metadata"
  | "run"
  | "request-drain"
  | "delete"
  | "release";

export function isWrite(verb: Verb): boolean {
  return verb !== "look-up" && verb !== "observe";
}

export function isRetiring(verb: Verb): boolean {
  return verb === "request-drain" || verb === "delete" || verb === "release";
}
