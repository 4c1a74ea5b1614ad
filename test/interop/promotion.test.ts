import { expect, test } from "vitest";
import { kubeconfig, start } from "../support/cluster.js";

test("a finished request leaves next to nothing for a full collection to free", async () => {
  const flags = ["--expose-gc", "--max-semi-space-size=4"];
  const probe = await start(process.execPath, [...flags, "test/interop/promotion-probe.mjs", kubeconfig]);
  expect(probe.stderr).toBe("");
  expect(Number.parseFloat(probe.stdout)).toBeLessThan(300);
});
