import { defineKind } from "../../../src/kinds/kind.js";

const group = "foreign.trueup.dev";

function foreignKind(kind, namespaced, shortNames) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: namespaced ? "Namespaced" : "Cluster",
      names: { kind, plural, shortNames },
      versions: [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
  return { ...defineKind({ apiVersion: `${group}/v1`, kind, plural, namespaced, hasStatus: true, custom: true }), crd };
}

// Kinds of somebody else's operator: no schema and no default status, so a test can write any status at all.
export const Consignment = foreignKind("Consignment", true, ["csg"]);
export const Depot = foreignKind("Depot", false, []);
