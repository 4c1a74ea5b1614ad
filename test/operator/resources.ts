import { defineResource } from "trueup";
import { z } from "zod";

export const apiVersion = "operator.test.trueup.dev/v1";

export const Note = defineResource({ apiVersion, kind: "Note", spec: z.object({ text: z.string() }) });
