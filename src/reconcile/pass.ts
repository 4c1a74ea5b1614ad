import { Superseded } from "../controller/interruption.js";
import type { CustomObject } from "../resource/resource.js";
import type { Effect } from "../slots/effect.js";
import { inChildSpan } from "../telemetry/trace.js";
import { causesOf, type Findings } from "./conclusion.js";
import { catchingFloating } from "./floating.js";
import { unmanagedCauses, unmanagedNotes } from "./parent/inventory.js";
import { type PassScope, scopeOf } from "./pass-scope.js";
import type { PassSetting } from "./pass-setting.js";
import { publicNames } from "./public-names.js";
import { reportForeign } from "./report-foreign.js";
import { type PassOutcome, report } from "./report.js";
import { Rounds } from "./rounds.js";
import { orphaningCauses } from "./scheduling/teardown.js";

/** What a pass did and found. */
export interface PassReport extends PassOutcome {
  effects: Effect[];
  /** What is kept without being managed. */
  notes: readonly string[];
  /** `when` has said that the parent is to have no children. */
  isIgnored: boolean;
  /** Hides the values of the Secrets that the pass read or planned. */
  mask(this: void, text: string): string;
}

/** One parent's turn: plan, apply, report. Every failure but that of the last write ends in the status. */
export class Pass {
  readonly #setting: PassSetting;
  readonly #scope: PassScope;
  readonly #rounds: Rounds;

  constructor(setting: PassSetting, parent: CustomObject) {
    this.#setting = setting;
    this.#scope = scopeOf(setting, parent);
    this.#rounds = new Rounds(setting, this.#scope);
  }

  /** Whether it has ended before its stages had said all that they would. */
  get hasStopped(): boolean {
    return this.#rounds.hasStopped;
  }

  /** `superseded`: the parent has changed so that another pass must take over. */
  run(): Promise<PassReport | "superseded" | "gone"> {
    const { log, floating } = this.#setting;
    const { key, mask } = this.#scope;
    return catchingFloating({ key, log, failures: floating, mask }, () => this.#run());
  }

  async #run(): Promise<PassReport | "superseded" | "gone"> {
    const { key, state, record, stages, progress, reads } = this.#scope;
    try {
      const { parent, inputs, isIgnored, stoppedBy, applied, unsettled } = await this.#rounds.run();
      // The caches drop the children of a parent that leaves the share, so nothing found since then counts.
      this.#setting.departure?.throwIfAborted();
      const failures = [applied.cause ?? unsettled ?? []].flat();
      const notes = state.phase === "living" ? [...(applied.value?.notes ?? []), ...unmanagedNotes(record.parent)] : [];
      const findings = { parent, inputs, isIgnored, state, stoppedBy, failures, children: applied.value, notes };
      if (state.phase === "deleting" && !state.orphans) failures.push(...unmanagedCauses(record.parent));
      if (state.phase === "deleting") failures.push(...orphaningCauses(this.#setting.slots, state));
      if (state.phase === "deleting" && causesOf(findings).length === 0) {
        const dropped = await stages.run("apply", () => record.dropFinalizer());
        if (dropped.value) return "gone";
        if (dropped.cause) failures.push(dropped.cause);
      }
      const unsecured = await record.secureInventory();
      if (unsecured) failures.push(unsecured);
      // Only now, so that it cannot hold up a deletion.
      const floating = this.#setting.floating.get(key);
      if (floating) failures.push(floating);
      return await inChildSpan("status", () => this.#report(findings));
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
      // The next pass starts from what the server holds, so it takes no harm if this fails.
      await record.rescueInventory(this.#setting.departure?.aborted).catch(() => {});
      return "superseded";
    } finally {
      progress.end();
      reads.end();
    }
  }

  async #report(findings: Findings): Promise<PassReport> {
    const { key, record, audience, progress, redactor, mask } = this.#scope;
    const { effects } = this.#rounds;
    progress.end();
    if (redactor.hasSecrets) redactor.spare(publicNames(this.#setting.slots, findings.children));
    const pass = { key, record, audience, writes: effects.length, mask };
    const { foreignParents } = this.#setting;
    const { lifecycle, causes, recheckSeconds } = foreignParents
      ? reportForeign(this.#setting, foreignParents, pass, findings)
      : await report(this.#setting, pass, findings);
    const { notes, isIgnored = false } = findings;
    return { lifecycle, causes, recheckSeconds, notes, isIgnored, effects, mask };
  }
}
