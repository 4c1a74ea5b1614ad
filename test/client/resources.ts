import { z } from "zod";
import { defineResource } from "../../src/resource/define-resource.js";

export const Parcel = defineResource({
  apiVersion: "client.test.trueup.dev/v1",
  kind: "Parcel",
  spec: z.object({ label: z.string().optional() }),
  status: z.object({ weight: z.int() }),
});
