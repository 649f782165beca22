import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { messageOf } from "../../model/errors.ts";
import { invalidKubeconfig, USER_FILES, type Environment, type Kubeconfig } from "./kubeconfig.ts";
import { parseKubeconfig } from "./parse.ts";

const READ_FAILURES: Record<string, string> = {
  ENOENT: "no such file",
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  ENAMETOOLONG: "the name is too long",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text; save it as UTF-8",
};

/** `what` names the file in an error, such as "the token file". */
export function readText(path: string, what: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const reason = READ_FAILURES[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
    throw invalidKubeconfig(`cannot read ${what} ${showPath(path)}: ${reason}`);
  }
}

/** The path for an error message, unless it looks like a key or a kubeconfig that was pasted in place of a path. */
export function showPath(path: string): string {
  return /\n|LS0tLS1CRUdJT|eyJ[\w-]+\.|[^/]{256}/.test(path) ? "(the value given is content, not a path)" : path;
}

/** Where kubectl looks when it is not given `--kubeconfig`. */
export function searchPath(env: Environment): string[] {
  if (env.KUBECONFIG) return [...new Set(env.KUBECONFIG.split(delimiter).filter(Boolean))];
  return [join(env.HOME || homedir(), ".kube", "config")];
}

/** The first file to set a value or to use a name wins, and entries are never blended. Only `explicit` must exist. */
export function readKubeconfigs(explicit: string | undefined, env: Environment): Kubeconfig {
  const paths = explicit ? [explicit] : searchPath(env).filter((path) => existsSync(path));
  const files = paths.map(readKubeconfig);
  const lastFirst = files.toReversed();
  return {
    currentContext: files.find((file) => file.currentContext)?.currentContext,
    clusters: new Map(lastFirst.flatMap((file) => [...file.clusters])),
    users: new Map(lastFirst.flatMap((file) => [...file.users])),
    contexts: new Map(lastFirst.flatMap((file) => [...file.contexts])),
  };
}

function readKubeconfig(path: string): Kubeconfig {
  const config = parseKubeconfig(readText(path, "the kubeconfig"), path);
  const folder = dirname(path);
  for (const cluster of config.clusters.values()) {
    cluster["certificate-authority"] &&= resolve(folder, cluster["certificate-authority"]);
  }
  for (const user of config.users.values()) {
    for (const field of USER_FILES) user[field] &&= resolve(folder, user[field]);
    // A bare name is looked up in PATH.
    if (user.exec?.command && basename(user.exec.command) !== user.exec.command) {
      user.exec.command = resolve(folder, user.exec.command);
    }
  }
  return config;
}
