import { Role, RoleBinding } from "../../../src/kinds/index.js";
import { client, serviceAccountKubeconfig } from "../../support/cluster.js";
import { Consignment } from "./resources.js";

/** A status at one generation, from `{ Ready: "True", ... }`. */
export function statusAt(observedGeneration, states, message = "") {
  const conditions = Object.entries(states).map(([type, status]) => ({
    type,
    status,
    reason: "Testing",
    message,
    observedGeneration,
  }));
  return { observedGeneration, conditions };
}

export function setStatus({ metadata }, status, kind = Consignment) {
  return client.patch(kind, metadata, { status }, { subresource: "status" });
}

export async function createConsignment(metadata, status) {
  const consignment = await client.create(Consignment, { metadata, spec: { size: 1 } });
  return status ? setStatus(consignment, status) : consignment;
}

export function bumpGeneration({ metadata }) {
  return client.patch(Consignment, metadata, { spec: { size: 2 } });
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return { ownerReferences: [{ apiVersion, kind, name, uid }] };
}

/** The kubeconfig of someone who has these verbs on the namespace's consignments, and nothing else. */
export async function consignmentReader(namespace, verbs) {
  const metadata = { namespace, name: "reader" };
  await client.create(Role, {
    metadata,
    rules: [{ apiGroups: ["foreign.trueup.dev"], resources: ["consignments"], verbs }],
  });
  await client.create(RoleBinding, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "reader" },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  return serviceAccountKubeconfig(metadata);
}
