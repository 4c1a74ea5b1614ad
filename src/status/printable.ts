// Controls can move the cursor or forge a line; the separators and bidirectional marks can disguise one.
const unsafe = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const shortForms: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Someone else's text as one line that a terminal will only display. The escapes are JSON's. */
export function printable(text: string): string {
  return text.replace(unsafe, (char) => shortForms[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
