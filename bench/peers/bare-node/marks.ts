import { hash } from "node:crypto";
import type { Child, Parent } from "./script.js";

/** The labels and annotations that trueup's stored format puts on every child. */
export function marksOf(
  { kind, metadata: { namespace, name, uid } }: Parent<unknown>,
  [{ plural }, , content]: Child,
): { labels: Record<string, string>; annotations: Record<string, string> } {
  return {
    labels: { "trueup.dev/slot": plural, "trueup.dev/operator": "bench", "trueup.dev/parent-uid": uid },
    annotations: {
      "trueup.dev/digest": `v1:${hash("sha256", JSON.stringify(content)).slice(0, 32)}`,
      "trueup.dev/parent": `${kind}.bench.trueup.dev/${namespace}/${name}`,
    },
  };
}
