import { conditionsOf, describeCondition, generationOf, observedGeneration } from "./conditions.js";
import { integerAt, textAt, valueAt } from "./fields.js";
import { current, failed, type Health, inProgress } from "./verdict.js";

const noDeadline = 2_147_483_647;

const desiredReplicas = (object: unknown) => integerAt(object, "spec", "replicas") ?? 1;
const count = (object: unknown, counter: string) => integerAt(object, "status", counter) ?? 0;
const allReady = (wanted: number) => current(`${wanted} of ${wanted} pods ready`);

// Every rule asks about ready pods first. The verdict is the same in any order, but that message changes least often,
// and each change costs the parent a status write.
function tooFew(object: unknown, counter: string, wanted: number, state: string): Health | undefined {
  const actual = count(object, counter);
  return actual < wanted ? inProgress(`${actual} of ${wanted} pods ${state}`) : undefined;
}

function tooMany(object: unknown, wanted: number): Health | undefined {
  const actual = count(object, "replicas");
  return actual > wanted ? inProgress(`${actual - wanted} of ${actual} pods still to be removed`) : undefined;
}

export function deploymentHealth(object: unknown): Health {
  const conditions = conditionsOf(object);
  const progress = conditions.filter(({ type }) => type === "Progressing");
  const overdue = progress.find(({ reason }) => reason === "ProgressDeadlineExceeded");
  if (overdue) return failed(describeCondition(overdue));

  const wanted = desiredReplicas(object);
  const shortfall =
    tooFew(object, "readyReplicas", wanted, "ready") ??
    tooFew(object, "replicas", wanted, "created") ??
    tooFew(object, "updatedReplicas", wanted, "updated") ??
    tooMany(object, wanted) ??
    tooFew(object, "availableReplicas", count(object, "updatedReplicas"), "available");
  if (shortfall) return shortfall;

  // Without a deadline the Deployment controller writes no Progressing condition.
  const reportsProgress = (integerAt(object, "spec", "progressDeadlineSeconds") ?? noDeadline) !== noDeadline;
  const rolledOut = progress.some(({ status, reason }) => status === "True" && reason === "NewReplicaSetAvailable");
  if (reportsProgress && !rolledOut) return inProgress("the rollout is not complete");
  const available = conditions.some(({ type, status }) => type === "Available" && status === "True");
  return available ? allReady(wanted) : inProgress("not available yet");
}

export function statefulSetHealth(object: unknown, strict: boolean): Health {
  const wanted = desiredReplicas(object);
  const unready = tooFew(object, "readyReplicas", wanted, "ready");
  if (textAt(object, "spec", "updateStrategy", "type") === "OnDelete") {
    return strict && unready ? unready : current("pods are updated when they are deleted");
  }

  const shortfall = unready ?? tooFew(object, "replicas", wanted, "created") ?? tooMany(object, wanted);
  if (shortfall) return shortfall;

  const partition = integerAt(object, "spec", "updateStrategy", "rollingUpdate", "partition");
  if (partition !== undefined)
    return tooFew(object, "updatedReplicas", wanted - partition, "updated") ?? allReady(wanted);

  const rolledOut = textAt(object, "status", "currentRevision") === textAt(object, "status", "updateRevision");
  return (
    tooFew(object, "currentReplicas", wanted, "at the current revision") ??
    (rolledOut ? allReady(wanted) : inProgress("the rollout is not complete"))
  );
}

export function daemonSetHealth(object: unknown): Health {
  const wanted = integerAt(object, "status", "desiredNumberScheduled");
  if (wanted === undefined || generationOf(object) === undefined || observedGeneration(object) === undefined) {
    return inProgress("no status yet");
  }
  return (
    tooFew(object, "numberReady", wanted, "ready") ??
    tooFew(object, "currentNumberScheduled", wanted, "scheduled") ??
    tooFew(object, "updatedNumberScheduled", wanted, "updated") ??
    tooFew(object, "numberAvailable", wanted, "available") ??
    allReady(wanted)
  );
}

export function replicaSetHealth(object: unknown): Health {
  const failure = conditionsOf(object).find(({ type, status }) => type === "ReplicaFailure" && status === "True");
  if (failure) return inProgress(describeCondition(failure));
  const wanted = desiredReplicas(object);
  return (
    tooFew(object, "readyReplicas", wanted, "ready") ??
    tooFew(object, "fullyLabeledReplicas", wanted, "created") ??
    tooFew(object, "availableReplicas", wanted, "available") ??
    tooMany(object, wanted) ??
    allReady(wanted)
  );
}

export function jobHealth(object: unknown, strict: boolean): Health {
  for (const condition of conditionsOf(object)) {
    if (condition.status !== "True") continue;
    if (condition.type === "Complete") return current("completed");
    if (condition.type === "Failed") return failed(describeCondition(condition));
    if (condition.type === "Suspended" && valueAt(object, "spec", "suspend") === true) return current("suspended");
  }
  if (textAt(object, "status", "startTime") === undefined) return inProgress("not started yet");
  return strict ? inProgress("still running") : current("running");
}
