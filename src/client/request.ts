import type { KindInfo } from "../kinds/kind.js";
import type { RequestOptions } from "./api.js";
import { ApiError } from "./errors.js";

/** What a request is about. */
export interface Subject {
  verb: string;
  kind?: KindInfo | undefined;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
}

export interface Request {
  subject: Subject;
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Without the server's prefix and the query. */
  path: string;
  query?: string;
  accept?: string | undefined;
  contentType?: string;
  body?: string;
  options: RequestOptions;
  /** Makes it a watch, which the server is to end after `seconds`. */
  watch?: { seconds: number; onOpen(): void; onData(chunk: Buffer): void };
}

/** The start of every error message, such as `apply ConfigMap team-a/page`. */
export function describe({ verb, kind, namespace, name, subresource }: Subject): string {
  const what = [verb, subresource && `${subresource} of`, kind?.kind].filter(Boolean).join(" ");
  if (name !== undefined) return `${what} ${namespace === undefined ? "" : `${namespace}/`}${name}`;
  return namespace === undefined ? what : `${what} in ${namespace}`;
}

/** Escaping is not enough for these: the server unescapes a path before it splits it. Nothing can have such a name. */
export function isPathSegment(value: unknown): value is string {
  return typeof value === "string" && !/^\.{0,2}$|[/%\p{Surrogate}]/u.test(value);
}

export function apiPath(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
}

export function collectionPath(subject: Subject & { kind: KindInfo }): string {
  const { kind, namespace } = subject;
  const scope = namespace === undefined ? "" : `/namespaces/${segment(subject, "namespace")}`;
  return `${apiPath(kind.apiVersion)}${scope}/${kind.plural}`;
}

export function objectPath(subject: Subject & { kind: KindInfo }): string {
  const path = `${collectionPath(subject)}/${segment(subject, "name")}`;
  return subject.subresource === undefined ? path : `${path}/${segment(subject, "subresource")}`;
}

function segment(subject: Subject, field: "namespace" | "name" | "subresource"): string {
  const value = subject[field];
  if (isPathSegment(value)) return encodeURIComponent(value);
  // The server's own verdict on such a name in a body, so that callers need no second case.
  const message = `the ${field} may not be empty, "." or "..", or contain "/" or "%"`;
  throw new ApiError(`${describe(subject)}: ${message}`, {
    code: 422,
    reason: "Invalid",
    causes: [{ reason: "FieldValueInvalid", field: field === "subresource" ? field : `metadata.${field}`, message }],
  });
}

/** A query string with its `?`, or nothing. Unset and empty parameters are left out. */
export function queryOf(parameters: Record<string, string | number | boolean | undefined>): string {
  let query = "";
  for (const name in parameters) {
    const value = parameters[name];
    if (value !== undefined && value !== "") query += `${query ? "&" : "?"}${name}=${encodeURIComponent(value)}`;
  }
  return query;
}
