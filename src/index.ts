export { defineResource } from "./resource/define-resource.js";
export { childName } from "./resource/names.js";
export type { Resource } from "./resource/resource.js";
export { defineKind, type Kind, type ObjectOf, type Planned } from "./kinds/kind.js";
export type { KubeObject, ObjectKey } from "./kinds/object.js";

export { controller } from "./reconcile/controller.js";
export { many, one } from "./children/slot.js";
export { external } from "./children/external-slot.js";
export { keep } from "./children/plan.js";
export type { Applied } from "./children/applied.js";
export { terminal, waiting } from "./runtime/interruption.js";
export { operator, type Operator } from "./operator/operator.js";

export { plainController } from "./runtime/plain-controller.js";
export { connect } from "./client/connect.js";
export type { Client } from "./client/api.js";
export { ApiError, ConnectionError } from "./client/errors.js";
export type { BodyOf } from "./kinds/object.js";
