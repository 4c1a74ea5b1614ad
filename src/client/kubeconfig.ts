import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { shownPath, storedCredentials, type CredentialSource } from "./credentials.js";
import { execCredentials } from "./exec-plugin.js";
import { kubeconfigError, type ClusterEntry, type KubeconfigFile, type UserEntry } from "./kubeconfig-file.js";
import { isLoopback, parseProxyUrl, proxyFromEnvironment } from "./proxy-environment.js";
import type { Endpoint, Target } from "./target.js";

/** Follows a context to its cluster and user. Of several files, the first to define a name wins. */
export async function targetOfContext(
  files: KubeconfigFile[],
  chosen: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Target> {
  const paths = files.map((file) => file.path).join(", ");

  function lookUp<E extends { name: string }>(noun: string, name: string, list: (file: KubeconfigFile) => E[]) {
    const entries = files.flatMap((file) => list(file).map((entry) => ({ ...entry, path: file.path })));
    const found = entries.find((entry) => entry.name === name);
    if (found) return found;
    const known = [...new Set(entries.map((entry) => `"${entry.name}"`))].join(", ") || "none";
    throw kubeconfigError(paths, `no ${noun} is named "${name}" (defined: ${known})`);
  }

  const name = chosen ?? files.find((file) => file["current-context"])?.["current-context"];
  if (name === undefined) throw kubeconfigError(paths, "current-context is not set, and no context was chosen");
  const { context } = lookUp("context", name, (file) => file.contexts);
  const cluster = lookUp("cluster", context.cluster ?? "", (file) => file.clusters);
  const user = context.user === undefined ? undefined : lookUp("user", context.user, (file) => file.users);

  const endpoint = await within("cluster", cluster, (directory) => endpointOf(cluster.cluster, directory, env));
  const anonymous = { credentials: await storedCredentials({}), headers: {} };
  // A credential never crosses a network in clear text.
  const confidential = endpoint.server.protocol === "https:" || (isLoopback(endpoint.server) && !endpoint.proxy);
  const identity = user
    ? await within("user", user, async (directory) => ({
        headers: impersonationOf(user.user),
        credentials: confidential
          ? await credentialsOf(user.user, directory, execClusterInfo(cluster.cluster, endpoint), env)
          : anonymous.credentials,
      }))
    : anonymous;
  return { ...endpoint, ...identity, namespace: context.namespace ?? "default" };
}

/** Reads an entry from its own file's directory, and blames that file and entry for a failure. */
function within<T>(
  noun: string,
  { name, path }: { name: string; path: string },
  read: (directory: string) => Promise<T>,
): Promise<T> {
  return read(dirname(path)).catch((error: Error) => {
    throw kubeconfigError(path, `${noun} "${name}": ${error.message}`);
  });
}

async function endpointOf(cluster: ClusterEntry, directory: string, env: NodeJS.ProcessEnv): Promise<Endpoint> {
  const address = cluster.server?.trim();
  if (!address) throw new Error("server is not set");
  const server = URL.parse(address.includes("://") ? address : `https://${address}`);
  if (!server || !/^https?:$/.test(server.protocol)) throw new Error("server is not an http or https URL");

  const file = cluster["certificate-authority"];
  const ca =
    decode(cluster["certificate-authority-data"]) ??
    (file &&
      (await readFile(resolve(directory, file), "utf8").catch((error: NodeJS.ErrnoException) => {
        throw new Error(`cannot read certificate-authority ${shownPath(resolve(directory, file))} (${error.code})`);
      })));
  const insecure = cluster["insecure-skip-tls-verify"];
  if (ca !== undefined && insecure)
    throw new Error("set a certificate authority or insecure-skip-tls-verify, not both");
  if (ca !== undefined && !isCertificate(ca)) {
    throw new Error("the certificate authority is not a PEM certificate (in base64, for certificate-authority-data)");
  }
  const proxyUrl = cluster["proxy-url"];
  const proxy = proxyUrl ? parseProxyUrl("proxy-url", proxyUrl) : proxyFromEnvironment(server, env);
  return { server, ca, insecure, serverName: cluster["tls-server-name"], proxy };
}

async function credentialsOf(
  user: UserEntry,
  directory: string,
  cluster: object,
  env: NodeJS.ProcessEnv,
): Promise<CredentialSource> {
  const locate = (path: string | undefined): string | undefined => path && resolve(directory, path);
  const stored = {
    token: user.token,
    tokenFile: locate(user.tokenFile),
    basic: user.username && `${user.username}:${user.password ?? ""}`,
    cert: decode(user["client-certificate-data"]),
    certFile: locate(user["client-certificate"]),
    key: decode(user["client-key-data"]),
    keyFile: locate(user["client-key"]),
  };
  if (Object.values(stored).some((value) => value !== undefined)) return storedCredentials(stored);
  if (user["auth-provider"]) throw new Error("auth-provider is not supported. Use the provider's exec plugin.");
  if (!user.exec) return storedCredentials({});

  const { command, apiVersion, interactiveMode, provideClusterInfo, args, installHint } = user.exec;
  if (!command) throw new Error("exec.command is not set");
  if (!apiVersion || !/^client\.authentication\.k8s\.io\/v1(beta1)?$/.test(apiVersion)) {
    throw new Error("exec.apiVersion must be client.authentication.k8s.io/v1 or client.authentication.k8s.io/v1beta1");
  }
  if (interactiveMode === "Always") throw new Error("exec.interactiveMode is Always, but plugins get no terminal");
  return execCredentials({
    // A bare name is looked up in PATH.
    command: basename(command) === command ? command : resolve(directory, command),
    args,
    env: { ...env, ...Object.fromEntries(user.exec.env.map(({ name, value }) => [name, value])) },
    apiVersion,
    installHint,
    cluster: provideClusterInfo ? cluster : undefined,
  });
}

function execClusterInfo(cluster: ClusterEntry, { ca }: Endpoint): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function impersonationOf(user: UserEntry): Target["headers"] {
  const wanted: [string, string[]][] = [
    ["user", user.as ? [user.as] : []],
    ["uid", user["as-uid"] ? [user["as-uid"]] : []],
    ["group", user["as-groups"]],
    ...Object.entries(user["as-user-extra"]).map(([key, values]): [string, string[]] => [
      `extra-${encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29")}`,
      values,
    ]),
  ];
  const given = wanted.filter(([, values]) => values.length > 0);
  if (given.length > 0 && !user.as) throw new Error('as-uid, as-groups and as-user-extra need "as" to name a user');
  // Node sends a header's characters as single bytes, and the server reads them as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString("latin1");
  return Object.fromEntries(given.map(([key, values]) => [`impersonate-${key}`, values.map(asBytes)]));
}

function decode(base64: string | undefined): string | undefined {
  return base64 && Buffer.from(base64, "base64").toString();
}

function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}
