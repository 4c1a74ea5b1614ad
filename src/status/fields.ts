// Objects come from any operator and from files, so a field of the wrong type reads as absent.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(object: unknown, ...path: string[]): unknown {
  return follow(object, path);
}

function follow(object: unknown, path: string[]): unknown {
  return path.reduce(fieldOf, object);
}

function fieldOf(value: unknown, name: string): unknown {
  return isRecord(value) ? value[name] : undefined;
}

/** An empty string reads as absent, as it does throughout the Kubernetes API. */
export function textAt(object: unknown, ...path: string[]): string | undefined {
  const value = follow(object, path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Digits in quotes count too: people type them, and some operators store their generation so. */
export function integerAt(object: unknown, ...path: string[]): number | undefined {
  const value = follow(object, path);
  if (typeof value === "string" && /^-?\d{1,15}$/.test(value)) return Number(value);
  return typeof value === "number" && Number.isInteger(value) ? value : undefined;
}

export function listAt(object: unknown, ...path: string[]): readonly unknown[] {
  const value = follow(object, path);
  return Array.isArray(value) ? value : [];
}
