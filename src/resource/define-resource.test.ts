import { describe, expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { defineResource } from "./define-resource.js";

const define = (options) =>
  defineResource({ apiVersion: "a.example.com/v1", kind: "Thing", spec: z.object({}), ...options });
const versionOf = (options) => define(options).crd.spec.versions[0];
const rule = (rule, more) => ({ "x-kubernetes-validations": [{ rule, ...more }] });
const keyed = (item, ...keys) => z.array(item).meta({ "x-kubernetes-list-map-keys": keys });
const variants = (a, b = {}) =>
  z.discriminatedUnion("type", [z.object({ type: z.literal("a"), ...a }), z.object({ type: z.literal("b"), ...b })]);
const tree = z.object({
  get children() {
    return z.array(tree);
  },
});

describe("a schema that a CRD cannot express fails with the field's path and a way out", () => {
  test.for([
    ["a date", z.date(), "", "z.iso.datetime()"],
    ["a bigint", z.int64(), "", "z.int()"],
    ["a Map", z.map(z.string(), z.int()), "", "z.record()"],
    ["a Set", z.set(z.int()), "", "z.array()"],
    ["a symbol", z.symbol(), "", "JSON type"],
    ["null", z.null(), "", ".nullable()"],
    ["a custom type", z.instanceof(URL), "", "z.unknown().refine()"],
    ["a transform", z.string().transform(Number), "", "validate"],
    ["a preprocessor", z.preprocess(String, z.string()), "", "validate"],
    ["a codec", z.stringbool(), "", "validate"],
    ["trimming", z.string().trim(), "", "validate"],
    ["a normalized URL", z.url({ normalize: true }), "", "validate"],
    ["coercion", z.coerce.number(), "", "without z.coerce"],
    ["a fallback", z.int().catch(1), "", ".default()"],
    ["an async refinement", z.string().refine(async () => true), "", "resolve"],
    ["an intersection", z.object({}).and(z.object({})), "", ".extend()"],
    ["a mixed union", z.union([z.string(), z.boolean()]), "", "z.discriminatedUnion()"],
    ["a float or string", z.union([z.number(), z.string()]), "", "z.int()"],
    ["mixed literals", z.literal(["a", true]), "", "only strings"],
    ["a rule on an option", z.union([z.int().meta(rule("self > 1")), z.string()]), "", "union itself"],
    ["a mixed tuple", z.tuple([z.int(), z.string()]), "", "z.object()"],
    ["recursion", tree, ".children[]", "fixed depth"],
    ["z.json()", z.json(), "[]", "z.unknown()"],
    ["fields with a catchall", z.object({ a: z.int() }).catchall(z.int()), "", "z.record()"],
    ["numeric keys", z.record(z.int(), z.int()), "", "z.string()"],
    ["a nested fault", z.array(z.record(z.string(), z.object({ "a.b": z.date() }))), '[].*["a.b"]', "datetime"],
    ["a fractional step", z.number().multipleOf(0.5), "", "smaller unit"],
    ["a lookahead", z.string().regex(/^(?!a)/), "", "lookahead"],
    ["a lookbehind", z.string().regex(/(?<=a)b/), "", "lookbehind"],
    ["a format with a lookahead", z.iso.duration(), "", ".refine()"],
    ["a backreference", z.string().regex(/(a)\1/), "", "backreference"],
    ["regex flags", z.string().regex(/a/i), "", "[a-zA-Z]"],
    ["an escape that Go reads otherwise", z.string().regex(new RegExp("\\Aa")), "", "\\A"],
    ["too many repeats", z.string().regex(/(a{1,11}b){100}/), "", ".max()"],
    ["an invalid default", z.int().min(1).default(0), "", "Too small"],
    ["a changing default", z.number().default(Math.random), "", "constant"],
    ["a null default", z.int().nullable().default(null), "", ".optional()"],
    ["a default in one variant", variants({ n: z.int().default(1) }), ".n", ".optional()"],
    ["variants that disagree", variants({ n: z.int() }, { n: z.string() }), ".n", "name of its own"],
    ["a variant's field that CEL cannot name", variants({ "a b": z.int() }), '["a b"]', "letters"],
    ["an absent list key", keyed(z.object({ a: z.int() }), "b"), "[].b", "no such field"],
    ["an optional list key", keyed(z.object({ a: z.int().optional() }), "a"), "[].a", "required"],
    ["an object as list key", keyed(z.object({ a: z.object({}) }), "a"), "[].a", "a string"],
    ["a map list without keys", z.array(z.object({})).meta({ "x-kubernetes-list-type": "map" }), "", "map-keys"],
    ["a set of objects", z.array(z.object({})).meta({ "x-kubernetes-list-type": "set" }), "", "map-keys"],
    ["list keys on a string", z.string().meta({ "x-kubernetes-list-map-keys": ["a"] }), "", "array"],
    ["a misspelt extension", z.int().meta({ "x-kubernetes-validation": [] }), "", "x-kubernetes-validations"],
    ["a keyword in metadata", z.int().meta({ minimum: 1 }), "", "Zod schema"],
    ["a misspelt rule option", z.int().meta(rule("true", { mesage: "" })), "", "message"],
    ["a rule on an absent field", z.object({ min: z.int() }).meta(rule("self.mni > 0")), "", "fields are: min"],
    ["oldSelf in an unkeyed list", z.array(z.int().meta(rule("self == oldSelf"))), "[]", "map-keys"],
    ["Zod Mini", mini.string(), "", 'from "zod"'],
  ])("%s", ([, field, path, advice]) => {
    const attempt = () => define({ spec: z.object({ field }) });
    expect(attempt).toThrow(`Cannot define Thing: spec.field${path as string} `);
    expect(attempt).toThrow(advice);
  });

  test("recursion that builds a new schema at each level", () => {
    const level = () => z.object({ next: z.lazy(level).optional() });
    expect(() => define({ spec: level() })).toThrow(/spec\.next\.next.* is recursive/);
  });
});

test.for([
  [{ kind: "thing" }, 'kind "thing"'],
  [{ kind: "A".repeat(60) }, "up to 59"],
  [{ apiVersion: "v1" }, "GROUP/VERSION"],
  [{ apiVersion: "demo/v1" }, 'group "demo"'],
  [{ apiVersion: "Demo.com/v1" }, 'group "Demo.com"'],
  [{ apiVersion: "apps.k8s.io/v1" }, "reserved"],
  [{ apiVersion: `${"a.".repeat(124)}com/v1` }, "too long"],
  [{ apiVersion: "a.com/1.0" }, 'version "1.0"'],
  [{ plural: "Things" }, 'plural "Things"'],
  [{ shortNames: ["t_"] }, 'short name "t_"'],
  [{ categories: "all" }, "array"],
  [{ scope: "cluster" }, "scope must be"],
  [{ spec: z.string() }, "spec must be an object"],
  [{ spec: { a: z.string() } }, "spec is not a Zod 4 schema"],
  [{ status: z.record(z.string(), z.int()) }, "status must be a z.object()"],
  [{ status: z.object({ at: z.date() }) }, "status.at is a Date"],
  [{ status: z.object({ a: z.int() }).meta(rule("self.a > 0")) }, "without your fields"],
  ...["conditions", "observedGeneration", "inventory", "lastHandledReconcileAt"].map((name) => [
    { status: z.object({ [name]: z.string() }) },
    `status.${name} is written by trueup`,
  ]),
])("a bad definition is refused: %# $1", ([options, message]) => {
  expect(() => define(options)).toThrow(message);
});

test("plurals follow fixed rules", () => {
  const plurals = ["TableGroup", "Policy", "Gateway", "Ingress", "Box", "Patch"].map((kind) => define({ kind }).plural);
  expect(plurals).toEqual(["tablegroups", "policies", "gateways", "ingresses", "boxes", "patches"]);
  expect(define({ kind: "Person", plural: "people" }).crd.metadata.name).toBe("people.a.example.com");
});

test("a plan names its resource", () => {
  const Thing = define({});
  const body = { metadata: { name: "a" }, spec: {} };
  expect(Thing.plan(body)).toEqual({ type: "planned", kind: Thing, body });
  expect(Thing).toMatchObject({ namespaced: true, custom: true, hasStatus: true });
});

test("metadata survives wrappers and later checks, and rules add up", () => {
  const field = z.string().describe("Inner.").meta(rule("self != 'oldSelf'")).min(1).optional().meta(rule("true"));
  const { spec } = versionOf({ spec: z.object({ list: z.array(z.object({ field })) }) }).schema.openAPIV3Schema
    .properties;
  expect(spec.properties.list.items.properties.field).toEqual({
    type: "string",
    minLength: 1,
    description: "Inner.",
    "x-kubernetes-validations": [{ rule: "self != 'oldSelf'" }, { rule: "true" }],
  });
});

describe("columns", () => {
  const spec = z.object({
    n: z.int(),
    at: z.iso.datetime(),
    list: z.array(z.object({ on: z.boolean() })),
    any: z.unknown(),
  });
  const typeOf = (column) => versionOf({ spec, columns: [{ name: "X", ...column }] }).additionalPrinterColumns[0].type;

  test.for([
    [".spec.n", "integer"],
    [".spec.at", "date"],
    [".spec.list", "string"],
    [".spec.list[0].on", "boolean"],
    [".spec.any.deep[*].er", "string"],
    [".metadata.generation", "integer"],
    ['.status.conditions[?(@.type=="Synced")].status', "string"],
  ])("%s is a column of type %s", ([jsonPath, type]) => {
    expect(typeOf({ jsonPath })).toBe(type);
  });

  test.for([
    [{ jsonPath: ".spec.m" }, ".m names no field. The fields there: n, at, list, any."],
    [{ jsonPath: ".spec.constructor" }, "names no field"],
    [{ jsonPath: ".spec.list.on" }, "[0]"],
    [{ jsonPath: ".spec.n[0]" }, "names no field"],
    [{ jsonPath: ".spec.list[?(@.off==true)].on" }, ".off names no field"],
    [{ jsonPath: "spec.n" }, "malformed"],
    [{ jsonPath: ".spec.list[" }, "malformed"],
    [{ jsonPath: ".spec.n", type: "boolean" }, "Use integer or number or string"],
    [{ jsonPath: ".spec.n", name: "ready" }, "twice"],
  ])("%j is refused", ([column, message]) => {
    expect(() => typeOf(column)).toThrow(message);
  });
});

describe("parseSpec", () => {
  const even = z.int().refine((n) => n % 2 === 0, "must be even");
  const Thing = define({ spec: z.object({ size: even.default(2), list: z.array(z.object({ n: even })).optional() }) });

  test("fills in defaults, also for an absent spec", () => {
    expect(Thing.parseSpec(undefined)).toEqual({ ok: true, spec: { size: 2 } });
  });

  test("runs refinements and names every field at fault", () => {
    const message = "spec.size: must be even; spec.list[1].n: must be even";
    expect(Thing.parseSpec({ size: 1, list: [{ n: 2 }, { n: 3 }] })).toEqual({ ok: false, message });
  });

  test("counts the problems after the tenth", () => {
    const list = Array.from({ length: 25 }, () => ({ n: 1 }));
    expect(Thing.parseSpec({ list }).message).toMatch(/list\[9\]\.n: must be even; and 15 more$/);
  });
});
