import { controller, defineResource, many, operator } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { z } from "zod";

export const Bundle = defineResource({
  apiVersion: "bench.trueup.dev/v1",
  kind: "Bundle",
  spec: z.object({ children: z.int32().min(0), revision: z.int32() }),
  status: z.object({ readyChildren: z.int32() }),
});

const bundles = controller(Bundle, {
  children: { maps: many(ConfigMap) },
  build: ({ parent: { metadata, spec } }) => ({
    maps: Array.from({ length: spec.children }, (_, index) =>
      ConfigMap.plan({
        metadata: { name: `${metadata.name}-${index}` },
        data: { index: String(index), revision: String(index === 0 ? spec.revision : 0) },
      }),
    ),
  }),
  status: ({ applied }) => ({ readyChildren: applied.maps.filter((map) => map.ready).length }),
});

export default operator({ name: "bench", controllers: [bundles] });
