import { startScenario } from "../../src/testing/scenario.js";
import { kubeconfig } from "./cluster.js";

/** A scenario on the shared control plane that ends with the test. `context` is the test function's argument. */
export async function scenario(context, operator?, options = {}) {
  const started = await startScenario({ kubeconfig, operator, timeoutSeconds: 60, ...options });
  context.onTestFinished(() => started.close());
  return started;
}
