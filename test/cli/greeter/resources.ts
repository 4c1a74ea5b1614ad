import { defineResource } from "trueup";
import { z } from "zod";

const apiVersion = "cli.test.trueup.dev/v1";

export const Greeting = defineResource({ apiVersion, kind: "Greeting", spec: z.object({ text: z.string() }) });
export const Farewell = defineResource({ apiVersion, kind: "Farewell", spec: z.object({ text: z.string() }) });
