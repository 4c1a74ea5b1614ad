import { identityOf } from "../../kinds/key.js";
import { inventoryOf as storedInventoryOf } from "../../resource/stored-inventory.js";
import type { CustomObject } from "../../resource/resource.js";
import { isSharedEntry, type SharedEntry, sharedFieldManager } from "../../resource/stored-format.js";
import type { Finding } from "./api.js";
import { entriesOf, wrote } from "./authorship.js";
import { orphans } from "./cleanup.js";
import { latest, nameOf, type Version } from "./history.js";
import { type Family, inventoryOf, type Period } from "./period.js";

// What the history shows of other people's objects: the fields that parents share, and foreign parents.

/** Why a Ready that stands does not hold for an object that its inventory says is shared. */
export function unshared({ lives }: Period, { charter, parent }: Family): string | undefined {
  const { object } = latest(parent);
  const manager = sharedFieldManager(charter.manager, object.metadata);
  const present = lives.map(latest).filter(({ gone }) => !gone);
  for (const { slot, identity } of inventoryOf(object).filter(isSharedEntry)) {
    const found = present.find((version) => isNamedBy(identity, version));
    if (found && charter.sharedSlots.has(slot) && entriesOf(found.object, manager).length === 0) {
      return `${nameOf(found)} has none of the parent's fields`;
    }
  }
  return undefined;
}

/** Fields that nothing will ever withdraw, since the parent that holds them is gone or does not record them. */
export function leakedFields({ lives, families }: Period, { charter, parent }: Family): Finding[] {
  if (charter.isForeign || charter.sharedSlots.size === 0 || orphans(parent)) return [];
  const last = latest(parent);
  const isSucceeded = families.some((other) => !latest(other.parent).gone && nameOf(other.parent[0]) === nameOf(last));
  if (last.gone && isSucceeded) return [];
  const manager = sharedFieldManager(charter.manager, last.object.metadata);
  const recorded = last.gone ? [] : storedInventoryOf(last.object as CustomObject).filter(isSharedEntry);
  const why = last.gone ? "is gone" : "does not record it";
  return lives
    .map(latest)
    .filter((version) => !version.gone && entriesOf(version.object, manager).length > 0)
    .filter((version) => !recorded.some(({ identity }) => isNamedBy(identity, version)))
    .map((version) => ({
      type: "leak",
      subject: nameOf(version),
      message: `It has fields of ${nameOf(last)}, which ${why}`,
    }));
}

/** A foreign parent may be written only by way of a shared slot. */
export function intrusions({ charter, parent }: Family): Finding[] {
  const intrusion = parent.find((version) => wrote(version, charter.manager));
  if (!intrusion) return [];
  const message = `The operator wrote to this foreign parent at revision ${intrusion.revision}, outside a shared slot`;
  return [{ type: "broken-rule", subject: nameOf(intrusion), message }];
}

function isNamedBy(identity: SharedEntry["identity"], { kind, object }: Version): boolean {
  return identityOf(identity, identity) === identityOf(kind, object.metadata);
}
