/** A deep copy of what `JSON.parse` has made, at a fraction of the cost of `structuredClone`. */
export function copyOfJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOfJson) as T;
  const copy: Record<string, unknown> = {};
  for (const name of Object.keys(value)) setField(copy, name, copyOfJson(value[name as keyof T]));
  return copy as T;
}

export function setField(object: Record<string, unknown>, name: string, value: unknown): void {
  // An assignment to this name would set the prototype.
  if (name === "__proto__")
    Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
  else object[name] = value;
}
