import { crashSweep, faultSweep } from "trueup/testing";
import { describe, test, vi } from "vitest";
import bundle from "../../../examples/bundle/operator.js";
import reloader from "../../../examples/reloader/operator.js";
import tenant from "../../../examples/tenant/operator.js";
import { installRbac } from "../../operator/manifests/install.js";
import { kubeconfig } from "../../support/cluster.js";
import { expectFaulted, expectSwept } from "../../sweep/lives.js";
import { bundleLife, reloaderLife, tenantLife } from "./lives.js";

vi.setConfig({ testTimeout: 1_200_000 });

const byChance = [
  // An apply that meets the Deployment's new status is sent again.
  /apply deployments\/web #/,
  // So is the removal of our finalizer, if the garbage collector has just removed `orphan`.
  /step 2: patch tenants\/NAMESPACE #/,
  // An absent kind is listed on a timer.
  /list servicemonitors/,
];

function withoutChance(result) {
  return { ...result, missed: result.missed.filter((name) => !byChance.some((pattern) => pattern.test(name))) };
}

describe.for([
  ["reloader", reloader, reloaderLife, ["apply deployments", "apply ingresses", "delete ingresses"]],
  ["tenant", tenant, tenantLife, ["apply namespaces", "apply rolebindings"]],
  ["bundle", bundle, bundleLife, ["apply secrets", "delete secrets", "delete configmaps"]],
])("%s, under its own RBAC,", ([, operator, steps, writes]) => {
  const options = async () => ({
    kubeconfig,
    operator,
    steps,
    timeoutSeconds: 90,
    concurrency: operator === tenant ? 1 : 4,
    operatorKubeconfig: await installRbac(operator),
  });

  test("survives a crash after any write", async () => {
    expectSwept(
      withoutChance(await crashSweep(await options())),
      writes.map((write) => new RegExp(`^${write}`)),
    );
  });

  test("survives the failure of any request", async () => {
    expectFaulted(withoutChance(await faultSweep(await options())), writes);
  });
});
