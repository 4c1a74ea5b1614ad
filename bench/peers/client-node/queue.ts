/** Runs `work` once per key however often it was added meanwhile, never twice at once, and again after a failure. */
export class Queue {
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  readonly #again = new Set<string>();
  readonly #failures = new Map<string, number>();
  readonly #work: (key: string) => Promise<void>;
  #limit = 0;

  constructor(work: (key: string) => Promise<void>) {
    this.#work = work;
  }

  start(concurrency: number): void {
    this.#limit = concurrency;
    this.#next();
  }

  add(key: string): void {
    (this.#running.has(key) ? this.#again : this.#waiting).add(key);
    this.#next();
  }

  #next(): void {
    for (const key of this.#waiting) {
      if (this.#running.size >= this.#limit) return;
      this.#waiting.delete(key);
      this.#running.add(key);
      void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    try {
      await this.#work(key);
      this.#failures.delete(key);
    } catch (error) {
      console.error(JSON.stringify({ key, msg: String(error) }));
      const failures = this.#failures.get(key) ?? 0;
      this.#failures.set(key, failures + 1);
      setTimeout(() => this.add(key), Math.min(5 * 2 ** failures, 1_000_000));
    }
    this.#running.delete(key);
    if (this.#again.delete(key)) this.#waiting.add(key);
    this.#next();
  }
}
