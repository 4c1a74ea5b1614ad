/**
 * A set for what comes and goes with every request. V8's own leaves a chain of outgrown tables behind, which keeps
 * every former member in memory until the next full collection.
 */
export class InFlight<T extends object> {
  readonly #places: (T | undefined)[] = [];
  readonly #free: number[] = [];

  get members(): T[] {
    return this.#places.filter((member) => member !== undefined);
  }

  /** Returns the member's place, which is to be freed once. */
  add(member: T): number {
    const place = this.#free.pop() ?? this.#places.length;
    this.#places[place] = member;
    return place;
  }

  free(place: number): void {
    this.#places[place] = undefined;
    this.#free.push(place);
  }
}
