/** The texts of `Warning` headers, each of which reads `299 - "TEXT"`. A proxy may have joined several with commas. */
export function warningsOf(headers: readonly string[]): string[] {
  const joined = headers.join(", ");
  return [...joined.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}
