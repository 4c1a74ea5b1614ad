import type { Dispatcher } from "undici";

export interface Answer {
  code: number;
  /** The values of the headers of these names. */
  warning: string[];
  retryAfter: string[];
  /** Empty if the body was streamed. */
  text: string;
}

export interface ExchangeEvents {
  /** The request has a connection and is about to be written. It may cancel the exchange. */
  onSend?: (() => void) | undefined;
  /** Takes a successful response piece by piece. */
  stream?: { onOpen(code: number): void; onData(chunk: Buffer): void } | undefined;
  onAnswer(answer: Answer): void;
  onFailure(error: Error): void;
}

/**
 * One HTTP request and its response, as an undici handler: that costs no stream and no promise. It has the older of
 * undici's two sets of methods, since for the newer one every header of every answer is decoded.
 */
export class Exchange implements Dispatcher.DispatchHandler {
  readonly #events: ExchangeEvents;
  readonly #chunks: Buffer[] = [];
  #abort: ((reason: Error) => void) | undefined;
  #stream: ExchangeEvents["stream"];
  #code = 0;
  #headers: Buffer[] = [];
  #over = false;

  constructor(events: ExchangeEvents) {
    this.#events = events;
  }

  /** No event follows, and a request that is still queued is never sent. */
  cancel(): void {
    if (this.#over) return;
    this.#over = true;
    this.#abort?.(new Error("cancelled"));
  }

  onConnect(abort: (reason: Error) => void): void {
    if (!this.#over) this.#events.onSend?.();
    if (this.#over) abort(new Error("cancelled"));
    else this.#abort = abort;
  }

  /** This and `onData` tell undici to read on. */
  onHeaders(code: number, headers: Buffer[]): true {
    this.#code = code;
    this.#headers = headers;
    if (code === 200) this.#stream = this.#events.stream;
    this.#stream?.onOpen(code);
    return true;
  }

  onData(chunk: Buffer): true {
    if (this.#stream) this.#stream.onData(chunk);
    else this.#chunks.push(chunk);
    return true;
  }

  onComplete(): void {
    if (this.#over) return;
    const body = this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
    const answer = {
      code: this.#code,
      warning: valuesOf(this.#headers, "warning"),
      retryAfter: valuesOf(this.#headers, "retry-after"),
      text: body.toString(),
    };
    this.#over = true;
    this.#events.onAnswer(answer);
  }

  onError(error: Error): void {
    if (this.#over) return;
    this.#over = true;
    this.#events.onFailure(error);
  }
}

/** `headers` holds names and values in turn. */
function valuesOf(headers: readonly Buffer[], name: string): string[] {
  const values: string[] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const found = headers[at]!;
    if (found.length === name.length && found.toString().toLowerCase() === name) values.push(String(headers[at + 1]));
  }
  return values;
}
