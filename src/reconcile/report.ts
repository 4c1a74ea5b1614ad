import { isRejection } from "../client/rejection.js";
import type { ControllerMonitor, Runtime } from "../controller/runtime.js";
import type { CustomObject } from "../resource/resource.js";
import { type Cause, causeOf } from "../slots/cause.js";
import type { DeclaredSlot } from "../slots/drivers.js";
import { announceEnd, announceErrors, type Audience } from "./announce.js";
import { conclude, type Conclusion, type Findings, withoutOwnStatus } from "./conclusion.js";
import type { Definition } from "./definition.js";
import type { PrunedStatuses } from "./parent/pruned-status.js";
import type { ParentRecord } from "./parent/record.js";
import type { StatusFights } from "./parent/status-fights.js";

const claimRetrySeconds = 60;

/** What the end of a pass needs of its controller. */
export interface ReportSetting {
  runtime: Runtime;
  definition: Definition;
  slots: readonly DeclaredSlot[];
  pruned: PrunedStatuses;
  statusFights: StatusFights;
  monitor: ControllerMonitor | undefined;
  /** Lets another parent's pass begin. A preview has no worker. */
  freeWorker: (() => void) | undefined;
}

export interface EndingPass {
  key: string;
  record: ParentRecord;
  audience: Audience;
  /** How many writes it has made to children. */
  writes: number;
  mask(this: void, text: string): string;
}

export interface PassOutcome extends Pick<Conclusion, "lifecycle" | "causes"> {
  /** When something that no watch announces needs another look. */
  recheckSeconds: number | undefined;
}

/** The status stage: concludes, writes the status if it differs, and tells the log and the Events. */
export async function report(setting: ReportSetting, pass: EndingPass, findings: Findings): Promise<PassOutcome> {
  const { runtime, definition, slots, pruned, statusFights, monitor } = setting;
  const { key, record, audience, writes, mask } = pass;
  const found = audience.parent as CustomObject;
  let conclusion = conclude(definition, slots, findings, mask);
  const write = (): Promise<boolean> =>
    record.writeConclusion(conclusion, pruned, mask).catch((error: unknown) => {
      if (!isRejection(error)) throw error;
      const cause = causeOf(error, "status");
      conclusion = withoutOwnStatus(findings, [...conclusion.causes, { ...cause, message: mask(cause.message) }]);
      return record.writeConclusion(conclusion, pruned, mask);
    });

  // A pass that has written its progress, or has something to record, must finish what it began.
  const mayWait = record.parent === found && !record.hasUnstoredEntries;
  const heldSeconds = mayWait ? statusFights.secondsToWait(key, found, conclusion) : 0;
  let changed = false;
  // The stages have run and the children are written, which is all that the concurrency is meant to limit.
  setting.freeWorker?.();
  try {
    if (heldSeconds === 0) changed = await write();
    const lost = record.checkInventory();
    if (lost) {
      conclusion = conclude(definition, slots, { ...findings, failures: [...findings.failures, lost] }, mask);
      changed = await write();
    }
  } finally {
    if (!runtime.signal.aborted) announceErrors(audience, conclusion, mask);
  }
  announceEnd(audience, conclusion, changed, writes);
  if (changed && !findings.state.isNewGeneration && statusFights.count(key, found, conclusion, record.parent)) {
    monitor?.fightBegan();
    const advice = "Is a second copy of this operator running?";
    audience.log.warn({}, `Another writer keeps overwriting the status, so its writes are slowed. ${advice}`);
  }

  const { lifecycle, causes } = conclusion;
  let soonest = heldSeconds || Infinity;
  if (record.claimFailure) {
    audience.log.warn({}, mask(record.claimFailure.message));
    soonest = Math.min(soonest, claimRetrySeconds);
  }
  return { lifecycle, causes, recheckSeconds: soonestRecheck(causes, findings, soonest) };
}

export function soonestRecheck(causes: readonly Cause[], findings: Findings, atMost: number): number | undefined {
  let soonest = atMost;
  for (const list of [causes, ...(findings.children?.rulings.values() ?? [])]) {
    for (const { recheckSeconds = Infinity } of list) soonest = Math.min(soonest, recheckSeconds);
  }
  return soonest < Infinity ? soonest : undefined;
}
