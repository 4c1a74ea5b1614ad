import { setFlagsFromString } from "node:v8";

// V8 sizes its heap and tunes its compiler for a program that has the machine to itself. An operator has a small pod, and
// a heap that is mostly its cache. A flag that the user has given to Node is never overruled.

function isGiven(flag: RegExp): boolean {
  return [...process.execArgv, process.env["NODE_OPTIONS"] ?? ""].some((given) => flag.test(given));
}

/**
 * Node 24 lets new objects take up to 192 MiB, and only a flag at its start can lower that. So the process replaces
 * itself, and keeps its ID and its standard streams. A channel to a parent process would not survive.
 */
export function limitYoungGeneration(): void {
  const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
  if (!execve || process.platform !== "linux" || process.connected || process.permission) return;
  if (isGiven(/--m(ax|in).semi.space.size/)) return;
  const args = [process.argv0, "--max-semi-space-size=8", ...process.execArgv, ...process.argv.slice(1)];
  execve(process.execPath, args, process.env);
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

/** The time of a pass is spread over many functions. With V8's default of 920, Node 20 compiles for longer than it saves. */
export function limitInlining(): void {
  if (!isGiven(/--max.inlined.bytecode.size/)) setFlagsFromString("--max-inlined-bytecode-size-cumulative=300");
}
