import { Command, Option } from "commander";
import type { LogLevel } from "../telemetry/log.js";
import { certificateFolder, webhookPort } from "../webhooks/configuration.js";
import { names } from "./name-list.js";
import { selectorOption } from "./selector-option.js";
import { shutdownSignal } from "./shutdown-signal.js";
import { limitHeapGrowth, limitInlining, simplifyYoungCollections, stopPretenuring } from "./v8-flags.js";

export interface OperatorFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string[];
  controllers?: string[];
  selector?: string;
}

interface RunFlags extends OperatorFlags {
  logLevel?: LogLevel;
  leaderElect?: boolean;
  metricsBindAddress: string;
  healthProbeBindAddress: string;
  webhookBindAddress: string;
  webhookCertDir: string;
}

export function logLevelOption(): Option {
  const levels: LogLevel[] = ["debug", "info", "warn", "error", "silent"];
  return new Option("--log-level <level>", "the least severe level that the operator logs").choices(levels);
}

/** Adds the ways of saying which operator is meant, in which cluster, and which share of its work. */
export function withOperatorFlags(command: Command): Command {
  return command
    .argument("<file>", "the module whose default export is the operator")
    .option("--kubeconfig <file>", "default: KUBECONFIG, else the pod's service account, else ~/.kube/config")
    .option("--context <name>", "default: the kubeconfig's current context")
    .option("-n, --namespace <name>", "watch only this namespace; may be repeated (default: all)", names)
    .option("--controllers <a,b>", "run only these controllers (default: all)", names)
    .addOption(selectorOption());
}

export function runCommand(): Command {
  return withOperatorFlags(new Command("run"))
    .summary("run an operator against a cluster")
    .description("Run an operator against a cluster until SIGTERM or SIGINT. A second signal ends it at once.")
    .option("--leader-elect", "run passes only while holding a Lease, and stand by otherwise")
    .option("--metrics-bind-address <address>", "where to serve /metrics; 0 for nowhere", ":8080")
    .option("--health-probe-bind-address <address>", "where to serve /healthz and /readyz; 0 for nowhere", ":8081")
    .option(
      "--webhook-bind-address <address>",
      "where to serve conversion and admission, if it has any; 0 for nowhere",
      `:${webhookPort}`,
    )
    .option("--webhook-cert-dir <folder>", "the folder with tls.crt and tls.key for those", certificateFolder)
    .addOption(logLevelOption())
    .action(run);
}

async function run(file: string, { namespace, ...flags }: RunFlags): Promise<void> {
  // While the caches fill, a full collection finds little to free.
  limitHeapGrowth(60);
  stopPretenuring();
  limitInlining();
  simplifyYoungCollections();
  const signalled = shutdownSignal().then(() => undefined);
  const starting = import("./load-operator.js")
    .then(({ loadOperator }) => loadOperator(file))
    .then((operator) => operator.start({ ...flags, namespaces: namespace }));
  // Until it has connected, an operator has no pass to finish.
  const running = await Promise.race([starting, signalled]);
  if (!running) return;
  running.ready.then(
    () => {
      limitHeapGrowth(35);
      // `dev` listens for this.
      if (process.connected) process.send?.("ready");
    },
    // It is reported through `stopped`.
    () => {},
  );
  await Promise.race([running.stopped, signalled.then(() => running.stop())]);
}
