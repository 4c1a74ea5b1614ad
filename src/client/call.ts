import { setMaxListeners } from "node:events";

/** Listens to a caller's signal, and returns how to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal) {
    // One signal often stops a whole operator, and its many listeners are no leak.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", listener);
  }
  return () => signal?.removeEventListener("abort", listener);
}

/** The life of one request over all its attempts: whatever it waits for, a deadline or a signal can stop it. */
export class Call {
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  readonly #timer: NodeJS.Timeout;
  readonly #stopListening: () => void;
  #stopped: { reason: unknown } | undefined;
  #interrupt: ((reason: unknown) => void) | undefined;

  constructor(timeoutSeconds: number, signal: AbortSignal | undefined, onDeadline: () => void) {
    signal?.throwIfAborted();
    this.deadline = performance.now() + timeoutSeconds * 1000;
    // Node takes a longer delay for 1 ms.
    this.#timer = setTimeout(onDeadline, Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
    this.#stopListening = onAbort(signal, () => this.stop(signal?.reason));
  }

  get stopped(): boolean {
    return this.#stopped !== undefined;
  }

  throwIfStopped(): void {
    if (this.#stopped) throw this.#stopped.reason;
  }

  stop(reason: unknown): void {
    if (this.#stopped) return;
    this.#stopped = { reason };
    this.#interrupt?.(reason);
  }

  /** Waits for one step. `start` may return how to cancel the step, should the call stop first. */
  step<T>(start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | void): Promise<T> {
    return new Promise((resolve, reject) => {
      this.throwIfStopped();
      let cancel: (() => void) | void;
      const interrupt = (reason: unknown): void => {
        reject(reason);
        cancel?.();
      };
      // V8 takes a function that is assigned where it is written for a method, and makes it in the old generation. It
      // would hold the request and its answer until the next full collection.
      this.#interrupt = interrupt;
      cancel = start(resolve, reject);
      if (this.stopped) cancel?.();
    });
  }

  sleep(ms: number): Promise<void> {
    return this.step((resolve) => {
      const timer = setTimeout(resolve, Math.ceil(ms));
      return () => clearTimeout(timer);
    });
  }

  liftDeadline(): void {
    clearTimeout(this.#timer);
  }

  end(): void {
    this.liftDeadline();
    this.#stopListening();
  }
}
