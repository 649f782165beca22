import { existsSync } from "node:fs";
import { join } from "node:path";
import { fillOnce } from "../../src/testing/programs/cache.ts";
import { condaCandidates } from "../../src/testing/programs/conda.ts";
import { run } from "../../src/testing/programs/install-context.ts";

/** Installs programs beside the control plane's, once, and gives their folder. `packages` is by the program's name. */
export async function installFromCondaForge(name: string, version: string, packages: Record<string, string>) {
  const cache = process.env.XDG_CACHE_HOME || join(process.env.HOME!, ".cache");
  const target = join(cache, "lastrites", `${name}-${version}-${process.platform}-${process.arch}`);
  const onProgress = (line: string) => console.error(line);
  await fillOnce(target, {
    isComplete: () => Object.keys(packages).every((program) => existsSync(join(target, "bin", program))),
    onProgress,
    async fill(workspace) {
      const tool = condaCandidates(process.env).flat().find(existsSync);
      if (!tool) throw new Error(`${name} is installed from conda-forge: put micromamba, mamba or conda on PATH.`);
      onProgress(`Installing ${name} ${version} in ${target}. This is done once.`);
      const prefix = join(workspace.dir, "prefix");
      const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
      const context = { version, env: process.env, workspace, onProgress };
      await run(context, tool, ["create", ...flags, ...Object.values(packages)]);
      return prefix;
    },
  });
  return join(target, "bin");
}
