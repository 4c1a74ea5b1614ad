import { setMaxListeners } from "node:events";
import { connect } from "../client/connect.js";
import { Caches } from "../runtime/caches.js";
import { EventRecorder } from "../runtime/events.js";
import { isNamespaceName } from "../runtime/key.js";
import { createLogger, type Logger } from "../runtime/log.js";
import type { Loop } from "../runtime/loop.js";
import type { Controller, Runtime } from "../runtime/runtime.js";
import { checkSeconds } from "../runtime/settings.js";
import type { Operator } from "./operator.js";

export interface StartOptions {
  /** A kubeconfig file. Default: `KUBECONFIG`, else the pod's service account, else `~/.kube/config`. */
  kubeconfig?: string | undefined;
  context?: string | undefined;
  /** Watch only these namespaces. Default: all. */
  namespaces?: readonly string[] | undefined;
  /** Run only the controllers with these names. Default: all. */
  controllers?: readonly string[] | undefined;
  /** `debug`, `info`, `warn`, `error` or `silent`. Default: `info`. */
  logLevel?: string | undefined;
  /** Replaces the built-in logger. A pino logger fits. */
  log?: Logger | undefined;
  /** How often every parent gets a pass without a reason. Default: 36000 (ten hours). */
  resyncSeconds?: number | undefined;
}

export interface RunningOperator {
  /** Resolves once every cache has listed, or has been refused, and passes have begun. */
  readonly ready: Promise<void>;
  /** Resolves once it has stopped. */
  readonly stopped: Promise<void>;
  /** Lets the passes under way end, for 30 s by default, and then leaves no socket or timer behind. */
  stop(options?: { graceSeconds?: number }): Promise<void>;
}

const internals = new WeakMap<RunningOperator, { runtime: Runtime; loops: readonly Loop[] }>();

/** The inside of a running operator, for the test kit. */
export function insideOf(running: RunningOperator): { runtime: Runtime; loops: readonly Loop[] } {
  const inside = internals.get(running);
  if (!inside) throw new Error("This operator was started by another copy of trueup.");
  return inside;
}

export async function start(operator: Operator, options: StartOptions): Promise<RunningOperator> {
  const { resyncSeconds = 36_000 } = options;
  checkSeconds("resyncSeconds", resyncSeconds);
  const controllers = selectControllers(operator, options.controllers);
  const { runtime, abort } = await openRuntime(operator, controllers, options);
  const { client, caches, events, log, namespaces } = runtime;
  log.info({ operator: operator.name, server: client.server, namespaces }, "Starting");
  const loops = controllers.map((controller) => controller.attach(runtime));
  const resync = setInterval(() => loops.forEach((loop) => loop.wakeAll("resync")), resyncSeconds * 1000);

  async function shutDown(graceSeconds: number): Promise<void> {
    clearInterval(resync);
    const passes = Promise.all(loops.map((loop) => loop.queue.stop())).then(() => events.flush());
    let timer: NodeJS.Timeout | undefined;
    if (graceSeconds > 0) {
      await Promise.race([passes, new Promise((resolve) => (timer = setTimeout(resolve, graceSeconds * 1000)))]);
    }
    clearTimeout(timer);
    await abort();
    await passes;
    log.info({}, "Stopped");
  }

  let beginStop = (_graceSeconds: number): void => {};
  const stopped = new Promise<number>((resolve) => (beginStop = resolve)).then(shutDown);
  const running: RunningOperator = {
    ready: Promise.all(loops.map((loop) => loop.start())).then(() => {
      if (caches.all.every((cache) => cache.synced))
        log.info({ controllers: loops.map(({ name }) => name) }, "Running");
    }),
    stopped,
    stop: ({ graceSeconds = 30 } = {}) => {
      beginStop(graceSeconds);
      return stopped;
    },
  };
  internals.set(running, { runtime, loops });
  return running;
}

export function selectControllers(operator: Operator, names: readonly string[] | undefined): Controller[] {
  const known = operator.controllers.map(({ name }) => name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new Error(
      `Operator "${operator.name}" has no controller ${JSON.stringify(unknown)}. It has: ${known.join(", ")}.`,
    );
  }
  return operator.controllers.filter(({ name }) => !names?.length || names.includes(name));
}

/** `abort` ends every pass, watch and request at once. */
export async function openRuntime(
  { name }: Operator,
  controllers: readonly Controller[],
  options: StartOptions,
): Promise<{ runtime: Runtime; abort(this: void): Promise<void> }> {
  const namespaces = options.namespaces?.length ? [...new Set(options.namespaces)] : undefined;
  const invalid = namespaces?.find((namespace) => !isNamespaceName(namespace));
  if (invalid !== undefined) throw new Error(`${JSON.stringify(invalid)} is not a valid name for a namespace.`);
  const log = options.log ?? (await createLogger(options.logLevel ?? "info"));
  const client = await connect({
    kubeconfig: options.kubeconfig,
    context: options.context,
    userAgent: `trueup/${name}`,
    onRequest: ({ method, path, code, retryAfterSeconds }) => {
      if (retryAfterSeconds === undefined) return;
      log.warn({ method, path, code, retryAfterSeconds }, `The API server answered ${code}, and asks us to wait`);
    },
  });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const whole = controllers.flatMap(({ watched }) => watched);
  const caches = new Caches({ client, log, operator: name, namespaces, whole });
  const events = new EventRecorder(client, name, log);
  return {
    runtime: {
      operator: name,
      namespaces,
      client,
      caches,
      events,
      log,
      signal: stopping.signal,
      monitor: () => undefined,
    },
    abort: async () => {
      const closed = Promise.all([caches.stop(), client.close()]);
      stopping.abort(new Error("The operator is stopping"));
      await closed;
    },
  };
}
