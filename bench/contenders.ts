import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { median } from "./figures.js";
import { hasMarks, type Style, type StyleName, styles } from "./peers/bare-node/styles.js";
import type { WorkName } from "./works/work.js";

export const names = [
  "trueup",
  "floor",
  "go-common",
  "go-tuned",
  "client-node",
  "client-node-kept",
  "bare-node",
  "bare-node-apply",
  "bare-node-marked",
  "bare-node-guarded",
  "bare-node-guarded-post",
  "bare-node-ordered",
] as const;
export type Name = (typeof names)[number];

/** They run only when asked for. */
export const controls: readonly Name[] = names.filter((name) => name.startsWith("bare-node"));

export interface Tuning {
  work: WorkName;
  /** The path of the Node that runs the Node contenders. */
  node: string;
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
  sources: Record<WorkName, string[]>;
  /** The library whose import is timed, and a folder from which it resolves. */
  library?: { specifier: string; from: string };
}

const bench = fileURLToPath(new URL(".", import.meta.url));
const root = join(bench, "..");
export const buildFolder = join(bench, ".build");
const packageFolder = join(buildFolder, "trueup");
const goProgram = join(buildFolder, "go-peers");
const nodePeer = join(bench, "peers/client-node");
const bareFolder = join(buildFolder, "bare-node");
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
    run(bench, tsc, "operator.ts", "app-operator.ts", ...alone, "--noCheck", "--outDir", packageFolder),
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

async function buildBareNode(): Promise<void> {
  await run(join(bench, "peers/bare-node"), tsc, "-p", ".", "--outDir", bareFolder);
}

function inGo(style: "floor" | "common" | "tuned"): Contender {
  const concurrency = style === "floor" ? "floorConcurrency" : "peerConcurrency";
  const files = (...own: string[]): string[] => ["start", "parent", style, ...own].map((file) => `peers/go/${file}.go`);
  const shapes = style === "common" ? [] : ["app_children"];
  return {
    build: buildGo,
    command: (tuning) => [
      goProgram,
      `--style=${style}`,
      `--work=${tuning.work}`,
      `--concurrency=${tuning[concurrency]}`,
    ],
    started: "Starting workers",
    sources: { bundle: files("bundle", `${style}_bundle`), app: files("app", `${style}_app`, ...shapes) },
  };
}

function withClientNode(...extras: "keep-alive"[]): Contender {
  const shared = ["controller", "queue", ...extras, "../status"].map((file) => `peers/client-node/${file}.ts`);
  return {
    build: buildClientNode,
    command: ({ node, work, peerConcurrency }) => [
      node,
      join(nodePeer, `dist/client-node/${work}.js`),
      `${peerConcurrency}`,
      ...extras,
    ],
    started: "Starting workers",
    sources: {
      bundle: [...shared, "peers/client-node/bundle.ts"],
      app: [...shared, "peers/client-node/app.ts", "peers/app-children.ts"],
    },
  };
}

function inBareNode(name: StyleName): Contender {
  const style: Style = styles[name];
  const extras = [...(hasMarks(style) ? ["marks"] : []), ...(style.isGuarded ? ["guards"] : [])];
  const shared = ["api", "arguments", "script", "styles", ...extras, "../status"].map(
    (file) => `peers/bare-node/${file}.ts`,
  );
  return {
    build: buildBareNode,
    command: ({ node, work, floorConcurrency, peerConcurrency }) => [
      node,
      join(bareFolder, `bare-node/${work}.js`),
      `${style.isOrdered ? peerConcurrency : floorConcurrency}`,
      name,
      `${floorConcurrency}`,
    ],
    started: "Starting workers",
    sources: {
      bundle: [...shared, "peers/bare-node/bundle.ts"],
      app: [...shared, "peers/bare-node/app.ts", "peers/app-children.ts"],
    },
  };
}

export const contenders: Record<Name, Contender> = {
  trueup: {
    build: buildTrueup,
    command: ({ node, nodeFlags, work }) => [
      node,
      ...nodeFlags,
      join(packageFolder, "dist/cli/main.js"),
      "run",
      join(packageFolder, work === "app" ? "app-operator.js" : "operator.js"),
      "--metrics-bind-address=0",
      "--health-probe-bind-address=0",
    ],
    started: '"Running"',
    sources: { bundle: ["operator.ts"], app: ["app-operator.ts"] },
    library: { specifier: "trueup", from: packageFolder },
  },
  floor: inGo("floor"),
  "go-common": inGo("common"),
  "go-tuned": inGo("tuned"),
  "client-node": { ...withClientNode(), library: { specifier: "@kubernetes/client-node", from: nodePeer } },
  "client-node-kept": withClientNode("keep-alive"),
  "bare-node": inBareNode("post"),
  "bare-node-apply": inBareNode("apply"),
  "bare-node-marked": inBareNode("marked"),
  "bare-node-guarded": inBareNode("guarded"),
  "bare-node-guarded-post": inBareNode("guarded-post"),
  "bare-node-ordered": inBareNode("ordered"),
};

export async function build(chosen: readonly Name[]): Promise<void> {
  await Promise.all([...new Set(chosen.map((name) => contenders[name].build))].map((each) => each()));
}

/** Lines that are neither blank nor comments. */
export async function linesOfCode({ sources }: Contender, work: WorkName): Promise<number> {
  const texts = await Promise.all(sources[work].map((file) => readFile(join(bench, file), "utf8")));
  return texts.flatMap((text) => text.split("\n")).filter((line) => !/^\s*($|\/\/|\/?\*[ */])/.test(line)).length;
}

/** The median of three imports, each in a new process. Node's own start is not counted. */
export async function importSeconds(
  { specifier, from }: NonNullable<Contender["library"]>,
  node: string,
): Promise<number> {
  const script = "const t = performance.now(); await import(process.argv[1]); console.log(performance.now() - t)";
  const times: number[] = [];
  while (times.length < 3) {
    times.push(Number(await run(from, node, "--input-type=module", "-e", script, specifier)) / 1000);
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
