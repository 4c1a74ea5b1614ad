import { expect, test } from "vitest";
import { describeCause, drawTrees } from "./draw.js";
import { buildForest } from "./tree.js";

const ready = { conditions: [{ type: "Ready", status: "True", reason: "Fine" }] };
const waiting = { conditions: [{ type: "Ready", status: "False", reason: "Waiting" }] };
const stalled = (reason) => ({ conditions: [{ type: "Stalled", status: "True", reason }] });
const type = { apiVersion: "example.com/v1", kind: "Box" };

function box(name, owner, status, metadata = {}) {
  const ownerReferences = owner ? [{ ...type, name: owner, uid: owner }] : [];
  return { ...type, metadata: { name, uid: name, namespace: "n", ownerReferences, ...metadata }, status };
}
const shape = (trees) =>
  trees.map(({ name, children }) => (children.length > 0 ? `${name}(${shape(children)})` : name)).join();
const causeOf = (...objects) => describeCause(buildForest(objects, {})[0]);

test("the drawing shows stale generations, drains and finalizers, and ends with the deepest cause", () => {
  const objects = [
    box("deep", "old", { observedGeneration: 1, ...ready }, { deletionTimestamp: "T", finalizers: ["x.dev/hold"] }),
    box("top", undefined, waiting),
    box("old", "top", ready, { annotations: { "trueup.dev/pending-deletion": "T" } }),
    box("slow", "top", { observedGeneration: 1, ...ready }, { generation: 2 }),
  ];
  expect(drawTrees(buildForest(objects, {})).split("\n")).toEqual([
    "Box n/top  InProgress  Waiting",
    "├─ Box old  Current  Fine",
    "│  │  draining since T",
    "│  └─ Box deep  Terminating  being deleted",
    "│        held by finalizer x.dev/hold",
    "└─ Box slow  InProgress  generation 2 has not been observed yet",
    "      stale: the status is of generation 1, the spec of generation 2",
    "",
    "Box n/top waits for Box old, which waits for Box deep:",
    "  being deleted; held by finalizer x.dev/hold",
  ]);
});

test("a failure is the cause before a longer wait, unless the parent's trouble is its own", () => {
  const below = [box("a", "top", waiting), box("a1", "a", waiting), box("b", "top", stalled("Cracked"))];
  expect(causeOf(box("top", undefined, stalled("ChildFailed")), ...below)).toBe(
    "Box n/top waits for Box b:\n  Cracked",
  );
  expect(causeOf(box("top", undefined, stalled("InvalidSpec")), ...below)).toBe("Box n/top is Failed:\n  InvalidSpec");
});

test("owners are matched by UID, by name only if they have none, and never across namespaces", () => {
  const child = box("child", "top", ready);
  expect(shape(buildForest([box("top", undefined, ready, { uid: "newer" }), child], {}))).toBe("top,child");
  expect(shape(buildForest([box("top", undefined, ready, { uid: undefined }), child], {}))).toBe("top(child)");
  expect(shape(buildForest([box("top", undefined, ready, { namespace: "other" }), child], {}))).toBe("top,child");
});

test("objects that own each other are drawn once", () => {
  expect(shape(buildForest([box("a", "b", ready), box("b", "a", ready), box("c", "c", ready)], {}))).toBe("a(b),c");
});

test("the inventory gives detached children and externals, but no claim to another parent's or to a namesake", () => {
  const entry = (name, more) => ({ slot: "s", parentUid: "top", ...type, namespace: "n", name, uid: name, ...more });
  const inventory = [
    entry("ours"),
    entry("restored", { parentUid: "former" }),
    entry("taken", { uid: "lost" }),
    { slot: "znode", parentUid: "top", identity: { path: "/a" }, state: {} },
    null,
  ];
  const others = ["ours", "restored", "taken"].map((name) => box(name, undefined, ready));
  const trees = buildForest([box("top", undefined, { ...ready, inventory }), ...others], {});
  expect(shape(trees)).toBe("top(ours,taken,znode),restored,taken");
  expect(trees[0].children).toMatchObject([
    { health: "Current", detached: true },
    { health: "InProgress" },
    { kind: "External", notes: ['identity {"path":"/a"}'] },
  ]);
});

test("a definition in the input tells that a custom resource should have a status", () => {
  const spec = {
    group: "example.com",
    names: { kind: "Box" },
    versions: [{ name: "v1", subresources: { status: {} } }],
  };
  const definition = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "boxes" },
    spec,
  };
  expect(buildForest([box("a")], {})[0].health).toBe("Current");
  expect(buildForest([box("a"), definition], {})[0].health).toBe("InProgress");
});
