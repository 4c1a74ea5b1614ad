import type { KubeObject } from "../../kinds/object.js";
import { labels } from "../../resource/stored-format.js";
import { messageOf } from "../../telemetry/thrown.js";
import { BloomFilter } from "./bloom-filter.js";

export function parentUidOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[labels.parentUid];
}

/**
 * Tells one cache which children to keep: those of the share's parents. It also knows for which of these parents the
 * cache is incomplete, because it may have let a child pass before the parent arrived.
 */
export class ChildFilter {
  readonly #parents: ReadonlySet<string>;
  /** An exact set would grow with the parents of all other shares. A false yes costs one list. */
  readonly #discarded = new BloomFilter();
  /** By UID, why. Each arrival has an entry of its own, so that a list begun for an earlier one cannot end it. */
  readonly #incomplete = new Map<string, { reason: string }>();

  /** `parents` holds the UIDs of the share's parents, as they are at any time. */
  constructor(parents: ReadonlySet<string>) {
    this.#parents = parents;
  }

  keeps(child: KubeObject): boolean {
    return this.#parents.has(parentUidOf(child) ?? "");
  }

  /** As `keeps`, for a child that is let go if the answer is no. */
  admits(child: KubeObject): boolean {
    if (this.keeps(child)) return true;
    this.#discarded.add(parentUidOf(child) ?? "");
    return false;
  }

  /** Whether it may have let a child of this parent pass. */
  mayHaveDiscarded(uid: string): boolean {
    return this.#discarded.mayHave(uid);
  }

  /** `hasWorked`: another share may have written children for it, which a watch that lags has yet to bring. */
  arrived(uid: string, hasWorked: boolean): void {
    if (hasWorked || this.mayHaveDiscarded(uid))
      this.#incomplete.set(uid, { reason: "the children of a parent that is new to this share have not been listed" });
  }

  left(uid: string): void {
    this.#incomplete.delete(uid);
  }

  incompleteReason(uid: string | undefined): string | undefined {
    return this.#incomplete.get(uid ?? "")?.reason;
  }

  /** Runs `list` if the parent needs it. What it throws becomes the reason why the parent's children are not known. */
  async complete(uid: string, list: () => Promise<void>): Promise<void> {
    const arrival = this.#incomplete.get(uid);
    if (!arrival) return;
    try {
      await list();
      if (this.#incomplete.get(uid) === arrival) this.#incomplete.delete(uid);
    } catch (error) {
      arrival.reason = messageOf(error);
    }
  }
}
