import { defineResource } from "trueup";
import { z } from "zod";

const apiVersion = "soak.test.trueup.dev/v1";

export const Plant = defineResource({
  apiVersion,
  kind: "Plant",
  spec: z.object({
    text: z.string().default("a"),
    source: z.string().optional(),
    items: z.array(z.string()).default([]),
    spares: z.array(z.string()).default([]),
    cells: z.array(z.string()).default([]),
    copies: z.array(z.string()).default([]),
    volume: z.string().optional(),
    port: z.int().default(1),
    zone: z.string().optional(),
    note: z.enum(["write", "keep", "wait", "none"]).default("write"),
    invalid: z.boolean().default(false),
  }),
  status: z.object({ readyCells: z.int(), recordId: z.int() }),
});

export const Cell = defineResource({ apiVersion, kind: "Cell", spec: z.object({ text: z.string() }) });
