import { isDnsSubdomain } from "./crd-names.js";

export interface Requirement {
  key: string;
  /** `In`, `NotIn`, `Exists` or `DoesNotExist`. A string, so that a selector from any object fits. */
  operator: string;
  values?: readonly string[] | undefined;
}

interface LabelSelector {
  matchLabels?: Record<string, string> | undefined;
  matchExpressions?: readonly Requirement[] | undefined;
}

/** Labels that must all match, or a Kubernetes label selector. An empty one selects everything. */
export type Selector = Record<string, string> | LabelSelector;

/** The text of a `labelSelector` parameter. Equal selectors give equal text. Throws if the selector is invalid. */
export function formatSelector(selector: Selector): string {
  const terms = requirementsOf(selector).map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    const distinct = [...new Set(values)].sort();
    if (distinct.length === 1) return `${key}${operator === "In" ? "=" : "!="}${distinct[0]}`;
    return `${key} ${operator.toLowerCase()} (${distinct.join(",")})`;
  });
  return [...new Set(terms)].sort().join(",");
}

/** Whether the API server would select an object with these labels. Throws if the selector is invalid. */
export function matchesSelector(selector: Selector, labels: Record<string, string> | undefined): boolean {
  return matcherOf(selector)(labels);
}

/** As `matchesSelector`, for many objects: the selector is checked once. */
export function matcherOf(selector: Selector): (labels: Record<string, string> | undefined) => boolean {
  const requirements = requirementsOf(selector);
  return (labels) =>
    requirements.every(({ key, operator, values }) => {
      const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
      const isFound = value !== undefined && (!values?.length || values.includes(value));
      return isFound === (operator === "In" || operator === "Exists");
    });
}

/** The labels that a selected object must have, each with one of the values. */
export function requiredLabels(selector: Selector): { key: string; values: readonly string[] }[] {
  return requirementsOf(selector).flatMap(({ key, operator, values = [] }) =>
    operator === "In" ? [{ key, values }] : [],
  );
}

function requirementsOf(selector: Selector): Requirement[] {
  if (!isMap(selector)) throw invalidSelector("it must be a map of labels, or have matchLabels or matchExpressions");
  // A label may itself be called matchLabels, so the values tell the two forms apart.
  const isStructured = Object.entries(selector).some(
    ([key, value]) => (key === "matchLabels" || key === "matchExpressions") && typeof value !== "string",
  );
  const { matchLabels, matchExpressions, ...stray } = (
    isStructured ? selector : { matchLabels: selector }
  ) as LabelSelector;
  const [strayKey] = Object.keys(stray);
  if (strayKey !== undefined)
    throw invalidSelector(`${quote(strayKey)} is beside matchLabels or matchExpressions; move it into matchLabels`);
  if (!isMap(matchLabels ?? {})) throw invalidSelector("matchLabels must be a map");
  if (!Array.isArray(matchExpressions ?? [])) throw invalidSelector("matchExpressions must be a list");
  const requirements = [
    ...Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: "In", values: [value] })),
    ...(matchExpressions ?? []),
  ];
  requirements.forEach(check);
  return requirements;
}

/** A number, a Map or a promise has no entries, and would select everything. */
function isMap(value: unknown): boolean {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export const nameRule = "up to 63 letters, digits and any of - _ . that start and end with a letter or digit";

function isName(text: unknown): boolean {
  return typeof text === "string" && /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/.test(text);
}

export function isLabelKey(key: unknown): boolean {
  const [name, prefix, ...more] = typeof key === "string" ? key.split("/", 3).reverse() : [];
  return isName(name) && (prefix === undefined || isDnsSubdomain(prefix)) && more.length === 0;
}

export function isLabelValue(value: unknown): boolean {
  return value === "" || isName(value);
}

/** Selectors have no escapes, so only valid keys and values keep a user's text from becoming syntax. */
function check({ key, operator, values }: Requirement): void {
  if (!isLabelKey(key)) {
    throw invalidSelector(`the key ${quote(key)} must be ${nameRule}, after an optional domain and slash`);
  }
  if (operator === "Exists" || operator === "DoesNotExist") {
    if (values?.length) throw invalidSelector(`${operator} on ${quote(key)} takes no values`);
    return;
  }
  if (operator !== "In" && operator !== "NotIn") {
    throw invalidSelector(`the operator ${quote(operator)} must be In, NotIn, Exists or DoesNotExist`);
  }
  if (!Array.isArray(values) || values.length === 0)
    throw invalidSelector(`${operator} on ${quote(key)} needs a list of values`);
  for (const value of values) {
    if (!isLabelValue(value))
      throw invalidSelector(`the value ${quote(value)} of ${quote(key)} must be empty, or ${nameRule}`);
  }
}

export function quote(text: unknown): string {
  return JSON.stringify(typeof text === "string" && text.length > 100 ? `${text.slice(0, 100)}...` : text);
}

export function invalidSelector(problem: string): Error {
  return new Error(`Invalid label selector: ${problem}.`);
}

/** A field selector for one name. Some kinds allow the selector's own punctuation in names. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
}
