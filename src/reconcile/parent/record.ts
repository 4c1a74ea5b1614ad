import { isDeepStrictEqual } from "node:util";
import { isTooLarge } from "../../client/rejection.js";
import { ownedFields } from "../../cluster/cache/trim.js";
import type { Cluster, Writer } from "../../cluster/cluster.js";
import { Superseded } from "../../controller/interruption.js";
import { groupOf } from "../../kinds/kind.js";
import type { CustomObject, ParentKind } from "../../resource/resource.js";
import { storedStatusFields } from "../../resource/schema/stored-form.js";
import { finalizer, type InventoryEntry, isOnceEntry, type LifecycleStatus } from "../../resource/stored-format.js";
import { inventoryOf } from "../../resource/stored-inventory.js";
import { type Cause, causeOf } from "../../slots/cause.js";
import { findCondition } from "../../status/conditions.js";
import type { Conclusion } from "../conclusion.js";
import { unclaimedFields, withClaim } from "./claim.js";
import {
  managedEntriesOf,
  maxParentBytes,
  notRecorded,
  notStored,
  rebased,
  sizeWith,
  withEntries,
} from "./inventory.js";
import { finalStatus, inventoryStatus, progressStatus } from "./next-status.js";
import type { PrunedStatuses } from "./pruned-status.js";
import { isUnhandled, type ParentState } from "./state.js";
import { ParentWriter } from "./writer.js";

const notStoredReason = "InventoryNotStored";
const tooLargeReason = "ParentTooLarge";
const maxRescueAttempts = 3;

/**
 * The parent's finalizer, inventory and status, for one pass. Nothing else writes to the parent. It believes only what
 * the server's reply holds, since a CRD may prune the inventory and a webhook may remove the finalizer. Each method
 * throws `Superseded` once the parent has changed so that another pass must take over.
 */
export class ParentRecord {
  readonly #cluster: Cluster;
  readonly #resource: ParentKind;
  readonly #manager: string;
  readonly #state: ParentState;
  readonly #writer: ParentWriter;
  /** The managed entries as the next write of the inventory will store them. */
  #entries: readonly InventoryEntry[];
  /** Once a write ahead has failed, it is not known what the server holds, so no later one of this pass is tried. */
  #failure: Cause | undefined;
  #claimFailure: Cause | undefined;

  constructor(cluster: Cluster, resource: ParentKind, writer: Writer, parent: CustomObject, state: ParentState) {
    this.#cluster = cluster;
    this.#resource = resource;
    this.#manager = writer.fieldManager;
    this.#state = state;
    this.#writer = new ParentWriter(cluster, resource, writer, parent);
    this.#entries = managedEntriesOf(parent);
  }

  /** The parent as the server last gave it. */
  get parent(): CustomObject {
    return this.#writer.parent;
  }

  get entries(): readonly InventoryEntry[] {
    return this.#entries;
  }

  /** Whether no pass has ever ended for the parent. */
  get isNew(): boolean {
    return this.#state.generation === 1 && this.#state.isNewGeneration;
  }

  get hasUnstoredEntries(): boolean {
    return this.#entries.length > 0 && notStored(this.parent, this.#entries).length > 0;
  }

  /** Why fields of the status that another manager wrote first could not be made ours. */
  get claimFailure(): Cause | undefined {
    return this.#claimFailure;
  }

  /**
   * Says what the inventory should hold, without a write. A suspended parent's takes on only what a child that is
   * made once has been seen to do, which may be gone by the time that the parent is resumed.
   */
  setEntries(entries: readonly InventoryEntry[]): void {
    const { suspended } = this.#state;
    this.#entries = suspended
      ? [...this.#entries.filter((entry) => !isOnceEntry(entry)), ...entries.filter(isOnceEntry)]
      : entries;
  }

  async holdFinalizer(): Promise<void> {
    await this.#writer.writeMetadata(({ metadata: { finalizers = [] } }) =>
      finalizers.includes(finalizer) ? undefined : { finalizers: [...finalizers, finalizer] },
    );
    if (this.parent.metadata.finalizers?.includes(finalizer)) return;
    throw new Error(`the API server did not keep the finalizer ${finalizer}. Does an admission webhook remove it?`);
  }

