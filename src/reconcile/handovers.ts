import type { Cache } from "../cluster/cache/cache.js";
import type { Share } from "../cluster/share.js";
import { formatKey } from "../kinds/key.js";
import type { CustomObject } from "../resource/resource.js";
import type { InventoryEntry } from "../resource/stored-format.js";
import { inventoryOf } from "../resource/stored-inventory.js";
import type { Cause } from "../slots/cause.js";
import type { DeclaredSlot } from "../slots/drivers.js";

/** A call begins a moment after the answer which showed that the parent was still in the share. */
const marginSeconds = 1;

/**
 * Keeps a share from calling beside the one that had a parent before. That one begins a call only after the server has
 * confirmed the parent as its own, so every call has passed its deadline that long after the parent has arrived here.
 * No clocks are compared.
 */
export class Handovers {
  readonly #share: Share;
  readonly #slots: readonly DeclaredSlot[];
  readonly #arrivals = new Map<string, { at: number; atStart: boolean; secondsBySlot: Map<string, number> }>();
  /** By parent, the entries of other shares' calls for which a wait has begun. */
  readonly #runsElsewhere = new Map<string, string>();

  constructor(share: Share, parents: Cache<CustomObject>, slots: readonly DeclaredSlot[]) {
    this.#share = share;
    this.#slots = slots;
    parents.subscribe({
      changed: ({ object, before, after, initial }) => {
        if (before?.metadata.uid === after?.metadata.uid) return;
        const key = formatKey(object.metadata);
        this.forget(key);
        if (after) this.#arrive(key, after, initial);
      },
    });
  }

  get size(): number {
    return this.#arrivals.size + this.#runsElsewhere.size;
  }

  /** The slots in which nothing may be written yet, and why. No part of a teardown begins while any slot waits. */
  heldSlots(key: string, parent: CustomObject): Map<string, Cause> | undefined {
    this.#noticeRunsElsewhere(key, parent);
    const arrival = this.#arrivals.get(key);
    if (!arrival) return undefined;
    const passed = (performance.now() - arrival.at) / 1000;
    // The other share may since have recorded the end of its call.
    const open = this.#callsElsewhere(parent, arrival.atStart);
    const held = new Map<string, Cause>();
    for (const [slot, seconds] of arrival.secondsBySlot) {
      const recheckSeconds = seconds + marginSeconds - passed;
      if (recheckSeconds <= 0 || !open.has(slot)) continue;
      const message = `Slot "${slot}" waits ${seconds} s, the deadline of a call that another share may have begun`;
      const cause: Cause = { rank: "waiting", reason: "WaitingForHandover", message, verbatim: true, recheckSeconds };
      const names = parent.metadata.deletionTimestamp ? this.#slots.map(({ name }) => name) : [slot];
      for (const name of names) held.set(name, cause);
    }
    if (held.size > 0) return held;
    this.#arrivals.delete(key);
    return undefined;
  }

  forget(key: string): void {
    this.#arrivals.delete(key);
    this.#runsElsewhere.delete(key);
  }

  #arrive(key: string, parent: CustomObject, atStart: boolean): void {
    const secondsBySlot = this.#callsElsewhere(parent, atStart);
    if (secondsBySlot.size > 0) this.#arrivals.set(key, { at: performance.now(), atStart, secondsBySlot });
    const runs = this.#runsOfOthers(parent);
    if (runs) this.#runsElsewhere.set(key, runs);
  }

  /** A watch that lags or lists again can miss that a parent has left and come back. Its inventory still tells. */
  #noticeRunsElsewhere(key: string, parent: CustomObject): void {
    const runs = this.#runsOfOthers(parent);
    if (!runs) this.#runsElsewhere.delete(key);
    else if (this.#runsElsewhere.get(key) !== runs) this.#arrive(key, parent, false);
  }

  #runsOfOthers(parent: CustomObject): string | undefined {
    const entries = inventoryOf(parent).filter((entry) => {
      const runner = this.#slotOf(entry)?.driver.runnerOf?.(entry);
      return runner !== undefined && runner !== this.#share.selector;
    });
    return entries.length > 0 ? JSON.stringify(entries) : undefined;
  }

  #slotOf(entry: InventoryEntry): DeclaredSlot | undefined {
    return this.#slots.find(({ name }) => name === entry.slot);
  }

  #callsElsewhere(parent: CustomObject, atStart: boolean): Map<string, number> {
    const arrival = { selector: this.#share.selector, atStart, isDeleted: Boolean(parent.metadata.deletionTimestamp) };
    const secondsBySlot = new Map<string, number>();
    for (const entry of inventoryOf(parent)) {
      const slot = this.#slotOf(entry);
      const seconds = slot?.driver.deadlineElsewhere?.(slot.options, entry, arrival);
      if (seconds) secondsBySlot.set(entry.slot, seconds);
    }
    return secondsBySlot;
  }
}
