import { compareNaturally } from "../kinds/key.js";
import type { KubeObject } from "../kinds/object.js";
import type { DeclaredSlot } from "../slots/drivers.js";
import type { ObservedItem, Seen } from "../slots/seen.js";

const snapshotKey = Symbol("snapshot");

/**
 * `observed`, for one run of the stages. A slot is read when it is first looked at, and then stays the same. What
 * nothing looks at costs nothing.
 */
export class Snapshot {
  /** Shared by all passes: V8 keeps a getter in the old generation, and a closure there would hold its whole pass. */
  static readonly #getters = new WeakMap<DeclaredSlot, PropertyDescriptor>();

  static #getterOf(slot: DeclaredSlot): PropertyDescriptor {
    let getter = Snapshot.#getters.get(slot);
    if (!getter) {
      getter = {
        enumerable: true,
        get(this: { [snapshotKey]: Snapshot }): unknown {
          return this[snapshotKey].#valueIn(slot);
        },
      };
      Snapshot.#getters.set(slot, getter);
    }
    return getter;
  }

  readonly observed: Record<string, unknown> = {};
  readonly #seen = new Map<string, readonly ObservedItem[]>();
  readonly #values = new Map<string, unknown>();
  readonly #read: (slot: DeclaredSlot) => readonly ObservedItem[];
  #failure: unknown;

  constructor(slots: readonly DeclaredSlot[], read: (slot: DeclaredSlot) => readonly ObservedItem[]) {
    this.#read = read;
    Object.defineProperty(this.observed, snapshotKey, { value: this });
    for (const slot of slots) Object.defineProperty(this.observed, slot.name, Snapshot.#getterOf(slot));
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

  #valueIn(slot: DeclaredSlot): unknown {
    if (this.#seen.has(slot.name)) return this.#values.get(slot.name);
    try {
      const items = this.#read(slot);
      this.#seen.set(slot.name, items);
      const value = structuredClone(valueOf(slot, items));
      this.#values.set(slot.name, value);
      return value;
    } catch (error) {
      this.#failure ??= error;
      throw error;
    }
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
