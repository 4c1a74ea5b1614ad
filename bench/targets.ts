import type { Name } from "./contenders.js";
import type { Figure, Phase, Results, Settings } from "./figures.js";

export interface Target {
  what: string;
  value: number;
  bound: "at most" | "at least" | "exactly";
  limit: number;
  met: boolean;
}

const words = { seconds: "time", cpuSeconds: "CPU", peakRssMiB: "peak RSS" } satisfies Partial<Record<Figure, string>>;

/** Nothing, if the run lacks a figure that the target needs. */
function target(what: string, value: number, bound: Target["bound"], limit: number): Target[] {
  const met = { "at most": value <= limit, "at least": value >= limit, exactly: value === limit }[bound];
  return Number.isNaN(value) ? [] : [{ what, value, bound, limit, met }];
}

/** The targets that can be judged within one run. */
export function targetsOf(results: Results): Target[] {
  const { parents, children } = results.settings;
  const least = { create: children + 1, change: 2, restart: 0, idle: 0 };
  const writes = (["create", "change", "restart", "idle"] as const).flatMap((phase) => {
    // The worst round: one surplus write is a miss.
    const perParent = (results[phase]?.trueup?.spread.writes?.[1] ?? NaN) / parents;
    return target(`${phase}: writes per parent`, perParent, "exactly", least[phase]);
  });
  const ratio = (
    phase: Phase,
    figure: keyof typeof words,
    a: Name,
    b: Name,
    bound: Target["bound"],
    limit: number,
  ): Target[] => {
    const value = (results[phase]?.[a]?.[figure] ?? NaN) / (results[phase]?.[b]?.[figure] ?? NaN);
    return target(`${phase}: ${words[figure]}, ${a} / ${b}`, value, bound, limit);
  };
  const costs = (["create", "change"] as const).flatMap((phase) => [
    ...ratio(phase, "seconds", "trueup", "floor", "at most", 1.15),
    ...ratio(phase, "seconds", "trueup", "go-tuned", "at most", 1),
    ...ratio(phase, "seconds", "go-common", "trueup", "at least", 1.5),
    ...ratio(phase, "seconds", "client-node", "trueup", "at least", 3),
    ...ratio(phase, "cpuSeconds", "trueup", "go-tuned", "at most", 1.5),
    ...ratio(phase, "cpuSeconds", "client-node", "trueup", "at least", 5),
  ]);
  const memory = (["create", "change", "restart"] as const).flatMap((phase) =>
    ratio(phase, "peakRssMiB", "trueup", "go-tuned", "at most", 1),
  );
  const imports = (results.importSeconds["client-node"] ?? NaN) / (results.importSeconds.trueup ?? NaN);
  return [
    ...writes,
    ...costs,
    ...(parents >= 10_000 ? memory : []),
    ...target("import time, client-node / trueup", imports, "at least", 3),
  ];
}

/** The one size in which two runs differ. */
export function sizeBetween(a: Settings, b: Settings): "parents" | "children" {
  const [size, another] = (["parents", "children"] as const).filter((each) => a[each] !== b[each]);
  if (size && !another) return size;
  throw new Error("To be compared, two runs must differ in either --parents or --children, and not in both.");
}

/** How trueup's cost per parent, or per child, grows from the smaller of two runs to the larger. */
export function growthOf(a: Results, b: Results): Target[] {
  const size = sizeBetween(a.settings, b.settings);
  const [small, large] = a.settings[size] < b.settings[size] ? [a, b] : [b, a];
  const span = `${small.settings[size]} to ${large.settings[size]} ${size}`;
  return (["create", "change"] as const).flatMap((phase) =>
    (["seconds", "cpuSeconds"] as const).flatMap((figure) => {
      const each = (run: Results): number => (run[phase]?.trueup?.[figure] ?? NaN) / run.settings[size];
      const what = `${words[figure]} per ${size === "parents" ? "parent" : "child"}`;
      return target(`${phase}: growth of ${what}, ${span}`, each(large) / each(small), "at most", 1.2);
    }),
  );
}
