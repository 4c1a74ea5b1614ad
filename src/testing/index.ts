export { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "./control-plane.js";
export { failPods, holdPods, holdTermination, holdVolumes, makePodsUnready } from "./steering.js";
