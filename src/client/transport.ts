import type { Dispatcher } from "undici";
import type { ConnectOptions } from "./api.js";
import { Call } from "./call.js";
import type { Credential } from "./credentials.js";
import { ConnectionError, type ApiError } from "./errors.js";
import { Exchange, type Answer } from "./exchange.js";
import { brokenConnection, noAnswer, refusalOfAnswer } from "./failures.js";
import { InFlight } from "./in-flight.js";
import { connectionLimits, Pools } from "./pools.js";
import type { Request, Subject } from "./request.js";
import { RequestLimiter, type Seat } from "./request-limiter.js";
import { SilenceAlarm } from "./silence.js";
import { pathPrefix, type Target } from "./target.js";
import { warningsOf } from "./warnings.js";

const defaultTimeoutSeconds = 30;
/** `Retry-After: 0` must not become a busy loop. */
const shortestWaitSeconds = 0.1;
const closedMessage = "the client is closed";
const silentMessage = "the connection to the API server went silent";

/** Carries requests to the server: credentials, deadlines, fair turns, `Retry-After`, and giving up on dead connections. */
export class Transport {
  readonly #target: Target;
  readonly #hooks: Pick<ConnectOptions, "onRequest" | "onWarning" | "beforeWrite">;
  readonly #origin: string;
  readonly #prefix: string;
  readonly #headers: Target["headers"];
  readonly #pools: Pools;
  /** A status is how a parent says that its children are stuck, so it must not wait behind them. */
  readonly #limiters = {
    requests: new RequestLimiter(connectionLimits.requests),
    statuses: new RequestLimiter(connectionLimits.statuses),
  };
  readonly #calls = new InFlight<{ call: Call; subject: Subject }>();
  /** By path, so that the server's wish to wait with one object does not cost us, say, a lease. */
  readonly #holds = new Map<string, { until: number; refusal: ApiError }>();
  #closed = false;

  constructor(
    target: Target,
    userAgent: string,
    hooks: Pick<ConnectOptions, "onRequest" | "onWarning" | "beforeWrite">,
  ) {
    this.#target = target;
    this.#hooks = hooks;
    this.#origin = target.server.origin;
    this.#prefix = pathPrefix(target);
    this.#headers = { ...target.headers, "user-agent": userAgent };
    this.#pools = new Pools(target);
  }

  /** Resolves with the body of a successful answer; for a watch, once the server has ended it. */
  async send(request: Request): Promise<string> {
    const { subject, path } = request;
    const { signal, timeoutSeconds = defaultTimeoutSeconds } = request.options;
    const { credentials } = this.#target;
    if (this.#closed) throw noAnswer(subject, closedMessage);
    let awaited: Dispatcher | "credentials" | undefined;
    const call = new Call(timeoutSeconds, signal, () => {
      const late = awaited === "credentials" ? "no credentials came" : "no answer from the API server";
      call.stop(noAnswer(subject, `${late} before the deadline`));
      // The other connections may be as dead. One slow request is too little reason to cut them, but not to move on.
      if (typeof awaited === "object") this.#pools.suspect(awaited);
    });
    const place = this.#calls.add({ call, subject });
    const lane = subject.subresource === "status" ? "statuses" : "requests";
    const limiter = request.watch ? undefined : this.#limiters[lane];
    const flow = flowOf(subject);
    try {
      for (let renewed = false; ;) {
        if (this.#holds.size > 0) await this.#awaitHold(path, call);
        awaited = "credentials";
        const credential = credentials.fresh ?? (await this.#renew(request, call));
        awaited = undefined;
        const seat: Seat | undefined = limiter && (limiter.tryAcquire(flow) ?? (await limiter.wait(flow, call)));
        let answer: Answer;
        try {
          // A pool opened for a call that stopped in the meantime could outlive `close`.
          call.throwIfStopped();
          awaited = this.#pools.get(seat === "regular" ? lane : seat === "spare" ? "spares" : "watches", credential);
          answer = await this.#attempt(request, call, awaited, credential);
        } finally {
          awaited = undefined;
          if (seat) limiter?.release(flow, seat);
        }
        if (answer.warning.length > 0) this.#warn(request, answer.warning);
        if (answer.code < 300) {
          if (!request.watch) this.#report(request, answer.code);
          return answer.text;
        }
        const refusal = refusalOfAnswer(subject, answer);
        const seconds = retryAfterSeconds(answer);
        const retrying = seconds !== undefined && this.hold(path, seconds, refusal) < call.deadline;
        this.#report(request, answer.code, retrying ? seconds : undefined);
        if (retrying) continue;
        if (answer.code !== 401 || renewed) throw refusal;
        credentials.refused(credential);
        renewed = true;
      }
    } finally {
      call.end();
      this.#calls.free(place);
    }
  }

  /** Sends nothing to a path for a while, whoever asks. Returns when the hold ends. */
  hold(path: string, seconds: number, refusal: ApiError): number {
    const now = performance.now();
    const until = Math.max(now + Math.max(seconds, shortestWaitSeconds) * 1000, this.#holds.get(path)?.until ?? 0);
    this.#holds.set(path, { until, refusal });
    for (const [held, hold] of this.#holds) if (hold.until <= now) this.#holds.delete(held);
    return until;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { call, subject } of this.#calls.members) call.stop(noAnswer(subject, closedMessage));
    await Promise.all([this.#pools.destroy(new ConnectionError(closedMessage)), this.#target.credentials.close()]);
  }

  async #awaitHold(path: string, call: Call): Promise<void> {
    for (let hold; (hold = this.#holds.get(path));) {
      const remaining = hold.until - performance.now();
      if (remaining <= 0) this.#holds.delete(path);
      else if (hold.until >= call.deadline) throw hold.refusal;
      else await call.sleep(remaining);
    }
  }

  #renew({ subject }: Request, call: Call): Promise<Credential> {
    return call.step((resolve, reject) => {
      this.#target.credentials.renew().then(resolve, (error: Error) => reject(noAnswer(subject, error.message)));
    });
  }

  async #attempt(request: Request, call: Call, pool: Dispatcher, { authorization }: Credential): Promise<Answer> {
    const { subject, method, watch } = request;
    const headers: Target["headers"] = { accept: request.accept ?? "application/json", ...this.#headers };
    if (authorization) headers.authorization = authorization;
    if (request.contentType) headers["content-type"] = request.contentType;
    const alarm = watch && this.#alarmFor(request, call, pool);
    let opened = false;
    try {
      return await call.step<Answer>((resolve, reject) => {
        const exchange = new Exchange({
          onSend: method === "GET" ? undefined : () => stopOnThrow(call, this.#hooks.beforeWrite),
          stream: watch && {
            onOpen: (code) => {
              opened = true;
              call.liftDeadline();
              alarm?.opened(watch.seconds);
              stopOnThrow(call, () => {
                this.#report(request, code);
                watch.onOpen();
              });
            },
            onData: (chunk) => {
              alarm?.heard();
              watch.onData(chunk);
            },
          },
          onAnswer: resolve,
          onFailure: (error) => reject(brokenConnection(subject, error)),
        });
        const path = this.#prefix + request.path + (request.query ?? "");
        const body = request.body ?? null;
        // `idempotent` and `blocking` keep undici from pipelining, and from sending anything twice.
        pool.dispatch(
          { origin: this.#origin, method, path, headers, body, idempotent: false, blocking: true },
          exchange,
        );
        return () => exchange.cancel();
      });
    } catch (error) {
      if (!opened && error instanceof ConnectionError && !this.#closed) this.#report(request);
      throw error;
    } finally {
      alarm?.stop();
    }
  }

  #alarmFor({ subject }: Request, call: Call, pool: Dispatcher): SilenceAlarm {
    return new SilenceAlarm({
      // Flow control may be holding it, so nothing that is under way is cut.
      onSlowToOpen: () => this.#pools.suspect(pool),
      onNeverOpened: () => call.stop(noAnswer(subject, silentMessage)),
      // Whatever silenced one connection has likely silenced all, and each would take its own deadline to show it.
      onSilence: () => {
        call.stop(noAnswer(subject, silentMessage));
        void this.#pools.destroy(new ConnectionError(silentMessage));
      },
    });
  }

  #warn({ method, path, options }: Request, headers: readonly string[]): void {
    for (const text of warningsOf(headers)) this.#hooks.onWarning?.(options.redact?.(text) ?? text, { method, path });
  }

  #report({ method, path, subject }: Request, code?: number, retryAfter?: number): void {
    this.#hooks.onRequest?.({ method, path, kind: subject.kind, code, retryAfterSeconds: retryAfter });
  }
}

/** Whose share of the connections a request counts against. Lists feed caches, so they do not wait for writes. */
function flowOf({ verb, namespace = "" }: Subject): string {
  return verb === "list" ? `list ${namespace}` : namespace;
}

/** Runs a caller's hook inside undici, so that what it throws reaches the caller unchanged. */
function stopOnThrow(call: Call, hook: (() => void) | undefined): void {
  try {
    hook?.();
  } catch (error) {
    call.stop(error);
  }
}

function retryAfterSeconds({ code, retryAfter: [value] }: Answer): number | undefined {
  if (value === undefined || (code !== 429 && code < 500)) return undefined;
  const seconds = /^\d+(\.\d+)?$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
