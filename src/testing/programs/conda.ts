import { basename, delimiter, isAbsolute, join } from "node:path";
import { type Job, run } from "./job.ts";

/** For each tool, quickest first, where it may be. Their shell set-up often leaves only a variable, and no PATH entry. */
export function condaCandidates(env: NodeJS.ProcessEnv): string[][] {
  const folders = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const named = [env.MAMBA_EXE ?? "", env.CONDA_EXE ?? ""];
  return ["micromamba", "mamba", "conda"].map((tool) => [
    ...folders.map((folder) => join(folder, tool)),
    ...named.filter((path) => basename(path) === tool),
  ]);
}

export async function installWithConda(tool: string, prefix: string, job: Job): Promise<void> {
  const { version, onProgress } = job;
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd", "kubernetes-helm"];
  const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  onProgress(`Fetching from conda-forge with ${basename(tool)}`);
  let seconds = 0;
  const ticker = setInterval(() => onProgress(`  still fetching (${(seconds += 10)} s)`), 10_000);
  try {
    await run(job, tool, ["create", ...flags, ...packages]);
  } finally {
    clearInterval(ticker);
  }
}