  /** Tells whether the parent is gone as a result. */
  async dropFinalizer(): Promise<boolean> {
    await this.#writer.writeMetadata(({ metadata: { finalizers = [] } }) =>
      finalizers.includes(finalizer) ? { finalizers: finalizers.filter((each) => each !== finalizer) } : undefined,
    );
    return this.#writer.gone;
  }

  /** Why the parent cannot take on the entries of a whole plan, if it cannot. */
  checkRoomFor(planned: readonly InventoryEntry[]): Cause | undefined {
    const added = notRecorded(this.parent, planned);
    const bytes = added.length > 0 ? sizeWith(this.parent, added) : 0;
    if (bytes <= maxParentBytes) return undefined;
    const count = inventoryOf(this.parent).length + added.length;
    return this.#tooLarge(`with the ${count} entries of its inventory, it would be over ${maxParentBytes} bytes`);
  }

  /**
   * Stores the inventory unless the server already holds `needed`. Returns why it does not hold them then.
   * With `notReady`, the same write turns Ready False.
   */
  async writeAhead(needed: readonly InventoryEntry[], notReady?: string): Promise<Cause | undefined> {
    if (this.#failure || notStored(this.parent, needed).length === 0) return this.#failure;
    try {
      await this.#writeInventory(notReady);
      this.#failure = this.#checkStored(needed);
    } catch (error) {
      this.#failure = isTooLarge(error)
        ? { ...this.#tooLarge("the API server cannot store it with its inventory"), recheckSeconds: this.#patience() }
        : causeOf(error, "Recording the inventory");
    }
    return this.#failure;
  }

  /**
   * Makes sure that the parent still exists as the pass knows it. A child that goes missing may have been collected
   * with a parent whose deletion the watch has yet to bring, unless no pass has handled this generation. With
   * `recorded`, what follows relies on the inventory, which the cache may hold in a version that a lost reply has outdated.
   */
  async confirm(recorded: boolean): Promise<void> {
    if (recorded || !isUnhandled(this.parent, this.#state.generation)) await this.#writer.confirm();
  }

  /** Makes sure by a live read, whatever this pass has learnt before, that the parent is as it knows it, and in the share. */
  confirmAgain(): Promise<void> {
    return this.#writer.confirmAgain();
  }

  /** Before the verdict: stores what Ready must not rest on unless the server keeps it. Returns why it does not. */
  async secureInventory(): Promise<Cause | undefined> {
    const isDistrusted = findCondition(this.parent, "Stalled")?.reason === notStoredReason;
    const needed = isDistrusted ? this.#entries : notRecorded(this.parent, this.#entries);
    return needed.length > 0 ? this.writeAhead(needed) : undefined;
  }

  /** After the status has been written: why the server does not hold the inventory, if that is news. */
  checkInventory(): Cause | undefined {
    return this.#failure ? undefined : this.#checkStored(this.#entries);
  }

  async writeProgress(drift: () => boolean, message: string): Promise<void> {
    await this.#writer.writeStatus((parent) => progressStatus(parent, this.#state.generation, drift(), message));
  }

  /** Writes the status at the end of a pass, if it differs, and tells whether it did. */
  async writeConclusion(
    reported: Conclusion,
    pruned: PrunedStatuses,
    mask: (text: string) => string,
  ): Promise<boolean> {
    const conclusion = { ...reported, fields: storedStatusFields(this.#resource, reported.fields) };
    const owned = (parent: CustomObject) => ownedFields(parent, this.#manager, "status");
    const next = (parent: CustomObject): LifecycleStatus =>
      finalStatus(parent, owned(parent), conclusion, this.#state, withEntries(parent, this.#entries));
    if (Object.keys(conclusion.fields).length + conclusion.conditions.length > 0) {
      await this.#writer
        .writeMetadata(async (parent) => {
          const defaults = () => storedStatusFields(this.#resource, {});
          const unclaimed = unclaimedFields(parent, owned(parent), conclusion, () => next(parent), defaults);
          if (!unclaimed) return undefined;
          // The caches keep only an excerpt of `managedFields`. If this is a later version, the write conflicts.
          const whole = await this.#cluster.client.get(this.#resource, parent.metadata);
          return { managedFields: withClaim(whole, this.#manager, unclaimed) };
        })
        .catch((error: unknown) => {
          // The status matters more, and is true without it.
          this.#claimFailure = causeOf(error, "Claiming the fields of the status");
        });
    }
    let sent: LifecycleStatus = {};
    const wrote = await this.#writer.writeStatus((parent) => {
      sent = next(parent);
      return pruned.isStored(parent, sent) ? (parent.status ?? sent) : sent;
    });
    if (wrote) pruned.noteReply(this.parent, sent, conclusion.fields, mask);
    return wrote;
  }

  /**
   * A superseded pass may be alone in knowing what the other side of an external assigned, or that an action is done.
   * `hasLeft`: the watch has told that the parent left the share, and no request has read it since.
   */
  async rescueInventory(hasLeft = false): Promise<void> {
    const earlier = this.parent;
    const known = inventoryOf(earlier);
    if (isDeepStrictEqual(withEntries(earlier, this.#entries), known)) return;
    if (hasLeft) await this.#writer.confirmAgain().catch(() => {});
    const wanted = this.#entries;
    for (let attempt = 1; this.#writer.adoptSuccessor(); attempt++) {
      const isUnchanged = isDeepStrictEqual(inventoryOf(this.parent), known);
      this.#entries = isUnchanged ? wanted : rebased(wanted, earlier, this.parent);
      if (!isUnchanged && !this.hasUnstoredEntries) return;
      try {
        return await this.#writeInventory();
      } catch (error) {
        if (!(error instanceof Superseded) || attempt === maxRescueAttempts) throw error;
      }
    }
  }

  async #writeInventory(notReady?: string): Promise<void> {
    const { generation } = this.#state;
    await this.#writer.writeStatus((parent) =>
      inventoryStatus(parent, generation, withEntries(parent, this.#entries), notReady),
    );
  }

  #checkStored(entries: readonly InventoryEntry[]): Cause | undefined {
    if (notStored(this.parent, entries).length === 0) return undefined;
    const crd = `${this.#resource.plural}.${groupOf(this.#resource)}`;
    const message =
      `The API server does not keep all of status.inventory, so nothing is created that only the inventory would ` +
      `track. Update the CRD ${crd} to the one that \`trueup manifests\` prints`;
    return { rank: "stalled", reason: notStoredReason, message, recheckSeconds: this.#patience() };
  }

  #tooLarge(why: string): Cause {
    const message =
      `This ${this.#resource.kind} is too large: ${why}. Plan fewer detached, retained and external children, ` +
      "or make its spec smaller";
    return { rank: "stalled", reason: tooLargeReason, message };
  }

  /** No watch tells of a mended CRD. The longer the parent has been stalled, the less often it looks. */
  #patience(): number {
    const since = Date.parse(findCondition(this.parent, "Stalled")?.lastTransitionTime ?? "");
    return Math.min(Math.max((Date.now() - since) / 2000 || 0, 2), 300);
  }
}
