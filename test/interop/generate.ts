import fc from "fast-check";

const pick = fc.constantFrom;
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
/** Each rule is reached only if all before it pass, so most fields have the value that passes. */
const mostly = (usual, other) =>
  fc.oneof({ weight: 7, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: other });
const small = optional(pick(0, 1, 2, 3));
const longAgo = "2020-01-01T00:00:00Z";
const farAhead = "2200-01-01T00:00:00Z";

function conditions(types, reasons = ["One", "Other"], statuses = ["True", "True", "False", "Unknown"]) {
  const condition = fc.record({
    type: pick(...types),
    status: pick(...statuses),
    reason: pick(...reasons),
    message: pick("", "text"),
    observedGeneration: fc.oneof(fc.constant(2), small),
    lastTransitionTime: fc.constant(longAgo),
  });
  return fc.uniqueArray(condition, { selector: ({ type }) => type, maxLength: types.length });
}

function kind(apiVersion, name, spec, status) {
  return fc.record({
    apiVersion: fc.constant(apiVersion),
    kind: fc.constant(name),
    metadata: fc.record({
      name: fc.constant("sample"),
      generation: mostly(2, small),
      creationTimestamp: pick(longAgo, farAhead),
      deletionTimestamp: mostly(undefined, optional(fc.constant(longAgo))),
    }),
    spec: fc.record(spec),
    status: fc.oneof(
      { weight: 20, arbitrary: fc.record({ observedGeneration: mostly(2, optional(pick(-1, 1, 3))), ...status }) },
      { weight: 1, arbitrary: fc.constant(undefined) },
    ),
  });
}

const counters = (...names) => Object.fromEntries(names.map((name) => [name, mostly(2, small)]));
const ownTypes = ["Ready", "Reconciling", "Stalled", "Broken", "Missing"];
const custom = kind(
  "example.com/v1",
  "Widget",
  {},
  { conditions: conditions(ownTypes, undefined, ["True", "True", "True", "False", "False", "Unknown", "odd"]) },
);
const waiting = fc.record({
  name: fc.constant("main"),
  state: pick({ running: {} }, { waiting: { reason: "CrashLoopBackOff" } }, { waiting: { reason: "ErrImagePull" } }),
});

const builtIn = [
  kind(
    "apps/v1",
    "Deployment",
    { ...counters("replicas"), progressDeadlineSeconds: pick(undefined, 600, 2147483647) },
    {
      ...counters("replicas", "updatedReplicas", "availableReplicas", "readyReplicas"),
      conditions: conditions(
        ["Progressing", "Available"],
        ["NewReplicaSetAvailable", "NewReplicaSetAvailable", "ProgressDeadlineExceeded", "Other"],
      ),
    },
  ),
  kind(
    "apps/v1",
    "StatefulSet",
    {
      ...counters("replicas"),
      updateStrategy: fc.record({
        type: pick("RollingUpdate", "RollingUpdate", "OnDelete"),
        rollingUpdate: optional(fc.record({ partition: small })),
      }),
    },
    {
      ...counters("replicas", "updatedReplicas", "currentReplicas", "readyReplicas"),
      currentRevision: pick("a", "a", "b", undefined),
      updateRevision: mostly("a", fc.constant(undefined)),
    },
  ),
  kind(
    "apps/v1",
    "DaemonSet",
    {},
    counters(
      "desiredNumberScheduled",
      "currentNumberScheduled",
      "updatedNumberScheduled",
      "numberAvailable",
      "numberReady",
    ),
  ),
  kind("apps/v1", "ReplicaSet", counters("replicas"), {
    ...counters("replicas", "fullyLabeledReplicas", "availableReplicas", "readyReplicas"),
    conditions: conditions(["ReplicaFailure"]),
  }),
  kind(
    "v1",
    "Pod",
    {},
    {
      phase: pick("Running", "Running", "Pending", "Pending", "Succeeded", "Failed", undefined),
      conditions: conditions(["Ready", "PodScheduled"], ["Unschedulable", "Other"], ["True", "False"]),
      containerStatuses: optional(fc.array(waiting, { maxLength: 2 })),
    },
  ),
  // Without spec.suspend: the judge's version of kstatus is older than the rule for suspended Jobs.
  kind(
    "batch/v1",
    "Job",
    {},
    { startTime: optional(fc.constant(longAgo)), conditions: conditions(["Complete", "Failed", "Suspended"]) },
  ),
  kind("v1", "PersistentVolumeClaim", {}, { phase: pick("Bound", "Pending", "Lost", undefined) }),
  kind(
    "v1",
    "Service",
    { type: pick("ClusterIP", "LoadBalancer", undefined), clusterIP: pick("10.0.0.1", "", undefined) },
    {},
  ),
  kind(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    {},
    { conditions: conditions(["NamesAccepted", "Established"], ["Installing", "Other"]) },
  ),
  fc.oneof(
    ...[
      ["v1", "ConfigMap"],
      ["v1", "Secret"],
      ["batch/v1", "CronJob"],
      ["policy/v1", "PodDisruptionBudget"],
      ["example.com/v1", "Deployment"],
    ].map(([apiVersion, name]) => kind(apiVersion, name, {}, { conditions: conditions(["Ready", "Stalled"]) })),
  ),
];

/** `{ object, negative }`: half are custom resources, the others of every kind that kstatus has a rule for. */
export function generateCases(count, seed) {
  const object = fc.oneof({ weight: builtIn.length, arbitrary: custom }, ...builtIn);
  const negative = fc.shuffledSubarray(ownTypes.slice(1));
  const cases = fc.sample(fc.record({ object, negative }), { seed, numRuns: count, unbiased: true });
  // Flux's WARN0002 panics on a negative condition without a Ready.
  const hasReady = ({ status }) => status?.conditions?.some(({ type }) => type === "Ready");
  return JSON.parse(JSON.stringify(cases.map((each) => (hasReady(each.object) ? each : { ...each, negative: [] }))));
}
