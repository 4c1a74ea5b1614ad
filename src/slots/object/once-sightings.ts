import { parentUidOf } from "../../cluster/cache/child-filter.js";
import type { KubeObject } from "../../kinds/object.js";
import type { CustomObject } from "../../resource/resource.js";
import { canonical } from "../canonical.js";
import type { ObjectChild, ObjectPass } from "./child.js";
import { recordAfterRead } from "./once-record.js";

/**
 * Remembers what has become of the children that this process makes once, until their stored records say that they
 * were healthy. A Job can run and be removed between two passes, or while no status can be written.
 */
export class OnceSightings {
  /** By the parent's UID and the child's id: the last version that a cache has held. */
  readonly #lastSeen = new Map<string, Map<string, KubeObject | undefined>>();
  readonly #uidsByParent = new Map<string, string>();

  get size(): number {
    return this.#lastSeen.size;
  }

  /** Call before the create is sent. */
  expect({ key, owner }: ObjectPass, id: string): void {
    const { uid } = owner.parent.metadata;
    if (this.#uidsByParent.get(key) !== uid) this.forget(key);
    this.#uidsByParent.set(key, uid);
    this.#lastSeen.set(uid, (this.#lastSeen.get(uid) ?? new Map()).set(id, undefined));
  }

  saw(id: string, object: KubeObject): void {
    const children = this.#lastSeen.get(parentUidOf(object) ?? "");
    if (children?.has(id)) children.set(id, object);
  }

  /** Adds what was seen to the records of the children that a pass has not found. */
  complete(pass: ObjectPass, children: ObjectChild[]): ObjectChild[] {
    const { metadata, status } = pass.owner.parent as CustomObject;
    const lastSeen = this.#lastSeen.get(metadata.uid);
    if (!lastSeen) return children;
    let stored: Set<string> | undefined;
    const isStored = (record: object): boolean =>
      (stored ??= new Set(Array.isArray(status?.inventory) ? status.inventory.map(textOf) : [])).has(textOf(record));
    const isOpen = ({ record }: ObjectChild): boolean =>
      record !== undefined && !(record.state.healthy && isStored(record));
    const open = new Set(children.filter((child) => lastSeen.has(child.id) && isOpen(child)).map(({ id }) => id));
    for (const id of lastSeen.keys()) if (!open.has(id)) lastSeen.delete(id);
    if (lastSeen.size === 0) this.forget(pass.key);
    return children.map((child) => {
      const object = lastSeen.get(child.id);
      if (!object || child.observed?.ownership === "ours") return child;
      return { ...child, record: recordAfterRead(pass, { ...child, observed: { ownership: "ours", object } }) };
    });
  }

  forget(parent: string): void {
    this.#lastSeen.delete(this.#uidsByParent.get(parent) ?? "");
    this.#uidsByParent.delete(parent);
  }
}

function textOf(entry: unknown): string {
  return JSON.stringify(canonical(entry));
}
