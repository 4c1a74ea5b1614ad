import type { DeclaredSlot } from "../slots/drivers.js";
import type { Definition } from "./definition.js";

const controllerOptions: Record<keyof Definition, true> = {
  name: true,
  concurrency: true,
  timeoutSeconds: true,
  progressSeconds: true,
  reads: true,
  permissions: true,
  when: true,
  children: true,
  polarity: true,
  resolve: true,
  validate: true,
  build: true,
  status: true,
  drained: true,
};

/**
 * A warning for each option that means nothing, such as a mistyped `retain` in code that no compiler has checked. They
 * are not refused, since released programs may have them.
 */
export function unknownOptionWarnings(definition: Definition, slots: readonly DeclaredSlot[]): string[] {
  return [
    ...warningsFor("The controller", definition, controllerOptions),
    ...slots.flatMap(({ name, options, driver }) =>
      warningsFor(`Slot "${name}"`, options, { ...driver.optionNames, type: true }),
    ),
  ];
}

function warningsFor(subject: string, options: object, known: object): string[] {
  return Object.entries(options)
    .filter(([option, value]) => value !== undefined && !Object.hasOwn(known, option))
    .map(([option]) => `${subject} has no option ${JSON.stringify(option)}, so that is ignored`);
}
