import type { CustomObject } from "./resource.js";
import type { InventoryEntry } from "./stored-format.js";

/** A former operator may have left a field of this name in another form, as Flux does. */
export function inventoryOf(parent: CustomObject): InventoryEntry[] {
  const inventory = parent.status?.inventory;
  return Array.isArray(inventory) ? inventory : [];
}
