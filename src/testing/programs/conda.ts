import { basename, delimiter, isAbsolute, join } from "node:path";
import { type InstallContext, run } from "./install-context.ts";

/** The paths at which each conda tool may be, quickest tool first. Its shell set-up often sets a variable but not PATH. */
export function condaCandidates(env: NodeJS.ProcessEnv): string[][] {
  const folders = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const named = [env.MAMBA_EXE ?? "", env.CONDA_EXE ?? ""];
  return ["micromamba", "mamba", "conda"].map((tool) => [
    ...folders.map((folder) => join(folder, tool)),
    ...named.filter((path) => basename(path) === tool),
  ]);
}

export async function installWithConda(tool: string, prefix: string, context: InstallContext): Promise<void> {
  const { version, onProgress } = context;
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd", "kubernetes-helm"];
  const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  onProgress(`Fetching from conda-forge with ${basename(tool)}`);
  let seconds = 0;
  const ticker = setInterval(() => onProgress(`  still fetching (${(seconds += 10)} s)`), 10_000);
  try {
    await run(context, tool, ["create", ...flags, ...packages]);
  } finally {
    clearInterval(ticker);
  }
}
