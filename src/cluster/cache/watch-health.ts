import { hasCode } from "../../client/errors.js";
import type { KindInfo } from "../../kinds/kind.js";
import { type Logger, messageOf } from "../../telemetry/log.js";

/** An API server that has just started refuses for a moment, until it has loaded RBAC and CRDs. */
const toleratedRefusals = 3;

/** How long a list or a watch may keep failing on a server that is otherwise well, before passes go on without it. */
const patienceSeconds = 5;

/** What else was found out when a list or a watch failed. */
export interface Diagnosis {
  kindIsAbsent: boolean;
  /** In an outage every watch fails, and no parent is told so: its status could be written only afterwards. */
  serverIsReady: boolean;
  isOptional: boolean;
}

/** How one list-and-watch is doing. */
export class WatchHealth {
  /** Whether it has completed a list. */
  synced = false;
  /** Why it is broken now. */
  failure: string | undefined;
  /** Why it will not work until a person mends something, such as a permission, a CRD or its conversion webhook. */
  refusal: string | undefined;
  /** Whether the refusal is that the server serves the kind in no version. */
  kindIsAbsent = false;
  /** Whether the last failure was a 403 or a 404. */
  denied = false;
  failuresInARow = 0;
  readonly #kind: KindInfo;
  readonly #log: Logger;
  #refusals = 0;
  /** Since when it has been trying in vain, by `performance.now()`. */
  #tryingSince: number | undefined = performance.now();

  constructor(kind: KindInfo, log: Logger) {
    this.#kind = kind;
    this.#log = log;
  }

  /** Whether the next failure would be one too many. */
  get isOutOfPatience(): boolean {
    return performance.now() - (this.#tryingSince ?? Infinity) > patienceSeconds * 1000;
  }

  failed(error: unknown, { kindIsAbsent, serverIsReady, isOptional }: Diagnosis): void {
    const advice = hasCode(error, 403) ? `. Grant the operator list and watch on ${this.#kind.plural}.` : "";
    this.failuresInARow++;
    this.denied = hasCode(error, 403, 404);
    this.failure = `Cannot watch ${this.#kind.kind}: ${messageOf(error)}${advice}`;
    if (hasCode(error, 403, 404) && (++this.#refusals > toleratedRefusals || !this.synced)) this.refusal = this.failure;
    if (serverIsReady && this.isOutOfPatience) this.refusal = this.failure;
    this.#tryingSince ??= performance.now();
    const wasAbsent = this.kindIsAbsent;
    this.kindIsAbsent = kindIsAbsent && this.refusal !== undefined;
    const { kind } = this.#kind;
    if (!(isOptional && kindIsAbsent))
      this.#log[this.refusal ? "error" : "warn"]({ kind, retrying: true }, this.failure);
    else if (this.kindIsAbsent && !wasAbsent) this.#log.info({ kind }, `${kind} is not installed. Going on without it`);
  }

  /** Discovery shows the kind that was absent, so nothing is known until the next list. */
  kindAppeared(): void {
    this.refusal = undefined;
    this.synced = this.kindIsAbsent = false;
    this.#tryingSince = performance.now();
  }

  watching(): void {
    if (this.failure) this.#log.info({ kind: this.#kind.kind }, `Watching ${this.#kind.kind} again`);
    this.failure = this.refusal = undefined;
    this.#refusals = this.failuresInARow = 0;
    this.#tryingSince = undefined;
    this.kindIsAbsent = false;
  }
}
