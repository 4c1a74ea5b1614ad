import { unlessOvertaken } from "./random-run.js";

const hold = "soak.test.trueup.dev/hold";

/** The scenario's objects of some kinds, each with its `type`. */
export async function everything(s, kinds) {
  const places = kinds.flatMap((type) => [s.namespace, ...s.otherNamespaces].map((namespace) => ({ type, namespace })));
  const lists = places.map(async ({ type, namespace }) =>
    (await s.list(type, namespace)).map((each) => ({ ...each, type })),
  );
  return (await Promise.all(lists)).flat();
}

export function isReady({ metadata, status }) {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return ready?.status === "True" && ready.observedGeneration === metadata.generation;
}

/** Makes a step of `edit(kind, object, dice)`, on one of the operator's children in one of the `[kind, namespace]` places. */
export function onAChild(s, places, edit) {
  return async (dice) => {
    const [kind, namespace = s.namespace] = dice.pick(places);
    const { items } = await s.client.list(kind, { namespace, labelSelector: "trueup.dev/slot", metadataOnly: true });
    const child = dice.pick(items);
    if (child) await edit(kind, child, dice);
    return child && `${kind.kind} ${child.metadata.name}`;
  };
}

/** What people do to children of any kind. */
export function handEdits(s, places) {
  const patching = (patch) =>
    onAChild(s, places, (kind, { metadata }, dice) => s.patch(kind, metadata, patch(metadata, dice)));
  const marks = ["trueup.dev/operator", "trueup.dev/parent-uid", "trueup.dev/slot"];
  return [
    [6, "delete", onAChild(s, places, (kind, { metadata }) => s.delete(kind, metadata))],
    [3, "remove a label of", patching((_, dice) => ({ metadata: { labels: { [dice.pick(marks)]: null } } }))],
    [2, "add a label to", patching((_, dice) => ({ metadata: { labels: { team: dice.pick(["x", "y"]) } } }))],
    [
      1,
      "put a finalizer on",
      patching(({ resourceVersion, finalizers = [] }) => ({
        metadata: { resourceVersion, finalizers: [...new Set([...finalizers, hold])] },
      })),
    ],
  ];
}

/** Takes back the finalizers of `handEdits`, and these annotations. */
export async function lift(s, objects, annotations = []) {
  for (const { type, metadata } of objects) {
    const set = annotations.filter((name) => metadata.annotations?.[name]);
    const patch = { metadata: { annotations: Object.fromEntries(set.map((name) => [name, null])) } };
    if (set.length > 0) await s.patch(type, metadata, patch).catch(unlessOvertaken);
    for (let now = { metadata }; now?.metadata.finalizers?.includes(hold); now = await s.find(type, metadata)) {
      const { resourceVersion, finalizers } = now.metadata;
      const others = finalizers.filter((each) => each !== hold);
      await s.patch(type, metadata, { metadata: { resourceVersion, finalizers: others } }).catch(unlessOvertaken);
    }
  }
}
