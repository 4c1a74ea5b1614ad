import { compareNaturally } from "../kinds/key.js";
import type { KubeObject } from "../kinds/object.js";
import type { DeclaredSlot } from "../slots/drivers.js";
import type { ObservedItem, Seen } from "../slots/seen.js";

/**
 * `observed`, for one run of the stages. A slot is read when it is first looked at, and then stays the same. What
 * nothing looks at costs nothing.
 */
export class Snapshot {
  readonly observed: Record<string, unknown> = {};
  readonly #seen = new Map<string, readonly ObservedItem[]>();
  #failure: unknown;

  constructor(slots: readonly DeclaredSlot[], read: (slot: DeclaredSlot) => readonly ObservedItem[]) {
    for (const slot of slots) {
      let value: unknown;
      const get = (): unknown => {
        if (this.#seen.has(slot.name)) return value;
        try {
          const items = read(slot);
          this.#seen.set(slot.name, items);
          return (value = structuredClone(valueOf(slot, items)));
        } catch (error) {
          this.#failure ??= error;
          throw error;
        }
      };
      Object.defineProperty(this.observed, slot.name, { enumerable: true, get });
    }
  }

  /** Counts as a look by a stage. */
  look(slot: string): unknown {
    return this.observed[slot];
  }

  /** What has been looked at so far. */
  get seen(): Seen {
    return new Map(this.#seen);
  }

  /** Throws what a look has thrown, since a plan that a stage has made without that slot would be a guess. */
  checkComplete(): void {
    if (this.#failure) throw this.#failure;
  }
}

function valueOf({ many }: DeclaredSlot, items: readonly ObservedItem[]): unknown {
  if (many) return items.toSorted((a, b) => compareNaturally(a.id, b.id)).map(({ value }) => value);
  // While one name takes the place of another, it is the successor that counts.
  return items.toSorted((a, b) => compareNaturally(ageOf(a), ageOf(b))).at(-1)?.value;
}

function ageOf({ value }: ObservedItem): string {
  const { metadata } = value as Partial<KubeObject>;
  return metadata
    ? `${metadata.deletionTimestamp ? 0 : 1} ${metadata.creationTimestamp} ${metadata.resourceVersion}`
    : "";
}
