import { crashSweep, startControlPlane } from "trueup/testing";
import { expect, test } from "vitest";
import operator from "../../examples/claim/operator.js";
import { claimLife, expectSwept, sweepTimeout } from "./lives.js";

// A Database is cluster-scoped, so any other claim operator on the same control plane would reconcile it too.
test("claim survives a crash after any write", sweepTimeout, async ({ onTestFinished }) => {
  const plane = await startControlPlane({ resources: operator.resources });
  onTestFinished(() => plane.stop());
  const options = { kubeconfig: plane.kubeconfig, operator, concurrency: 1, timeoutSeconds: 90 };
  expectSwept(await crashSweep({ ...options, steps: claimLife }), [
    /^apply databases/,
    /^apply deployments/,
    /^delete databases/,
  ]);
  await expect(crashSweep({ ...options, steps: claimLife.slice(0, 1) })).rejects.toThrow(
    /Database \S+ is left, and the next run would act on it/,
  );
});
