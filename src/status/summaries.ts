import type { Condition } from "../kinds/object.js";
import { findCondition, isStale, mirrorCondition, storableReason } from "./conditions.js";
import { textAt } from "./fields.js";

export interface SummaryOptions {
  /** The condition types for which True means trouble, and absence means none. Default: none. */
  negative?: readonly string[];
  /** Start the message with a count such as "2 of 3 ready". Default: false. */
  counter?: boolean;
}

const severity = { True: 0, Unknown: 1, False: 2 };

/** One condition for many: False if any shows trouble, else Unknown if any is, else True. The first worst one speaks. */
export function summarizeConditions(
  conditions: readonly Condition[],
  type: string,
  options: SummaryOptions = {},
): Condition {
  const parts = conditions.filter((condition) => condition.type !== type);
  return combine(
    type,
    parts.map((condition) => asPositive(condition, options)),
    options,
  );
}

/**
 * A summary of several objects' Ready and negative conditions. An object whose Ready is missing or stale counts as
 * Unknown. The message names the object that gave it.
 */
export function aggregateConditions(
  objects: readonly unknown[],
  type: string,
  options: SummaryOptions = {},
): Condition {
  const parts = objects.map((object) => {
    const present = (options.negative ?? []).flatMap((negative) => findCondition(object, negative) ?? []);
    const current = present.filter((condition) => !isStale(object, condition));
    const worst = worstOf([...current.map((each) => asPositive(each, options)), mirrorCondition(object, "Ready")]);
    const name = textAt(object, "metadata", "name");
    return { ...worst, message: [name, worst?.message].filter(Boolean).join(": ") } as Condition;
  });
  return combine(type, parts, options);
}

function asPositive(condition: Condition, { negative = [] }: SummaryOptions): Condition {
  const [good, bad] = negative.includes(condition.type) ? ["False", "True"] : ["True", "False"];
  return { ...condition, status: condition.status === good ? "True" : condition.status === bad ? "False" : "Unknown" };
}

function worstOf(parts: readonly Condition[]): Condition | undefined {
  return parts.toSorted((a, b) => severity[b.status] - severity[a.status])[0];
}

function combine(type: string, parts: readonly Condition[], { counter }: SummaryOptions): Condition {
  const worst = worstOf(parts);
  const trouble = worst?.status === "True" ? undefined : worst;
  const count = counter && `${parts.filter(({ status }) => status === "True").length} of ${parts.length} ready`;
  return {
    type,
    status: trouble?.status ?? "True",
    reason: trouble ? storableReason(trouble.reason) : "Succeeded",
    message: [count, trouble?.message].filter(Boolean).join("; "),
  };
}
