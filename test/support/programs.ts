// Installs the programs that some tests need besides the control plane's, once, in the same cache.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fillOnce } from "../../src/testing/programs/cache.ts";
import { condaCandidates } from "../../src/testing/programs/conda.ts";
import { run, type InstallContext } from "../../src/testing/programs/install-context.ts";

/** Gives the folder that has the programs. `fill` gives a folder in the workspace that has them in `bin`. */
async function installOnce(name: string, programs: string[], fill: (context: InstallContext) => Promise<string>) {
  const cache = process.env.XDG_CACHE_HOME || join(process.env.HOME!, ".cache");
  const target = join(cache, "lastrites", `${name}-${process.platform}-${process.arch}`);
  const onProgress = (line: string) => console.error(line);
  const missingFrom = (folder: string) => programs.filter((program) => !existsSync(join(folder, "bin", program)));
  await fillOnce(target, {
    isComplete: () => missingFrom(target).length === 0,
    onProgress,
    async fill(workspace) {
      onProgress(`Installing ${name} in ${target}. This is done once.`);
      const folder = await fill({ version: name, env: process.env, workspace, onProgress });
      if (missingFrom(folder).length > 0)
        throw new Error(`The packages of ${name} lack ${missingFrom(folder).join()}.`);
      return folder;
    },
  });
  return join(target, "bin");
}

/** Gives the folder of Argo CD and Redis, from conda-forge. */
export function installArgoCd(version: string): Promise<string> {
  return installOnce(`argo-cd-${version}`, ["argocd", "redis-server"], async (context) => {
    const tool = condaCandidates(process.env).flat().find(existsSync);
    if (!tool) throw new Error("Argo CD is installed from conda-forge: put micromamba, mamba or conda on PATH.");
    const prefix = join(context.workspace.dir, "prefix");
    const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
    await run(context, tool, ["create", ...flags, `argocd-cli=${version}`, "redis-server"]);
    return prefix;
  });
}

const onPath = (program: string) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);

/**
 * Gives the promtool on PATH, or else that of Debian or Ubuntu: conda-forge's Prometheus has none. The package is only
 * unpacked, which needs no root and starts no server.
 */
export async function findPromtool(): Promise<string> {
  const installed = onPath("promtool");
  if (installed) return installed;
  const bin = await installOnce("promtool", ["promtool"], async (context) => {
    if (!onPath("apt-get")) throw new Error("The tests of the alert rules need promtool on PATH.");
    const { dir } = context.workspace;
    mkdirSync(join(dir, "lists/partial"), { recursive: true });
    const aptGet = (...words: string[]) =>
      run(context, "env", ["-C", dir, "apt-get", `-oDir::State::Lists=${dir}/lists`, `-oDir::Cache=${dir}`, ...words]);
    await aptGet("update");
    // Before Debian 13, promtool is part of the package prometheus.
    await aptGet("download", "promtool").catch(() => aptGet("download", "prometheus"));
    const archive = readdirSync(dir).find((file) => file.endsWith(".deb"))!;
    await run(context, "dpkg-deb", ["--extract", join(dir, archive), join(dir, "root")]);
    return join(dir, "root/usr");
  });
  return join(bin, "promtool");
}
