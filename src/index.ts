export { defineResource } from "./resource/define-resource.js";
export { childName } from "./resource/names.js";
export type { CustomObject, Resource } from "./resource/resource.js";
export { defineKind, type Kind, type ObjectOf, type Planned } from "./kinds/kind.js";
export type { BodyOf, KubeObject } from "./kinds/object.js";

export { controller, type DeclarativeController } from "./reconcile/controller.js";
export type { Verdict } from "./reconcile/definition.js";
export { type ChildSlot, many, one } from "./children/slot.js";
export { external, type ExternalSlot } from "./children/external-slot.js";
export { keep, type Keep } from "./children/plan.js";
export type { Applied } from "./children/applied.js";
export { terminal, type Terminal, waiting, type Waiting } from "./runtime/interruption.js";
export type { Logger } from "./runtime/log.js";
export type { Reader } from "./runtime/reader.js";
export type { Controller } from "./runtime/runtime.js";
export { operator, type Operator } from "./operator/operator.js";
export type { RunningOperator } from "./operator/start.js";

export { plainController } from "./runtime/plain-controller.js";
export { connect } from "./client/connect.js";
export type { Client } from "./client/api.js";
export { ApiError, ConnectionError } from "./client/errors.js";
