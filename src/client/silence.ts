const openingMs = 10_000;
const graceMs = 5000;

/** Tells a dead watch from a quiet one: a live server accepts a watch promptly, and ends it on time. */
export class SilenceAlarm {
  readonly #onSilence: () => void;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = performance.now() + openingMs;

  constructor(onSilence: () => void) {
    this.#onSilence = onSilence;
    this.#arm();
  }

  opened(watchSeconds: number): void {
    this.#dueAt = performance.now() + watchSeconds * 1000 + graceMs;
  }

  heard(): void {
    this.#dueAt = Math.max(this.#dueAt, performance.now() + graceMs);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #arm(): void {
    this.#timer = setTimeout(
      () => {
        // After a stall of our own event loop, timers run before sockets are read. The second timer lets them be read.
        this.#timer = setTimeout(() => (performance.now() < this.#dueAt ? this.#arm() : this.#onSilence()), 20);
      },
      Math.max(0, this.#dueAt - performance.now()),
    );
  }
}
