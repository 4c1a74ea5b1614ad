export { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "./control-plane.js";
export { failPods, holdPods, holdTermination, holdVolumes, makePodsUnready } from "./steering.js";
export { startScenario } from "./scenario.js";
export type { Scenario, ScenarioOptions } from "./scenario-api.js";
export { type Fault, type FaultProxy, startFaultProxy } from "./fault-proxy.js";
export type { AuditOptions, Finding } from "./audit-api.js";
export { crashSweep, type SweepOptions } from "./crash-sweep.js";
export { stagesOf } from "./stages.js";
export { checkRoundTrips } from "./round-trips.js";
