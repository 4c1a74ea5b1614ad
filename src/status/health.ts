import { groupKind } from "../kinds/kind.js";
import type { Condition } from "../kinds/object.js";
import { conditionsOf, describeCondition, findCondition, generationOf, observedGeneration } from "./conditions.js";
import { isRecord, listAt, textAt, valueAt } from "./fields.js";
import { podHealth } from "./pod-health.js";
import { current, failed, type Health, inProgress } from "./verdict.js";
import {
  daemonSetHealth,
  deploymentHealth,
  jobHealth,
  replicaSetHealth,
  statefulSetHealth,
} from "./workload-health.js";

export type { Health };

type KindRule = (object: unknown, strict: boolean, now: Date | undefined) => Health;

const exists = () => current("exists");

const kindRules = new Map<string, KindRule>([
  ["Deployment.apps", deploymentHealth],
  ["Deployment.extensions", deploymentHealth],
  ["StatefulSet.apps", statefulSetHealth],
  ["DaemonSet.apps", daemonSetHealth],
  ["DaemonSet.extensions", daemonSetHealth],
  ["ReplicaSet.apps", replicaSetHealth],
  ["ReplicaSet.extensions", replicaSetHealth],
  ["Job.batch", jobHealth],
  ["Pod", podHealth],
  ["PersistentVolumeClaim", claimHealth],
  ["Service", serviceHealth],
  ["CustomResourceDefinition.apiextensions.k8s.io", definitionHealth],
  ["ConfigMap", exists],
  ["Secret", exists],
  ["CronJob.batch", exists],
  ["PodDisruptionBudget.policy", exists],
]);

/** Health as kstatus computes it for Flux, Helm and kpt. `now` matters only to a pod that cannot be scheduled. */
export function kstatusHealth(object: unknown, now?: Date): Health {
  return terminating(object) ?? rootBehind(object) ?? reportedHealth(object, false, now);
}

/**
 * kstatus without its benefit of the doubt: Current takes a report, for this generation, that the object works.
 * Only `kind` can tell a custom resource that has no status yet from one that never has any.
 */
export function strictHealth(object: unknown, kind?: { custom: boolean; hasStatus: boolean }, now?: Date): Health {
  const gate = generationGate(object);
  if (gate) return gate;
  if (kind?.custom && kind.hasStatus) {
    const status = valueAt(object, "status");
    if (!isRecord(status) || Object.keys(status).length === 0) return inProgress("no status yet");
  }
  return reportedHealth(object, true, now);
}

/** The verdict on an object whose status cannot be taken at its word; `undefined` if it can. */
export function generationGate(object: unknown): Health | undefined {
  return terminating(object) ?? rootBehind(object) ?? readyBehind(object);
}

function terminating(object: unknown): Health | undefined {
  if (textAt(object, "metadata", "deletionTimestamp") === undefined) return undefined;
  return { health: "Terminating", message: "being deleted" };
}

function rootBehind(object: unknown): Health | undefined {
  const generation = generationOf(object);
  const root = observedGeneration(object);
  if (generation === undefined || root === undefined || root === generation) return undefined;
  // An operator that moves the root only when it settles still says, in a stamped Ready, what it is doing.
  const ready = findCondition(object, "Ready");
  if (ready?.observedGeneration === generation && ready.status !== "True") return inProgress(describeCondition(ready));
  return notObserved(generation);
}

function readyBehind(object: unknown): Health | undefined {
  const generation = generationOf(object);
  const stamp = findCondition(object, "Ready")?.observedGeneration;
  return generation !== undefined && stamp !== undefined && stamp < generation ? notObserved(generation) : undefined;
}

function notObserved(generation: number): Health {
  return inProgress(`generation ${generation} has not been observed yet`);
}

function reportedHealth(object: unknown, strict: boolean, now: Date | undefined): Health {
  const conditions = conditionsOf(object);
  const busy = conditions.find(
    ({ type, status }) => status === "True" && (type === "Reconciling" || type === "Stalled"),
  );
  if (busy) return (busy.type === "Stalled" ? failed : inProgress)(describeCondition(busy));
  const type = { apiVersion: textAt(object, "apiVersion") ?? "", kind: textAt(object, "kind") ?? "" };
  return kindRules.get(groupKind(type))?.(object, strict, now) ?? readyHealth(conditions, strict);
}

function readyHealth(conditions: readonly Condition[], strict: boolean): Health {
  // kstatus passes over a Ready whose status it does not know, such as a lower-case "false".
  const ready = conditions.find(
    ({ type, status }) => type === "Ready" && (strict || ["True", "False", "Unknown"].includes(status)),
  );
  if (!ready) return exists();
  return (ready.status === "True" ? current : inProgress)(describeCondition(ready));
}

function claimHealth(claim: unknown): Health {
  return textAt(claim, "status", "phase") === "Bound" ? current("bound") : inProgress("not bound to a volume");
}

function serviceHealth(service: unknown, strict: boolean): Health {
  if (textAt(service, "spec", "type") !== "LoadBalancer") return exists();
  if (textAt(service, "spec", "clusterIP") === undefined) return inProgress("no cluster IP yet");
  const unreachable = listAt(service, "status", "loadBalancer", "ingress").length === 0;
  return strict && unreachable ? inProgress("the load balancer has no address yet") : exists();
}

function definitionHealth(definition: unknown): Health {
  for (const condition of conditionsOf(definition)) {
    const { type, status, reason } = condition;
    if (type === "Established" && status === "True") return current("established");
    const refusal = type === "NamesAccepted" || (type === "Established" && reason !== "Installing");
    if (refusal && status === "False") return failed(describeCondition(condition));
  }
  return inProgress("not established yet");
}
