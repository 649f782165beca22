import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { LastritesError } from "../../model/errors.ts";

export interface ProgramOptions {
  /** A folder with etcd, kube-apiserver, kube-controller-manager and kubectl. Default: `LASTRITES_BIN_DIR`. */
  binDir?: string;
}

export async function findPrograms(options: ProgramOptions = {}): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "lastrites");
  const dir =
    options.binDir ||
    process.env.LASTRITES_BIN_DIR ||
    join(cache, `kubernetes-1.34.3-${process.platform}-${process.arch}`);
  const missing = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"].filter(
    (name) => !existsSync(join(dir, name)),
  );
  if (missing.length > 0) throw new LastritesError("ProgramsMissing", `${dir} lacks ${missing.join(", ")}.`);
  return dir;
}
