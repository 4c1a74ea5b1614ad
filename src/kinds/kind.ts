import type { Body, BodyOf, KubeObject } from "./object.js";

/** What it takes to address a kind on the API server. */
export interface KindInfo {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Whether the kind has a status subresource. */
  readonly hasStatus: boolean;
  /** Whether a CustomResourceDefinition serves the kind. */
  readonly custom: boolean;
}

declare const objectType: unique symbol;

/** A child that should exist. It says nothing of what does exist. */
export interface Planned<O extends KubeObject = KubeObject> {
  readonly type: "planned";
  readonly kind: KindInfo;
  readonly body: Body;
  readonly [objectType]?: O;
}

/** A kind, with the types of its stored objects (`O`) and of what a writer sends (`B`). */
export interface Kind<O extends KubeObject = KubeObject, B extends Body = Body> extends KindInfo {
  /** Describes a child for `build`. It makes no request. */
  plan(body: B): Planned<O>;
}

/** The type of a kind's stored objects. */
export type ObjectOf<K> = K extends { plan(body: never): Planned<infer O> } ? O : never;

/** Gives types to a kind that something else defines. */
export function defineKind<O extends KubeObject = KubeObject, B extends Body = BodyOf<O>>(info: KindInfo): Kind<O, B> {
  const kind: Kind<O, B> = { ...info, plan: (body) => ({ type: "planned", kind, body }) };
  return kind;
}

/** The API group of an `apiVersion`; empty for the core group. */
export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `KIND.GROUP`, or `KIND` in the core group: the same in every version of a kind. */
export function groupKind(type: { apiVersion: string; kind: string }): string {
  const group = groupOf(type);
  return group ? `${type.kind}.${group}` : type.kind;
}
