import { Command, InvalidArgumentError, Option } from "commander";
import type { LogLevel } from "../runtime/log.js";
import { shutdownSignal } from "./shutdown-signal.js";

interface RunFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string[];
  controllers?: string[];
  logLevel?: LogLevel;
}

export function logLevelOption(): Option {
  const levels: LogLevel[] = ["debug", "info", "warn", "error", "silent"];
  return new Option("--log-level <level>", "the least severe level that the operator logs").choices(levels);
}

/** Collects a flag that may be repeated, or list its values with commas. An empty one must not come to mean "all". */
function names(value: string, earlier: string[] = []): string[] {
  const given = value.split(",").map((name) => name.trim());
  if (given.includes("")) throw new InvalidArgumentError("A name is empty.");
  return [...new Set([...earlier, ...given])];
}

export function runCommand(): Command {
  return new Command("run")
    .summary("run an operator against a cluster")
    .description("Run an operator against a cluster until SIGTERM or SIGINT. A second signal ends it at once.")
    .argument("<file>", "the module whose default export is the operator")
    .option("--kubeconfig <file>", "default: KUBECONFIG, else the pod's service account, else ~/.kube/config")
    .option("--context <name>", "default: the kubeconfig's current context")
    .option("-n, --namespace <name>", "watch only this namespace; may be repeated (default: all)", names)
    .option("--controllers <a,b>", "run only these controllers (default: all)", names)
    .addOption(logLevelOption())
    .action(run);
}

async function run(file: string, { namespace, ...flags }: RunFlags): Promise<void> {
  const signalled = shutdownSignal().then(() => undefined);
  const starting = import("./load-operator.js")
    .then(({ loadOperator }) => loadOperator(file))
    .then((operator) => operator.start({ ...flags, namespaces: namespace }));
  // Until it has connected, an operator has no pass to finish.
  const running = await Promise.race([starting, signalled]);
  if (!running) return;
  // `dev` listens for this. A failure to get ready is reported through `stopped`.
  running.ready.then(
    () => process.connected && process.send?.("ready"),
    () => {},
  );
  await Promise.race([running.stopped, signalled.then(() => running.stop())]);
}
