import fc from "fast-check";
import { defineResource, operator } from "trueup";
import { z } from "zod";

const pieces = [
  "{",
  "{{",
  "}}",
  "{{ .Values.a }}",
  "<no value>",
  "\\",
  '"',
  "'",
  "\n",
  "\n---\n",
  "\r",
  "\t",
  " ",
  "#",
  ": ",
];
const controls = ["\u001b", "\u007f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "é", "😀"];
const lookalikes = ["on", "N", "~", "=", "<<", "1_000", "0b1", "0o7", "0X1F", "1:30", ".5", "1e3", "2001-1-1", "$(A)"];
const text = fc.array(fc.constantFrom(...pieces, ...controls, ...lookalikes), { minLength: 1, maxLength: 6 });

/** Text that some reader of YAML could take for something else. */
export const awkward = [
  ...new Set([
    ...pieces,
    ...controls,
    ...lookalikes,
    ...fc.sample(text, { seed: 6, numRuns: 300 }).map((each) => each.join("")),
  ]),
];

export const Awkward = defineResource({
  apiVersion: "manifests.test.trueup.dev/v1",
  kind: "Awkward",
  spec: z.object({
    text: z.enum(awkward).describe("Such as {{ .Name }},\nor {{{ this }}}."),
    keys: z.object(Object.fromEntries(["on", "y", "1_000", "{{a}}", "="].map((key) => [key, z.string()]))),
  }),
});

export default operator({ name: "awkward", controllers: [], resources: [Awkward] });
