import { spawn } from "node:child_process";
import { z } from "zod";
import { checkedCredential, CredentialSource, type Credential } from "./credentials.js";

export interface ExecPlugin {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  apiVersion: string;
  installHint?: string | undefined;
  cluster?: object | undefined;
  /** Default: 60. */
  timeoutSeconds?: number;
}

const outputLimit = 1024 * 1024;
const renewalMarginMs = 10_000;

const text = z.string().nullish();
const outputSchema = z.object({
  apiVersion: z.string(),
  kind: z.literal("ExecCredential"),
  status: z.object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text }),
});

/** Credentials that a program prints. It first runs for the first request. */
export function execCredentials(plugin: ExecPlugin): CredentialSource {
  return new CredentialSource((_previous, signal) =>
    run(plugin, signal)
      .then((output) => credentialOf(output, plugin))
      .catch((error: Error) => {
        throw new Error(`exec plugin ${plugin.command}: ${error.message}`);
      }),
  );
}

function run(plugin: ExecPlugin, signal: AbortSignal): Promise<string> {
  const { command, args, env, apiVersion, cluster, installHint, timeoutSeconds = 60 } = plugin;
  const info = JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive: false, cluster } });
  // Plugins are often wrapper scripts. A process group lets us end what they started too.
  const grouped = process.platform !== "win32";
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = spawn(command, args, {
      env: { ...env, KUBERNETES_EXEC_INFO: info },
      // Standard error is for the person (a login link, say), and stays out of errors, which reach statuses.
      stdio: ["ignore", "pipe", "inherit"],
      detached: grouped,
    });
    let output = "";
    let failure: string | undefined;
    const kill = (reason: string): void => {
      failure ??= reason;
      child.stdout.destroy();
      try {
        if (child.pid) process.kill(grouped ? -child.pid : child.pid, "SIGKILL");
      } catch {
        // It has exited already.
      }
    };
    const onAbort = (): void => kill("stopped");
    const timer = setTimeout(kill, timeoutSeconds * 1000, `did not finish within ${timeoutSeconds} s`);
    signal.addEventListener("abort", onAbort);
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      output += chunk;
      if (output.length > outputLimit) kill("printed more than 1 MiB");
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      failure ??= code === "ENOENT" ? `not found. ${installHint ?? ""}`.trim() : `cannot be started (${code})`;
    });
    child.on("close", (code, killedBy) => {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
      if (code === 0 && !failure) resolve(output);
      else reject(new Error(failure ?? `exited with ${killedBy ?? `code ${code}`}; see its standard error`));
    });
  });
}

function credentialOf(output: string, plugin: ExecPlugin): Credential {
  let printed: z.output<typeof outputSchema>;
  try {
    printed = outputSchema.parse(JSON.parse(output));
  } catch {
    throw new Error("did not print an ExecCredential with a status, as JSON");
  }
  if (printed.apiVersion !== plugin.apiVersion) {
    throw new Error(`printed ${printed.apiVersion}, but the kubeconfig asks for ${plugin.apiVersion}`);
  }
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = printed.status;
  if (!token && !cert && !key) throw new Error("printed neither a token nor a client certificate");
  const lifetime = expirationTimestamp ? Date.parse(expirationTimestamp) - Date.now() : Infinity;
  if (Number.isNaN(lifetime)) throw new Error("printed an expirationTimestamp that is not a time");
  return checkedCredential(
    { token: token || undefined, cert: cert || undefined, key: key || undefined },
    Date.now() + lifetime - Math.min(renewalMarginMs, lifetime / 10),
  );
}
