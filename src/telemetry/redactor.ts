import type { KindInfo } from "../kinds/kind.js";
import { readingsOf } from "./escapes.js";

/** Shorter values occur in any text by chance, and masking them would give them away. */
const shortestMasked = 4;
/** A diff shows a value line by line. A shorter line, such as `enabled: true`, is more likely syntax than secret. */
const shortestMaskedLine = 16;
/** A list of bytes is six times as long as its value, and is worked out for each pass that has something to say. */
const longestAsBytes = 4096;

const qualifiedName = /\b[A-Z]\w{0,62} ([a-z0-9-]{1,63})\/[a-z0-9.-]{1,253}(?![\w.-])/g;

export function isSecret(type: Pick<KindInfo, "apiVersion" | "kind">): boolean {
  return type.kind === "Secret" && type.apiVersion === "v1";
}

type Range = [start: number, end: number];

/**
 * Masks the values of the Secrets that a pass has touched, in text that may quote them. It spares names: those are
 * public, so a mask in one would hide what the message is about, and tell the reader what the value is.
 */
export class Redactor {
  readonly #secrets: object[] = [];
  /** Worked out only when there is something to mask, which on most passes there is not. */
  #forms: string[] | undefined;

  readonly #names = new Set<string>();
  readonly #namespace: string | undefined;

  /** Every `Kind NAMESPACE/NAME` in this namespace is a name, whoever wrote it. */
  constructor(namespace?: string) {
    this.#namespace = namespace;
  }

  get hasSecrets(): boolean {
    return this.#secrets.length > 0;
  }

  /** A value is shown where it lies wholly within one of these, and masked everywhere else. */
  spare(names: Iterable<string>): void {
    for (const name of names) this.#names.add(name);
  }

  /** Takes a Secret, or the body of one in which `stringData` has become `data`. */
  add(secret: object): void {
    this.#secrets.push(secret);
    this.#forms = undefined;
  }

  /** Takes every text and number in a value that is secret as a whole. */
  addValuesOf(value: unknown): void {
    if (typeof value === "string" || typeof value === "number") {
      this.add({ data: [Buffer.from(String(value)).toString("base64")] });
    } else if (value instanceof Uint8Array) this.add({ data: [Buffer.from(value).toString("base64")] });
    else if (typeof value === "object" && value !== null)
      for (const part of Object.values(value)) this.addValuesOf(part);
  }

  mask(text: string): string {
    // One value is often read, planned and observed in the same pass.
    this.#forms ??= [...new Set([...new Set(this.#secrets.flatMap(encodedValuesOf))].flatMap(formsOf))];
    if (this.#forms.length === 0) return text;
    let masked = "";
    let shownFrom = 0;
    const found = occurrences(this.#forms, text);
    const nameEnds = found.length > 0 ? this.#nameEnds(text) : [];
    for (const [start, end] of found) {
      if (end <= nameEnds[start]!) continue;
      if (start >= shownFrom) masked += `${text.slice(shownFrom, start)}[secret]`;
      shownFrom = Math.max(shownFrom, end);
    }
    // JSON.parse quotes an excerpt of its input, which no whole value matches.
    return (masked + text.slice(shownFrom)).replace(/Unexpected token .{0,200} is not valid JSON/gs, "not valid JSON");
  }

  /** For each position in the text, where the name that it lies in ends, or 0. */
  #nameEnds(text: string): Uint32Array {
    const ends = new Uint32Array(text.length);
    const ranges = occurrences(this.#names, text);
    for (const match of text.matchAll(qualifiedName)) {
      if (match[1] === this.#namespace) ranges.push([match.index, match.index + match[0].length]);
    }
    for (const [start, end] of ranges) for (let at = start; at < end; at++) ends[at] = Math.max(ends[at]!, end);
    return ends;
  }
}

/** Where the forms occur in the text, escaped or not, by start and then longest first. They may overlap. */
function occurrences(forms: readonly string[] | ReadonlySet<string>, text: string): Range[] {
  const found: Range[] = [];
  for (const { text: reading, offsetOf } of readingsOf(text)) {
    for (const form of forms) {
      for (let at = reading.indexOf(form); at >= 0; at = reading.indexOf(form, at + form.length)) {
        found.push([offsetOf(at), offsetOf(at + form.length)]);
      }
    }
  }
  return found.sort(([start, end], [otherStart, otherEnd]) => start - otherStart || otherEnd - end);
}

function encodedValuesOf({ data = {} }: { data?: object }): string[] {
  return Object.values(data).map(String);
}

/** The ways to write one of a Secret's values, other than with backslashes. */
function formsOf(encoded: string): string[] {
  const bytes = Buffer.from(encoded, "base64");
  const plain = bytes.toString();
  const lines = plain.split("\n").map((line) => line.trim());
  const forms = [
    encoded,
    ...[...new Set([plain, plain.trim()])].flatMap(spellingsOf),
    ...lines.filter((line) => line.length >= shortestMaskedLine),
    ...byteListsOf(bytes),
  ];
  return forms.filter((form) => form.length >= shortestMasked);
}

function spellingsOf(text: string): string[] {
  const inUrl = encodeURIComponent(text);
  const inGoQuery = inUrl
    .replaceAll("%20", "+")
    .replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
  const inYaml = text.replaceAll("'", "''");
  // A value too short to mask may grow long enough when it is escaped.
  const inJson = JSON.stringify(text).slice(1, -1);
  return [text, inUrl, inGoQuery, inYaml, inJson];
}

/** As Go prints a `[]byte`, with `%v` and with `%#v`. */
function byteListsOf(bytes: Buffer): string[] {
  if (bytes.length < shortestMasked || bytes.length > longestAsBytes) return [];
  return [bytes.join(" "), Array.from(bytes, (byte) => `0x${byte.toString(16)}`).join(", ")];
}
