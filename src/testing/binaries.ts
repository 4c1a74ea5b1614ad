import { accessSync, constants, existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { type Archive, envtestArchive, unpackArchive } from "./envtest-archive.js";
import { Workspace } from "./workspace.js";

export interface Binaries {
  etcd: string;
  apiServer: string;
  kubectl: string;
  /** The envtest archive has none. */
  controllerManager: string | undefined;
}

export interface BinarySources {
  env: NodeJS.ProcessEnv;
  report: (line: string) => void;
  /** Default: the envtest release for this platform. */
  archive?: Archive;
}

const condaVersion = "1.34.3";
const condaPackages = [`kubernetes-server=${condaVersion}`, `kubernetes-client=${condaVersion}`, "etcd"];

/** The control plane's programs: from `KUBEBUILDER_ASSETS`, else from the user's cache, which is filled if need be. */
export async function findBinaries({ env, report, archive }: BinarySources): Promise<Binaries> {
  if (env.KUBEBUILDER_ASSETS) {
    return binariesIn(resolve(env.KUBEBUILDER_ASSETS), "Correct KUBEBUILDER_ASSETS, or unset it to use the cache.");
  }
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "trueup");
  const platform = `${process.platform}-${process.arch}`;

  const fromConda = join(cache, `kubernetes-${condaVersion}-${platform}`);
  const installer = ["micromamba", "mamba", "conda"].map((name) => onPath(name, env)).find(Boolean);
  if (existsSync(fromConda)) return cachedBinaries(fromConda);
  if (installer) {
    return fillCache(fromConda, async (workspace, prefix) => {
      report(`Installing ${condaPackages.join(", ")} from conda-forge into ${fromConda}. This happens once.`);
      const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
      const onLine = (line: string): void => void (line.trim() && report(`  ${line.trim()}`));
      // The prefix is about to be renamed, so it has no place in the user's list of environments.
      const options = { env: { ...env, CONDA_REGISTER_ENVS: "false" }, onLine };
      await workspace.run(installer, [...args, ...condaPackages], options).succeeded();
    });
  }

  const source = archive ?? envtestArchive(process.platform, process.arch);
  const fromArchive = join(cache, `envtest-${source.version}-${platform}`);
  if (existsSync(fromArchive)) return cachedBinaries(fromArchive);
  return fillCache(fromArchive, async (workspace, prefix) => {
    report(`Downloading ${source.url} into ${fromArchive}. This happens once.`);
    await unpackArchive(source, workspace, join(prefix, "bin"), report);
  });
}

/** An entry appears whole, by one rename. Of several processes that fill it at once, the first to finish wins. */
async function fillCache(
  entry: string,
  install: (workspace: Workspace, prefix: string) => Promise<void>,
): Promise<Binaries> {
  await mkdir(dirname(entry), { recursive: true });
  const workspace = await Workspace.create(dirname(entry), "partial-");
  try {
    const prefix = join(workspace.path, "prefix");
    await install(workspace, prefix);
    binariesIn(join(prefix, "bin"), "The download was incomplete, and has been discarded.");
    await rename(prefix, entry);
  } catch (error) {
    if (!existsSync(entry)) throw error;
  } finally {
    await workspace.close();
  }
  return cachedBinaries(entry);
}

function cachedBinaries(entry: string): Binaries {
  return binariesIn(join(entry, "bin"), `Delete ${entry} to have it installed again.`);
}

function binariesIn(folder: string, advice: string): Binaries {
  const missing = ["etcd", "kube-apiserver", "kubectl"].filter((name) => !isExecutable(join(folder, name)));
  if (missing.length > 0) throw new Error(`${folder} has no executable ${missing.join(", ")}. ${advice}`);
  return {
    etcd: join(folder, "etcd"),
    apiServer: join(folder, "kube-apiserver"),
    kubectl: join(folder, "kubectl"),
    controllerManager: [join(folder, "kube-controller-manager")].find(isExecutable),
  };
}

function onPath(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
