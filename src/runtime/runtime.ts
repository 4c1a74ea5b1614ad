import type { Client } from "../client/api.js";
import type { Kind, KindInfo } from "../kinds/kind.js";
import type { Caches } from "./caches.js";
import type { EventRecorder } from "./events.js";
import type { Logger } from "./log.js";
import type { Loop } from "./loop.js";

/** How a pass ended, in controller-runtime's words, with terminal errors told apart. */
export type PassResult = "success" | "error" | "terminal" | "requeue" | "requeue_after";

/** Hears what one controller does, for metrics. */
export interface ControllerMonitor {
  queued(): void;
  passEnded(pass: { result: PassResult; retried: boolean; waitedSeconds: number; seconds: number }): void;
  /** A parent became Ready this long after its generation was first seen. */
  becameReady(seconds: number): void;
}

/** What the controllers of one running operator share. */
export interface Runtime {
  operator: string;
  /** The namespaces that it is limited to, if it is. */
  namespaces: readonly string[] | undefined;
  client: Client;
  caches: Caches;
  events: EventRecorder;
  log: Logger;
  /** Aborts when passes must end at once. */
  signal: AbortSignal;
  monitor(controller: string): ControllerMonitor | undefined;
}

export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";

/** Something that a controller may do. RBAC is derived from these. */
export interface Permission {
  kind: KindInfo;
  subresource?: string;
  verbs: readonly Verb[];
  /** Whether it may be needed outside the parent's namespace. */
  crossNamespace?: boolean;
}

/** The description of a controller. It does nothing until an operator starts it. */
export interface Controller {
  readonly type: "declarative" | "plain";
  readonly name: string;
  /** The kind whose objects it reconciles. */
  readonly kind: Kind;
  readonly permissions: readonly Permission[];
  /** The kinds that it caches in whole. */
  readonly watched: readonly KindInfo[];
  /** Starts its watches, and returns its loop, not yet started. For the operator's use. */
  attach(runtime: Runtime): Loop;
}
