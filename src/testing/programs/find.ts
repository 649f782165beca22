import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { fillOnce } from "./cache.ts";
import { condaCandidates, installWithConda } from "./conda.ts";
import { installReleases, officialSites, type DownloadSites } from "./releases.ts";

export interface ProgramOptions {
  /**
   * A folder with etcd, kube-apiserver, kube-controller-manager and kubectl. If given, nothing is installed.
   * Default: `LASTRITES_BIN_DIR`.
   */
  binDir?: string;
  /** The Kubernetes release to install. Default: `LASTRITES_KUBE_VERSION`, else 1.34.3. */
  version?: string;
  /** Called with each line of progress while programs are installed. Default: standard error. */
  onProgress?: (line: string) => void;
}

/** The machine and the download sites. Tests pass their own, so that they reach no real site. */
interface Host {
  env: NodeJS.ProcessEnv;
  platform: string;
  arch: string;
  sites: DownloadSites;
}

const DEFAULT_VERSION = "1.34.3";
const REQUIRED_PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

const thisHost = (): Host => ({
  env: process.env,
  platform: process.platform,
  arch: process.arch,
  sites: officialSites,
});

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const missingFrom = (dir: string, names: string[]) => names.filter((name) => !isProgram(join(dir, name)));

/** The folder with the programs: the user's, else our cache, filled from conda-forge or else the official releases. */
export async function findPrograms(options: ProgramOptions = {}, host: Host = thisHost()): Promise<string> {
  const { env, platform, arch } = host;
  if (platform === "win32") {
    throw new LastritesError("ProgramsMissing", "A local control plane needs Linux or macOS. On Windows, use WSL.");
  }
  const named = options.binDir || env.LASTRITES_BIN_DIR;
  if (named) return checkedFolder(resolve(named), options.binDir ? "binDir" : "LASTRITES_BIN_DIR");

  const version = parseVersion(options.version || env.LASTRITES_KUBE_VERSION || DEFAULT_VERSION);
  const { onProgress = (line) => console.error(line) } = options;
  const { XDG_CACHE_HOME: xdg = "" } = env;
  const cache = isAbsolute(xdg) ? xdg : join(env.HOME || homedir(), ".cache");
  const target = join(cache, "lastrites", `kubernetes-${version}-${platform}-${arch}`);
  const missing = (prefix: string) => missingFrom(join(prefix, "bin"), [...REQUIRED_PROGRAMS, "helm"]);

  await fillOnce(target, {
    isComplete: () => missing(target).length === 0,
    onProgress,
    async fill(workspace) {
      onProgress(`Installing Kubernetes ${version}, etcd and Helm in ${target}. This is done once.`);
      const context = { version, workspace, onProgress, env };
      const tools = condaCandidates(env).flatMap((paths) => paths.find(isProgram) ?? []);
      const installers = tools.map((tool) => (prefix: string) => installWithConda(tool, prefix, context));
      const failures = tools.length > 0 ? [] : ["None of micromamba, mamba and conda is on PATH."];
      if (platform === "linux") installers.push((prefix) => installReleases(host.sites, arch, prefix, context));
      else failures.push("Kubernetes publishes its servers for Linux only.");

      for (const [index, install] of installers.entries()) {
        const prefix = join(workspace.dir, String(index));
        try {
          await install(prefix);
          if (missing(prefix).length === 0) return prefix;
          failures.push(`What was installed lacks ${missing(prefix).join(", ")}.`);
        } catch (error) {
          failures.push(messageOf(error));
        }
        if (index < installers.length - 1) onProgress("That failed. Trying another way.");
      }
      throw installFailed(version, failures);
    },
  });
  return join(target, "bin");
}

function checkedFolder(dir: string, source: string): string {
  const missing = missingFrom(dir, REQUIRED_PROGRAMS);
  if (missing.length === 0) return dir;
  const message = `${source} names ${dir}, which has no executable ${missing.join(", ")}.`;
  throw new LastritesError("ProgramsMissing", `${message} Add what is missing, or unset it to have all installed.`);
}

function parseVersion(text: string): string {
  const [, version] = /^v?(\d+\.\d+\.\d+)$/.exec(text.trim()) ?? [];
  if (version) return version;
  const message = `${JSON.stringify(text)} is not a Kubernetes release. Give all three numbers, as in ${DEFAULT_VERSION}.`;
  throw new LastritesError("InvalidVersion", message);
}

function installFailed(version: string, failures: string[]): LastritesError {
  const lines = [
    `Could not install Kubernetes ${version}.`,
    ...failures.map((failure) => `  ${failure.replaceAll("\n", "\n    ")}`),
    "Do one of these, and try again:",
    "  - Install micromamba, mamba or conda, and check that it can reach conda-forge.",
    `  - Put ${REQUIRED_PROGRAMS.join(", ")} in one folder, and name it in LASTRITES_BIN_DIR.`,
  ];
  return new LastritesError("ProgramsMissing", lines.join("\n"));
}
