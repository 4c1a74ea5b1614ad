export * from "./generated/kinds.js";
export type * from "./generated/types.js";
