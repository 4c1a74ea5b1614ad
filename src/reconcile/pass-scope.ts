import type { Writer } from "../cluster/cluster.js";
import type { TrackedPass } from "../controller/reads/read-tracker.js";
import { formatKey } from "../kinds/key.js";
import type { CustomObject } from "../resource/resource.js";
import type { Owner } from "../slots/driver.js";
import { isSecret, Redactor } from "../telemetry/redactor.js";
import type { Audience } from "./announce.js";
import { stateOfForeign } from "./parent/foreign.js";
import { Progress } from "./parent/progress.js";
import { ParentRecord } from "./parent/record.js";
import { type ParentState, stateOf } from "./parent/state.js";
import type { PassSetting } from "./pass-setting.js";
import { StageRunner } from "./stage-runner.js";

/** What all parts of one pass share. */
export interface PassScope {
  readonly key: string;
  readonly owner: Owner;
  readonly state: ParentState;
  readonly audience: Audience;
  readonly record: ParentRecord;
  readonly progress: Progress;
  readonly stages: StageRunner;
  readonly reads: TrackedPass;
  readonly writer: Writer;
  readonly redactor: Redactor;
  readonly mask: (text: string) => string;
  readonly publish: (message: string) => Promise<void>;
}

export function scopeOf(setting: PassSetting, object: CustomObject): PassScope {
  const { runtime, cluster, resource, writer, definition, events, log, tracker, foreignParents } = setting;
  const parent = foreignParents?.viewOf(object) ?? object;
  const key = formatKey(parent.metadata);
  const state = foreignParents ? stateOfForeign(parent) : stateOf(parent);
  const record = new ParentRecord(foreignParents?.through(cluster) ?? cluster, resource, writer, parent, state);
  const isSilent = state.suspended || foreignParents !== undefined;
  const progress = new Progress(record, state.generation, definition.progressSeconds ?? 2, isSilent);
  const redactor = new Redactor(parent.metadata.namespace);
  if (isSecret(resource)) redactor.add(object);
  const servedKinds = setting.slots.some((slot) => slot.observesEarly) ? cluster.kinds.view() : undefined;
  const mask = redactor.mask.bind(redactor);
  return {
    key,
    owner: {
      operator: runtime.operator,
      namespaces: cluster.namespaces,
      kind: resource,
      parent,
      servedKinds,
    },
    state,
    audience: { parent: object, events, log },
    record,
    progress,
    stages: new StageRunner(progress, mask),
    reads: tracker.begin(key, redactor, cluster.caches.members?.arrivalOf(parent.metadata.uid)),
    writer: { fieldManager: writer.fieldManager, origin: writer.origin, redact: mask },
    redactor,
    mask,
    publish: (message) => progress.publish(mask(message)),
  };
}
