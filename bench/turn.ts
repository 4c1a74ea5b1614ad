import { execFileSync } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setInterval as every, setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/client/api.js";
import { mapConcurrently } from "../src/controller/concurrency.js";
import { ConfigMap, Namespace } from "../src/kinds/index.js";
import { findBinaries } from "../src/testing/control-plane/binaries.js";
import { type ControlPlane, startControlPlane } from "../src/testing/control-plane/control-plane.js";
import { buildFolder, contenders, type Name } from "./contenders.js";
import { delayAccess, type DelayedAccess } from "./delayed-access.js";
import { Driver } from "./driver.js";
import { type Measured, percentile, type Phase, type Run, type Settings } from "./figures.js";
import { calmMs, OperatorProcess } from "./operator-process.js";
import { type Counters, parseCounters, subtract, totalsOf } from "./server-counters.js";
import { profileServer } from "./server-profile.js";
import { appWork } from "./works/app.js";
import { bundleWork } from "./works/bundle.js";
import type { Work, WorkName } from "./works/work.js";

const works: Record<WorkName, Work> = { bundle: bundleWork, app: appWork };
const namespace = "bench";
const driverConcurrency = 16;
const stallSeconds = 60;

type Timing = Pick<Measured, "seconds" | "p50Ms" | "p99Ms">;

export interface TurnOptions {
  contender: Name;
  round: number;
  settings: Settings;
  /** The path of the Node that runs the Node contenders. */
  node: string;
  /** `startup` and `create` always run, since the others build on them. */
  phases: readonly Phase[];
}

/** Where a turn's logs and profiles stay until the same contender and round run again. */
export function turnFolder({ contender, round }: TurnOptions): string {
  return join(buildFolder, "runs", `${contender}-${round}`);
}

/** Takes one contender through the phases, on a control plane of its own. */
export async function takeTurn(options: TurnOptions): Promise<{ run: Run; versions: Record<string, string> }> {
  await rm(turnFolder(options), { recursive: true, force: true });
  await mkdir(turnFolder(options), { recursive: true });
  const plane = await startControlPlane({ resources: [works[options.settings.work].parent], controllers: false });
  const turn = new Turn(plane, options);
  try {
    const { gitVersion } = JSON.parse(await plane.client.text("/version")) as { gitVersion: string };
    return {
      run: await turn.play(),
      versions: { kubernetes: gitVersion.replace(/^v/, ""), etcd: await etcdVersion() },
    };
  } finally {
    await turn.abandon();
    await plane.stop();
  }
}

async function etcdVersion(): Promise<string> {
  const { etcd } = await findBinaries({ env: process.env, report: console.error });
  return /etcd Version: (\S+)/.exec(execFileSync(etcd, ["--version"], { encoding: "utf8" }))?.[1] ?? "unknown";
}

/** The API server writes these ConfigMaps just after it is ready. They must not be put down to a contender. */
async function untilServerIsDone(client: Client): Promise<void> {
  const deadline = performance.now() + stallSeconds * 1000;
  for (const name of ["extension-apiserver-authentication", "kube-apiserver-legacy-service-account-token-tracking"]) {
    while (!(await client.find(ConfigMap, { namespace: "kube-system", name }))) {
      if (performance.now() > deadline) throw new Error(`The API server has not written ConfigMap ${name}.`);
      await sleep(50);
    }
  }
}

async function timed(work: () => Promise<unknown>): Promise<Timing> {
  const start = performance.now();
  await work();
  return { seconds: (performance.now() - start) / 1000 };
}

class Turn {
  readonly #plane: ControlPlane;
  readonly #options: TurnOptions;
  readonly #work: Work;
  readonly #driver: Driver;
  readonly #parents: string[];
  readonly #measured: Run["phases"] = {};
  readonly #over = new AbortController();
  #delayed: DelayedAccess | undefined;
  #process: OperatorProcess | undefined;

  constructor(plane: ControlPlane, options: TurnOptions) {
    this.#plane = plane;
    this.#options = options;
    this.#work = works[options.settings.work];
    this.#driver = new Driver(plane.client, namespace, this.#work);
    this.#parents = Array.from({ length: options.settings.parents }, (_, index) => `parent${index}`);
  }

