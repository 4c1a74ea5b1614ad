import { createHash } from "node:crypto";

/**
 * Deployments that split an operator's work by namespace or by controller each elect their own leader.
 * The name lives in users' clusters: if it changed, two versions would both lead during an upgrade.
 */
export function leaseName(
  operatorName: string,
  namespaces: readonly string[] = [],
  controllers: readonly string[] = [],
): string {
  if (namespaces.length === 0 && controllers.length === 0) return operatorName;
  const share = JSON.stringify([namespaces, controllers].map((names) => [...new Set(names)].sort()));
  return `${operatorName}-${createHash("sha256").update(share).digest("hex").slice(0, 10)}`;
}
