import type { ReadSource } from "../controller/reads/reader.js";
import { copyOfJson } from "../kinds/copy.js";
import type { CustomObject } from "../resource/resource.js";
import type { InventoryEntry } from "../resource/stored-format.js";
import { awaitUnderDeadline } from "../slots/author-call.js";
import type { Cause } from "../slots/cause.js";
import type { Owner, SlotPlans } from "../slots/driver.js";
import type { StageContext } from "./definition.js";
import type { PassScope } from "./pass-scope.js";
import { type PassSetting, signalOf } from "./pass-setting.js";
import type { Snapshot } from "./snapshot.js";
import { build, emptyPlans, isIgnored, parseParent, unlessInterrupted, validate } from "./stages.js";

/** What the first three stages have led to: a plan, what stopped them or, for a deleted parent, neither. */
export interface Planning {
  /** The author's copy. */
  parent: CustomObject;
  resolved?: unknown;
  inputs?: unknown;
  plans?: SlotPlans | undefined;
  isIgnored?: boolean;
  rebuild?: () => SlotPlans;
  stoppedBy?: Cause | undefined;
}

/** Resolve, validate and build. A deleted parent skips them, so that its cleanup cannot depend on them. */
export async function plan(
  setting: PassSetting,
  pass: PassScope,
  snapshot: Snapshot,
  reads: () => ReadSource,
  observeEarly: ((parent: CustomObject) => Promise<void>) | undefined,
): Promise<Planning> {
  const { resource, definition, slots } = setting;
  const {
    state: { phase },
    record,
    stages,
  } = pass;
  const { clock } = setting.clock;
  const observed = snapshot.observed as StageContext["observed"];
  // The stages get a copy, since the cache's object is sent back with each status.
  let parent = copyOfJson(setting.foreignParents ? (pass.audience.parent as CustomObject) : record.parent);
  try {
    parent = parseParent(resource, parent);
  } catch (error) {
    if (phase !== "deleting") return { parent, stoppedBy: stages.failure(error, "resolve") };
  }
  if (phase === "deleting") return { parent };

  const selecting = definition.when && (await stages.run("when", () => isIgnored(definition, parent)));
  if (selecting?.cause) return { parent, stoppedBy: selecting.cause };
  if (selecting?.value) return { parent, isIgnored: true, plans: emptyPlans(slots) };

  const early = observeEarly && (await stages.run("observe", () => observeEarly(parent)));
  if (early?.cause) return { parent, stoppedBy: early.cause };
  const resolving =
    definition.resolve &&
    (await stages.run("resolve", () => resolve(setting, pass, reads(), { parent, observed, clock })));
  if (resolving?.cause) return { parent, stoppedBy: resolving.cause };
  const resolved = resolving?.value;
  const validating =
    definition.validate &&
    (await stages.run("validate", () => validate(definition, { parent, observed, clock, inputs: resolved })));
  if (validating?.cause) return { parent, stoppedBy: validating.cause };
  const inputs = validating ? validating.value : resolved;
  const runBuild = (): (() => SlotPlans) => {
    const check = build(definition, slots, pass.owner, {
      parent,
      observed,
      clock,
      inputs,
      draining: phase === "draining",
    });
    snapshot.checkComplete();
    return check;
  };
  const rebuild = (): SlotPlans => runBuild()();
  const { value: plans, cause } = await stages.run("build", () => withKindsDiscovered(pass.owner, runBuild()));
  if (cause) return { parent, inputs, stoppedBy: cause };

  const entries: InventoryEntry[] = [];
  for (const { children } of plans.values()) {
    for (const child of children) {
      if (child.secret) pass.redactor.add(child.secret);
      if (child.entry) entries.push(child.entry);
      if (child.record) entries.push(child.record);
    }
  }
  // A draining parent creates nothing, and so needs no room.
  const noRoom = phase === "living" ? record.checkRoomFor(entries) : undefined;
  return noRoom ? { parent, inputs, stoppedBy: noRoom } : { parent, resolved, inputs, plans, rebuild };
}

/** A plan that names kinds at run time is checked again once their scope is known. */
function withKindsDiscovered({ servedKinds }: Owner, check: () => SlotPlans): SlotPlans | Promise<SlotPlans> {
  const plans = check();
  if (!servedKinds) return plans;
  const unknown = [...plans.values()].flatMap(({ children }) => children.flatMap((child) => child.undiscovered ?? []));
  return unknown.length > 0 ? servedKinds.discover(unknown).then(check) : plans;
}

function resolve(
  setting: PassSetting,
  { key, owner, publish }: PassScope,
  source: ReadSource,
  { parent, observed, clock }: StageContext,
): Promise<unknown> {
  const { definition, calls, log } = setting;
  const caller = { key, owner, log, signal: () => signalOf(setting), progress: publish };
  const how = { where: "resolve", name: "resolve", options: definition, source };
  return awaitUnderDeadline(caller, calls, how, (context) =>
    definition.resolve?.({ parent, observed, clock, ...context }),
  ).then(unlessInterrupted);
}