  async play(): Promise<Run> {
    await this.#plane.client.create(Namespace, { metadata: { name: namespace } });
    await untilServerIsDone(this.#plane.client);
    const { failed } = await this.#driver.watch();
    const { latencyMs } = this.#options.settings;
    if (latencyMs > 0) this.#delayed = await delayAccess(this.#plane, latencyMs, turnFolder(this.#options));
    const script = Promise.race([this.#script(), failed, this.#plane.stopped, this.#watchdog()]);
    await (this.#delayed?.relay.race(script) ?? script);
    const { contender, round } = this.#options;
    return { contender, round, phases: this.#measured };
  }

  async abandon(): Promise<void> {
    this.#over.abort();
    await this.#process?.end("SIGKILL");
    await this.#delayed?.relay.end("SIGKILL");
  }

  async #script(): Promise<void> {
    const driver = this.#driver;
    const { phases, settings } = this.#options;
    if (this.#work.sharedSecret) await driver.rotate();
    const first = await driver.create("first", 0);
    await this.#measure("startup", () => timed(async () => (await this.#start("first")).race(first.ready)));
    await driver.delete("first");

    await Promise.all([
      this.#measure("create", () => this.#toAll((name) => driver.create(name, settings.children))),
      this.#profileServer("server.pprof"),
    ]);
    await driver.verify();
    if (phases.includes("change")) {
      await this.#measure("change", () => this.#toAll((name) => driver.edit(name)));
      await driver.verify();
    }
    if (phases.includes("rotate") && this.#work.sharedSecret) {
      await Promise.all([
        this.#measure("rotate", () => timed(async () => this.#running.race((await driver.rotate()).ready))),
        this.#profileServer("server-rotate.pprof"),
      ]);
      await driver.verify();
    }
    if (phases.includes("restart")) {
      await this.#stop();
      await this.#measure("restart", () => this.#restart());
    }
    if (phases.includes("idle")) await this.#measure("idle", () => timed(() => sleep(settings.idleSeconds * 1000)));
    if (phases.includes("latency")) await this.#measure("latency", () => this.#singleEdits());
    if (this.#measured.restart ?? this.#measured.idle ?? this.#measured.latency) await driver.verify();
    await this.#stop();
  }

  async #profileServer(file: string): Promise<void> {
    if (this.#options.settings.profile !== "server") return;
    await profileServer(this.#plane, join(turnFolder(this.#options), file));
  }

  #toAll(write: (name: string) => Promise<{ ready: Promise<void> }>): Promise<Timing> {
    return timed(async () => {
      const written = await mapConcurrently(this.#parents, driverConcurrency, write);
      await this.#running.race(Promise.all(written.map(({ ready }) => ready)));
    });
  }

  /** An operator with nothing to write gives no sign of having gone through its parents, except that it rests. */
  async #restart(): Promise<Timing> {
    const start = performance.now();
    const started = await this.#start("restarted");
    await started.logs(contenders[this.#options.contender].started);
    return { seconds: ((await this.#rest()).since - start) / 1000 };
  }

  async #singleEdits(): Promise<Timing> {
    const times: number[] = [];
    const { edits, parents } = this.#options.settings;
    const { seconds } = await timed(async () => {
      for (let edit = 0; edit < edits; edit++) {
        const name = `parent${edit % parents}`;
        const one = await timed(async () => this.#running.race((await this.#driver.edit(name)).ready));
        times.push(one.seconds * 1000);
        await sleep(5);
      }
    });
    return { seconds, p50Ms: percentile(times, 50), p99Ms: percentile(times, 99) };
  }

  /** The clock is `work`'s. Requests and CPU count until the operator rests, so passes after Ready are paid for. */
  async #measure(phase: Phase, work: () => Promise<Timing>): Promise<void> {
    const before = await this.#counters();
    const cpuBefore = this.#process?.cpuSeconds ?? 0;
    const relay = this.#delayed?.relay;
    const relayBefore = relay?.cpuSeconds ?? 0;
    const driverBefore = process.cpuUsage();
    const timing = await work();
    const { user, system } = process.cpuUsage(driverBefore);
    const { counters: after } = await this.#rest();
    const requests = subtract(after.requests, before.requests);
    this.#measured[phase] = {
      ...timing,
      cpuSeconds: this.#running.cpuSeconds - cpuBefore,
      peakRssMiB: this.#running.peakRssMiB,
      ...totalsOf(requests),
      serverCpuSeconds: after.cpuSeconds - before.cpuSeconds,
      driverCpuSeconds: (user + system) / 1e6,
      ...(relay && { relayCpuSeconds: relay.cpuSeconds - relayBefore }),
      requests,
    };
  }

  /** Waits until the operator neither computes nor writes. One that waits for a slow server may only seem calm. */
  async #rest(): Promise<{ since: number; counters: Counters }> {
    for (;;) {
      const since = await this.#running.calm();
      const earlier = await this.#counters();
      await sleep(calmMs);
      const counters = await this.#counters();
      const wrote = totalsOf(earlier.requests).writes !== totalsOf(counters.requests).writes;
      if (!wrote) return { since, counters };
    }
  }

  /** The API server's counts, less the driver's own requests. */
  async #counters(): Promise<Counters> {
    const resources = [this.#work.parent, ...this.#work.childKinds].map(({ plural }) => plural);
    for (;;) {
      const own = { ...this.#driver.requests };
      const { requests, cpuSeconds } = parseCounters(await this.#plane.client.text("/metrics"), resources);
      // The driver's watch may have been renewed meanwhile, before or after the server looked.
      if (Object.keys(subtract(this.#driver.requests, own)).length > 0) continue;
      return { requests: subtract(requests, own), cpuSeconds };
    }
  }

  async #start(life: "first" | "restarted"): Promise<OperatorProcess> {
    const { contender, settings, node } = this.#options;
    const cwd = join(turnFolder(this.#options), life);
    await mkdir(cwd, { recursive: true });
    const profiling = { cpu: ["--cpu-prof"], heap: ["--heap-prof", "--heapsnapshot-signal=SIGUSR2"], server: [] };
    const nodeFlags = settings.profile ? profiling[settings.profile] : [];
    const command = contenders[contender].command({ ...settings, node, nodeFlags });
    const { kubeconfig } = this.#delayed ?? this.#plane;
    this.#over.signal.throwIfAborted();
    this.#process = await OperatorProcess.start({ command, kubeconfig, cwd, logFile: join(cwd, "operator.log") });
    return this.#process;
  }

  async #stop(): Promise<void> {
    const { contender, settings } = this.#options;
    const snapshot = contender === "trueup" && settings.profile === "heap";
    if (snapshot) await this.#running.snapshotHeap();
    await this.#running.end("SIGTERM");
    this.#process = undefined;
  }

  get #running(): OperatorProcess {
    if (!this.#process) throw new Error("The operator is not running.");
    return this.#process;
  }

  async #watchdog(): Promise<void> {
    for await (const _ of every(1000, undefined, { signal: this.#over.signal })) {
      if (this.#driver.stalledSeconds > stallSeconds) throw new Error(`No parent became Ready in ${stallSeconds} s.`);
    }
  }
}
