/** Makes a function that returns the value which it was last given under a key, if that is an equal one. */
export function recentInterner(limit: number): <T>(key: string, value: T) => T {
  const known = new Map<string, unknown>();
  return <T>(key: string, value: T): T => {
    const twin = known.get(key);
    if (isSameJson(twin, value)) return twin as T;
    if (known.size >= limit) known.clear();
    known.set(key, value);
    return value;
  };
}

/** Objects of one shape arrive in runs, and a comparison costs far less than making a key. */
const latestValues = 8;

/** Makes a function that returns an equal value that is still in use, if there is one. It keeps only the latest alive. */
export function weakInterner<T extends object>(): (value: T) => T {
  const known = new Map<string, WeakRef<T>>();
  const latest: T[] = [];
  const collected = new FinalizationRegistry<string>((key) => {
    if (!known.get(key)?.deref()) known.delete(key);
  });
  return (value) => {
    for (const each of latest) if (isSameJson(each, value)) return each;
    const key = JSON.stringify(value);
    let twin = known.get(key)?.deref();
    if (!twin) {
      known.set(key, new WeakRef((twin = value)));
      collected.register(value, key);
    }
    if (latest.unshift(twin) > latestValues) latest.pop();
    return twin;
  };
}

/** For parsed JSON. `isDeepStrictEqual` costs several times as much, and this allocates next to nothing. */
export function isSameJson(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (typeof one !== "object" || typeof other !== "object" || !one || !other) return false;
  if (Array.isArray(one)) return Array.isArray(other) && isSameList(one, other);
  return !Array.isArray(other) && hasSameFields(one as Record<string, unknown>, other as Record<string, unknown>);
}

function hasSameFields(one: Record<string, unknown>, other: Record<string, unknown>): boolean {
  let unmatched = 0;
  for (const name in one) {
    const value = one[name];
    if (!isSameJson(value, other[name]) || !Object.hasOwn(other, name)) return false;
    unmatched++;
  }
  for (const _ in other) unmatched--;
  return unmatched === 0;
}

function isSameList(one: readonly unknown[], other: readonly unknown[]): boolean {
  if (one.length !== other.length) return false;
  for (let at = 0; at < one.length; at++) if (!isSameJson(one[at], other[at])) return false;
  return true;
}
