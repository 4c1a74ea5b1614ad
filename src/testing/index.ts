export { type ControlPlane, startControlPlane } from "./control-plane.js";
export { failPods, holdPods, holdTermination, holdVolumes, makePodsUnready } from "./steering.js";
export { startScenario } from "./scenario.js";
export type { Scenario } from "./scenario-api.js";
export { type FaultProxy, startFaultProxy } from "./fault-proxy.js";
export { crashSweep } from "./crash-sweep.js";
export { stagesOf } from "./stages.js";
export { checkRoundTrips } from "./round-trips.js";
