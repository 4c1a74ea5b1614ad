import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { median } from "./figures.js";

export const names = ["trueup", "floor", "go-common", "go-tuned", "client-node", "client-node-kept"] as const;
export type Name = (typeof names)[number];

export interface Tuning {
  floorConcurrency: number;
  peerConcurrency: number;
  /** Node's flags for the trueup contender. */
  nodeFlags: readonly string[];
}

export interface Contender {
  /** Contenders that share a build share this function. */
  build(this: void): Promise<void>;
  command(tuning: Tuning): [file: string, ...args: string[]];
  /** What it logs once its caches are filled. */
  started: string;
  /** What its author wrote, under bench/. */
  sources: string[];
  /** The library whose import is timed, and a folder from which it resolves. */
  library?: { specifier: string; from: string };
}

const bench = fileURLToPath(new URL(".", import.meta.url));
const root = join(bench, "..");
export const buildFolder = join(bench, ".build");
const packageFolder = join(buildFolder, "trueup");
const goProgram = join(buildFolder, "go-peers");
const nodePeer = join(bench, "peers/client-node");
const tsc = join(root, "node_modules/.bin/tsc");

async function run(cwd: string, file: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(file, args, { cwd })).stdout;
  } catch (cause) {
    const { code, message, stdout = "" } = cause as NodeJS.ErrnoException & { stdout?: string };
    const absent = `${file} is not installed. Install it, or leave out the contenders that need it with --only.`;
    throw new Error(code === "ENOENT" ? absent : `${message}${stdout}`, { cause });
  }
}

/** The package as it is published, with the operator inside it, where "trueup" resolves to that build. */
async function buildTrueup(): Promise<void> {
  await rm(packageFolder, { recursive: true, force: true });
  const alone = ["--ignoreConfig", "--noResolve", "--rootDir", ".", "--target", "es2023", "--module", "nodenext"];
  const dist = ["--declaration", "false", "--outDir", join(packageFolder, "dist")];
  await Promise.all([
    cp(join(root, "package.json"), join(packageFolder, "package.json")),
    run(root, tsc, "-p", "tsconfig.build.json", "--noCheck", ...dist),
    run(bench, tsc, "operator.ts", ...alone, "--noCheck", "--outDir", packageFolder),
  ]);
}

async function buildGo(): Promise<void> {
  await run(join(bench, "peers/go"), "go", "build", "-o", goProgram, ".");
}

async function buildClientNode(): Promise<void> {
  // npm writes this file last.
  if (!existsSync(join(nodePeer, "node_modules/.package-lock.json"))) await run(nodePeer, "npm", "ci");
  await run(nodePeer, tsc, "-p", ".");
}

function inGo(style: string, concurrency: "floorConcurrency" | "peerConcurrency"): Contender {
  return {
    build: buildGo,
    command: (tuning) => [goProgram, `--style=${style}`, `--concurrency=${tuning[concurrency]}`],
    started: "Starting workers",
    sources: ["start.go", "bundle.go", `${style}.go`].map((file) => `peers/go/${file}`),
  };
}

function withClientNode(...extras: "keep-alive"[]): Contender {
  return {
    build: buildClientNode,
    command: ({ peerConcurrency }) => [
      process.execPath,
      join(nodePeer, "dist/operator.js"),
      `${peerConcurrency}`,
      ...extras,
    ],
    started: "Starting workers",
    sources: ["operator", "queue", ...extras].map((file) => `peers/client-node/${file}.ts`),
  };
}

export const contenders: Record<Name, Contender> = {
  trueup: {
    build: buildTrueup,
    command: ({ nodeFlags }) => [
      process.execPath,
      ...nodeFlags,
      join(packageFolder, "dist/cli/main.js"),
      "run",
      join(packageFolder, "operator.js"),
      "--metrics-bind-address=0",
      "--health-probe-bind-address=0",
    ],
    started: '"Running"',
    sources: ["operator.ts"],
    library: { specifier: "trueup", from: packageFolder },
  },
  floor: inGo("floor", "floorConcurrency"),
  "go-common": inGo("common", "peerConcurrency"),
  "go-tuned": inGo("tuned", "peerConcurrency"),
  "client-node": { ...withClientNode(), library: { specifier: "@kubernetes/client-node", from: nodePeer } },
  "client-node-kept": withClientNode("keep-alive"),
};

export async function build(chosen: readonly Name[]): Promise<void> {
  await Promise.all([...new Set(chosen.map((name) => contenders[name].build))].map((each) => each()));
}

/** Lines that are neither blank nor comments. */
export async function linesOfCode({ sources }: Contender): Promise<number> {
  const texts = await Promise.all(sources.map((file) => readFile(join(bench, file), "utf8")));
  return texts.flatMap((text) => text.split("\n")).filter((line) => !/^\s*($|\/\/|\/?\*[ */])/.test(line)).length;
}

/** The median of three imports, each in a new process. Node's own start is not counted. */
export async function importSeconds({ specifier, from }: NonNullable<Contender["library"]>): Promise<number> {
  const script = "const t = performance.now(); await import(process.argv[1]); console.log(performance.now() - t)";
  const times: number[] = [];
  while (times.length < 3) {
    times.push(Number(await run(from, process.execPath, "--input-type=module", "-e", script, specifier)) / 1000);
  }
  return median(times);
}

/** The versions of the libraries and compilers behind the chosen peers, once they are built. */
export async function peerVersions(chosen: readonly Name[]): Promise<Record<string, string>> {
  const versions: Record<string, string> = {};
  if (chosen.some((name) => contenders[name].build === buildGo)) {
    const info = await run(bench, "go", "version", "-m", goProgram);
    versions.go = /: go(\S+)/.exec(info)?.[1] ?? "unknown";
    versions["controller-runtime"] = /controller-runtime\tv(\S+)/.exec(info)?.[1] ?? "unknown";
  }
  if (chosen.some((name) => contenders[name].build === buildClientNode)) {
    const manifest = await readFile(join(nodePeer, "node_modules/@kubernetes/client-node/package.json"), "utf8");
    versions["client-node"] = (JSON.parse(manifest) as { version: string }).version;
  }
  return versions;
}
