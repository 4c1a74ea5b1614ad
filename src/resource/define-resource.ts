import type { z } from "zod";
import { crdNames, type NameOptions } from "./crd-names.js";
import { crdVersion, type VersionOptions } from "./crd-version.js";
import type { ParsedSpec, Resource } from "./resource.js";
import { fieldPath, SchemaError } from "./schema-error.js";

// Keeps the types of `.meta()` in the declarations that users load.
export type {} from "./schema-meta.js";

export interface ResourceOptions<Name extends string, Spec extends z.ZodType, Status extends z.ZodObject>
  extends NameOptions<Name>, VersionOptions<Spec, Status> {
  /** Default: `Namespaced`. */
  scope?: "Namespaced" | "Cluster";
}

/** Zod types an empty object as `Record<string, never>`, which would forbid the lifecycle's fields. */
type StatusOf<Status extends z.ZodObject> = keyof Status["shape"] extends never ? {} : z.output<Status>;

/**
 * Defines a kind: its types, its CustomResourceDefinition and the parser of its spec. It makes no request.
 * Throws, naming the field, if a CRD cannot express the definition.
 */
export function defineResource<
  Name extends string,
  Spec extends z.ZodType,
  Status extends z.ZodObject = z.ZodObject<{}>,
>(options: ResourceOptions<Name, Spec, Status>): Resource<Name, z.output<Spec>, z.input<Spec>, StatusOf<Status>> {
  const { apiVersion, kind, spec } = options;
  const crd = crdOf(options);
  const resource: Resource<Name, z.output<Spec>, z.input<Spec>, StatusOf<Status>> = {
    apiVersion,
    kind,
    plural: crd.spec.names.plural,
    namespaced: crd.spec.scope === "Namespaced",
    hasStatus: true,
    custom: true,
    crd,
    plan: (body) => ({ type: "planned", kind: resource, body }),
    parseSpec: (value) => parseSpec(spec, value),
  };
  return resource;
}

type Crd = Resource["crd"] & { spec: { group: string; names: { plural: string }; scope: string; versions: object[] } };

function crdOf(options: ResourceOptions<string, z.ZodType, z.ZodObject>): Crd {
  try {
    const { scope = "Namespaced" } = options;
    if (!["Namespaced", "Cluster"].includes(scope))
      throw new SchemaError("scope", 'must be "Namespaced" or "Cluster".');
    const { group, version, names } = crdNames(options);
    return {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${names.plural}.${group}` },
      spec: { group, names, scope, versions: [{ name: version, served: true, storage: true, ...crdVersion(options) }] },
    };
  } catch (error) {
    throw error instanceof SchemaError ? new Error(`Cannot define ${options.kind}: ${error.message}`) : error;
  }
}

const maxProblems = 10;

function parseSpec<Spec extends z.ZodType>(schema: Spec, value: unknown): ParsedSpec<z.output<Spec>> {
  const result = schema.safeParse(value === undefined && schema._zod.optin === undefined ? {} : value);
  if (result.success) return { ok: true, spec: result.data };
  const { issues } = result.error;
  const problems = issues.slice(0, maxProblems).map(({ path, message }) => `${fieldPath("spec", ...path)}: ${message}`);
  if (issues.length > maxProblems) problems.push(`and ${issues.length - maxProblems} more`);
  return { ok: false, message: problems.join("; ") };
}
