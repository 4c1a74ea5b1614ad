import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fromSource } from "../support/cluster.js";

const source = new URL("../../src/cli/v8-flags.ts", import.meta.url);

/** The tag is a hash of V8's flags, among other things. */
function changesFlags(call, ...given) {
  const program = `
    import { cachedDataVersionTag } from "node:v8";
    import * as flags from ${JSON.stringify(source)};
    const before = cachedDataVersionTag();
    flags.${call};
    console.log(cachedDataVersionTag() !== before);`;
  const args = [...given, ...fromSource, "--input-type=module", "--eval", program];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

test.for([
  ["limitHeapGrowth(25)", "--heap-growing-percent=80"],
  ["stopPretenuring()", "--allocation-site-pretenuring"],
  // Its other flag is not in the hash.
  ["simplifyYoungCollections()", "--minor-gc-task"],
])("%s sets a flag of V8, unless the user has given %s", ([call, flag]) => {
  expect([changesFlags(call), changesFlags(call, flag)]).toEqual([true, false]);
});

test("limitInlining() sets its flag before Node 24, unless the user has given it", () => {
  const given = "--max-inlined-bytecode-size-cumulative=500";
  const isOlder = Number.parseInt(process.versions.node) < 24;
  expect([changesFlags("limitInlining()"), changesFlags("limitInlining()", given)]).toEqual([isOlder, false]);
});
