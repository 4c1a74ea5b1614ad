import type { Clock } from "../controller/clock.js";
import type { Permission } from "../controller/controller.js";
import type { Readers, Reads } from "../controller/reads/reader.js";
import type { Condition } from "../kinds/object.js";
import type { CustomObject } from "../resource/resource.js";
import type { lifecycleConditions } from "../resource/stored-format.js";
import type { RunsWith } from "../slots/action/slot.js";
import type { AppliedSlots } from "../slots/applied.js";
import type { Observed } from "../slots/observed.js";
import type { Slot, Slots } from "../slots/slot.js";
import type { Logger } from "../telemetry/log.js";

/** What the framework is about to say of the parent. */
export interface Verdict {
  readonly ready: boolean;
  readonly stalled: boolean;
  /** Ready's reason, such as `Succeeded`, `WaitingForChildren` or `Deleting`. */
  readonly reason: string;
  readonly message: string;
}

/** One of the author's own conditions. The framework adds its time and generation. */
export interface OwnCondition {
  readonly type: string;
  readonly status: Condition["status"] | boolean;
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
}

export type Polarity = "positive" | "negative";

/** What `status` returns. */
export type Report<Status> = { readonly [Field in keyof Status]?: DeepReadonly<Status[Field]> | undefined } & {
  readonly conditions?: readonly OwnCondition[];
};

type DeepReadonly<T> = T extends object ? { readonly [K in keyof T]: DeepReadonly<T[K]> } : T;

/** Shows up in the compiler's message. */
interface Mistake<Explanation extends string> {
  mistake: Explanation;
}

type KeysOf<T> = T extends unknown ? keyof T : never;

// The compiler checks no excess properties in what a callback returns.
type Without<Returned, Allowed, Why extends string> = [Exclude<KeysOf<Returned>, Allowed>] extends [never]
  ? unknown
  : Mistake<`"${Exclude<KeysOf<Returned>, Allowed> & string}" ${Why}`>;

type ReservedType<C> = C extends { type: infer Type extends (typeof lifecycleConditions)[number] } ? Type : never;
type Reserved<R> = R extends { conditions?: readonly (infer C)[] } ? ReservedType<C> : never;
type NoLifecycle<R> = [Reserved<R>] extends [never] ? unknown : Mistake<`the framework sets ${Reserved<R>}`>;
type Synchronous<Returned> = [Extract<Returned, PromiseLike<unknown>>] extends [never]
  ? unknown
  : Mistake<"only resolve may be async">;

/** The options that a kind's objects cannot have, by whether the kind comes with a CRD of ours. */
export type Inapplicable<Crd> = [Crd] extends [undefined]
  ? { [Option in "status" | "polarity" | "drained"]?: Mistake<"a foreign parent gets no status"> }
  : { when?: Mistake<"every object of a resource of your own is a parent"> };

/** What `build` gets: the result of `validate` or, where that is nothing, of `resolve`. */
export type InputsOf<Resolved, Validated> = Validated extends void ? Resolved : Validated;

/** What `resolve`, `validate` and `build` all get. `S` is the type of the controller's `children`. */
export interface StageContext<Parent = CustomObject, S = Slots> {
  parent: Parent;
  /** What is ours in each slot. If the pass changes a slot that a stage has looked at, the stages run again. */
  observed: Observed<S>;
  clock: Clock;
}

export interface ResolveContext<
  Parent = CustomObject,
  S = Slots,
  R extends Reads = Record<never, never>,
> extends StageContext<Parent, S> {
  read: Readers<R>;
  /** Shows a message in the parent's status while the stage runs. */
  progress: (message: string) => Promise<void>;
  log: Logger;
  /** Aborts at the deadline, and when the operator stops. */
  signal: AbortSignal;
}

export interface BuildContext<Parent = CustomObject, S = Slots, Inputs = unknown> extends StageContext<Parent, S> {
  inputs: Inputs;
  /** Whether the parent has been asked to drain. */
  draining: boolean;
}

export interface Definition<
  Parent = CustomObject,
  Status = object,
  S extends Slots = Slots,
  R extends Reads = Reads,
  Resolved = unknown,
  Validated = unknown,
  Built = unknown,
  Reported = unknown,
> {
  /** Part of the field manager, so it must not change. Default: the kind in lower case. */
  name?: string;
  /** Passes at once, each for another parent. Above 1, as many again may await their last status write. Default: 16. */
  concurrency?: number;
  /** Deadline of `resolve`. Default: 30. */
  timeoutSeconds?: number;
  /** How long a pass with work to do runs before it reports `Progressing`. Default: 2. */
  progressSeconds?: number;
  /** The kinds that `resolve` may read. */
  reads?: R;
  /** RBAC beyond what the slots and reads imply: the kinds of `anyKind`, or `bind` and `escalate`. */
  permissions?: readonly Permission[];
  /** For a foreign kind: whether an object is a parent. When this turns false, its children go. Default: all are. */
  when?: (parent: Parent) => boolean;
  /** The slots, in the order in which they are applied. */
  children: S &
    Record<string, Slot<NoInfer<keyof S & string>>> &
    Record<string, RunsWith<NoInfer<Parent>, NoInfer<Observed<S>>>>;
  /** Own conditions that decide Ready: a positive one must be True, and a negative one must not. */
  polarity?: Readonly<Record<string, Polarity>>;

  /** Gathers the inputs. The only stage that may wait for I/O. */
  resolve?: (context: ResolveContext<Parent, NoInfer<S>, NoInfer<R>>) => Resolved | Promise<Resolved>;
  /** Checks the spec and the inputs. What it returns, if anything, replaces the inputs. */
  validate?: ((context: StageContext<Parent, NoInfer<S>> & { inputs: NoInfer<Resolved> }) => Validated) &
    NoInfer<Synchronous<Validated>>;
  /** Says what should exist in every slot. */
  build: ((context: BuildContext<Parent, NoInfer<S>, NoInfer<InputsOf<Resolved, Validated>>>) => Built) &
    NoInfer<Without<Built, keyof S, "is not a slot">>;
  /** The author's part of the status, from what was observed. It runs on every pass, without `inputs` if that stopped before `build`. */
  status?: ((
    context: { parent: Parent; applied: AppliedSlots<NoInfer<S>>; verdict: Verdict },
    inputs: NoInfer<InputsOf<Resolved, Validated>> | undefined,
  ) => Reported) &
    NoInfer<Without<Reported, keyof Status | "conditions", "is not a field of the status schema">> &
    NoInfer<NoLifecycle<Reported> & Synchronous<Reported>>;
  /** What else must hold, once the children are ready, before a draining parent reports `ReadyForDeletion`. */
  drained?: (context: { parent: Parent; applied: AppliedSlots<NoInfer<S>> }) => boolean;
}
