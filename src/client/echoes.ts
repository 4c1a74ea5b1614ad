import { parseJson } from "./failures.js";
import type { Subject } from "./request.js";

/** The option by which a cluster's writes and watches share their `Echoes`. It is not public. */
export const echoesOption = Symbol("echoes");

export interface EchoOptions {
  [echoesOption]?: Echoes | undefined;
}

/** An echo mostly follows within milliseconds. One that does not is parsed again. */
const mostRemembered = 64;
const longestRemembered = 32_768;

const versionField = '"resourceVersion":"';
const eventStarts = [
  { type: "ADDED", start: '{"type":"ADDED","object":' },
  { type: "MODIFIED", start: '{"type":"MODIFIED","object":' },
] as const;

interface Parsed {
  version: string;
  text: string;
  object: unknown;
  source: "answer" | "event";
}

/**
 * The server sends the result of each write twice, as the answer and as an event, and parsing is the largest single cost
 * of an operator. So whichever comes second, with the very same text, gets the object that was made of the first. That
 * is only for code which never changes an object. A watch may bring other people's Secrets, so an event is kept only
 * while it can be the echo of a write.
 */
export class Echoes {
  readonly #recent: (Parsed | undefined)[] = [];
  #next = 0;
  #writesUnderWay = 0;

  async parseAnswer<O>(subject: Subject, answer: Promise<string>): Promise<O> {
    this.#writesUnderWay++;
    try {
      return this.#parse(subject, (await answer).trimEnd(), "answer");
    } finally {
      if (--this.#writesUnderWay === 0) this.#forgetEvents();
    }
  }

  /** Returns nothing for a line that cannot be the result of a write, or is not laid out as the API server does it. */
  parseEvent<O>(subject: Subject, line: string): { type: "ADDED" | "MODIFIED"; object: O } | undefined {
    const event = eventStarts.find(({ start }) => line.startsWith(start));
    if (!event || !line.endsWith("}}")) return undefined;
    try {
      return { type: event.type, object: this.#parse(subject, line.slice(event.start.length, -1), "event") };
    } catch {
      // An aggregated API may have put more after the object.
      return undefined;
    }
  }

  #parse<O>(subject: Subject, text: string, source: Parsed["source"]): O {
    if (text.length > longestRemembered) return parseJson(subject, text);
    const version = versionIn(text);
    const at = this.#recent.findIndex((each) => each?.version === version && each.text === text);
    if (at >= 0) {
      const { object } = this.#recent[at] as Parsed;
      this.#recent[at] = undefined;
      return object as O;
    }
    const object = parseJson<O>(subject, text);
    if (source === "event" && this.#writesUnderWay === 0) return object;
    this.#recent[this.#next] = { version, text, object, source };
    this.#next = (this.#next + 1) % mostRemembered;
    return object;
  }

  #forgetEvents(): void {
    for (const [at, each] of this.#recent.entries()) if (each?.source === "event") this.#recent[at] = undefined;
  }
}

/** It only spares the comparison of whole texts, so it does no harm that an annotation can have the same name. */
function versionIn(text: string): string {
  const start = text.indexOf(versionField) + versionField.length;
  return text.slice(start, text.indexOf('"', start));
}
