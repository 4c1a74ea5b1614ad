import { setFlagsFromString } from "node:v8";

// V8 sizes its heap and tunes its compiler for a program that has the machine to itself. An operator has a small pod, and
// a heap that is mostly its cache. A flag that the user has given to Node is never overruled.

function isGiven(flag: RegExp): boolean {
  return [...process.execArgv, process.env["NODE_OPTIONS"] ?? ""].some((given) => flag.test(given));
}

/**
 * Node 24 lets new objects take up to 192 MiB, and gives V8 four threads of its own, each of which keeps the memory that
 * it has once used. Only flags at its start can lower those. So the process replaces itself, and keeps its ID and its
 * standard streams. A channel to a parent process would not survive.
 */
export function restartWithV8Limits(): void {
  const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
  if (!execve || process.platform !== "linux" || process.connected || process.permission) return;
  if (isGiven(/--m(ax|in).semi.space.size/)) return;
  const flags = ["--max-semi-space-size=8", ...(isGiven(/--v8.pool.size/) ? [] : ["--v8-pool-size=1"])];
  execve(process.execPath, [process.argv0, ...flags, ...process.execArgv, ...process.argv.slice(1)], process.env);
}

/** How far the heap may grow between full collections. Left alone, V8 allows up to 300%. */
export function limitHeapGrowth(percent: number): void {
  if (!isGiven(/--heap.growing.percent/)) setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/**
 * V8 makes objects in the old generation once most from the same line of code have outlived a young collection. In a
 * burst, those of a pass do so only because it waits for the server, and from then on only full collections free them.
 */
export function stopPretenuring(): void {
  if (!isGiven(/allocation.site.pretenuring/)) setFlagsFromString("--no-allocation-site-pretenuring");
}

/** A young collection is over in a few milliseconds. Beginning it early, or waking threads for it, only adds work. */
export function simplifyYoungCollections(): void {
  if (!isGiven(/minor.gc.task/)) setFlagsFromString("--no-minor-gc-task");
  if (!isGiven(/parallel.scavenge/)) setFlagsFromString("--no-parallel-scavenge");
}

/**
 * The time of a pass is spread over many functions. With V8's default of 920, Node 20 compiles for longer than it saves.
 * Node 24 leaves most of them to a quicker compiler, and is faster with the default.
 */
export function limitInlining(): void {
  if (Number.parseInt(process.versions.node) >= 24) return;
  if (!isGiven(/--max.inlined.bytecode.size/)) setFlagsFromString("--max-inlined-bytecode-size-cumulative=300");
}
