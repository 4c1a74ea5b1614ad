import type { KindInfo } from "../kinds/kind.js";

/** Shorter values occur in any text by chance, and masking them would give them away. */
const shortestMasked = 4;

export function isSecret(type: Pick<KindInfo, "apiVersion" | "kind">): boolean {
  return type.kind === "Secret" && type.apiVersion === "v1";
}

/** Masks the values of the Secrets that a pass has touched, in text that may quote them. */
export class Redactor {
  readonly #secrets: object[] = [];

  /** Takes a Secret, or the body of one. */
  add(secret: object): void {
    this.#secrets.push(secret);
  }

  mask(text: string): string {
    const forms = new Set<string>();
    for (const { data, stringData } of this.#secrets as { data?: object; stringData?: object }[]) {
      const encoded = Object.values(data ?? {}).map(String);
      const plain = Object.values(stringData ?? {}).map(String);
      for (const value of [...plain, ...encoded.map((each) => Buffer.from(each, "base64").toString())]) {
        forms.add(value).add(value.trim()).add(JSON.stringify(value).slice(1, -1));
        encoded.push(Buffer.from(value).toString("base64"));
      }
      for (const value of encoded) forms.add(value);
    }
    const values = [...forms].filter((form) => form.length >= shortestMasked).sort((a, b) => b.length - a.length);
    const masked = values.reduce((rest, value) => rest.replaceAll(value, "[secret]"), text);
    // JSON.parse quotes an excerpt of its input, which no whole value matches.
    return values.length > 0 ? masked.replace(/Unexpected token .* is not valid JSON/s, "not valid JSON") : masked;
  }
}
