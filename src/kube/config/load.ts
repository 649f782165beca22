import { LastritesError } from "../../model/errors.ts";
import type { Connection } from "../connection.ts";
import { readKubeconfigs, searchPath, showPath } from "./files.ts";
import {
  invalidKubeconfig,
  USER_FILES,
  type ConnectionOverrides,
  type Environment,
  type Kubeconfig,
} from "./kubeconfig.ts";
import { parseKubeconfig } from "./parse.ts";
import { podSelection, SERVICE_ACCOUNT_FOLDER } from "./pod.ts";
import { resolveConnection } from "./resolve.ts";
import { overrideCluster, overrideUser, selectContext } from "./select.ts";

export { connectionFromKubeConfig, type KubeConfigLike } from "./client-node.ts";
export type { ConnectionOverrides };

/**
 * The cluster that kubectl would talk to: from `overrides.kubeconfig`, else `KUBECONFIG`, else `~/.kube/config`, else
 * the pod that we run in. With none of them it throws `NoKubeconfig`, and guesses no address.
 */
export function loadConnection(overrides: ConnectionOverrides = {}, env: Environment = process.env): Connection {
  return loadConnectionWith(overrides, env, SERVICE_ACCOUNT_FOLDER);
}

/** @internal */
export function loadConnectionWith(flags: ConnectionOverrides, env: Environment, serviceAccount: string): Connection {
  const config = readKubeconfigs(flags.kubeconfig, env);
  const chosen = selectContext(config, flags);
  const pod = podSelection(env, serviceAccount);
  // kubectl takes the pod's namespace even when the cluster comes from a kubeconfig.
  const namespace = chosen.namespace || pod?.namespace;
  if (chosen.cluster.server) {
    // With --server or --cluster, the context's name would stand for a cluster that is not the one in use.
    const context = flags.server || flags.cluster ? undefined : flags.context || config.currentContext;
    return { ...resolveConnection({ ...chosen, namespace }, env), ...(context && { context }) };
  }
  if (pod && !flags.user) {
    const cluster = overrideCluster(pod.cluster, flags);
    const user = overrideUser(flags.token ? {} : pod.user, flags);
    return resolveConnection({ cluster, user, namespace }, env);
  }
  const looked = (flags.kubeconfig ? [flags.kubeconfig] : searchPath(env)).map(showPath).join(", ");
  throw new LastritesError(
    "NoKubeconfig",
    config.contexts.size > 0
      ? `no current-context is set in ${looked}: pass --context, or run kubectl config use-context`
      : `no cluster is configured (looked in ${looked || "an empty KUBECONFIG"}): pass --kubeconfig, or set KUBECONFIG`,
  );
}

/**
 * The current context of a kubeconfig that somebody else may have written, such as one from a Secret. It is data:
 * whatever would run a program or read a file of ours is refused with `UnsafeKubeconfig`.
 */
export function connectionFromData(text: string): Connection {
  const config = parseKubeconfig(text, "the kubeconfig");
  const unsafe = unsafeParts(config);
  if (unsafe.length > 0) {
    const message = `the kubeconfig must hold its credentials itself, as token and *-data fields: ${unsafe.join("; ")}`;
    throw new LastritesError("UnsafeKubeconfig", message);
  }
  if (!config.currentContext) throw invalidKubeconfig("the kubeconfig has no current-context");
  return resolveConnection(selectContext(config, {}), process.env);
}

function unsafeParts({ clusters, users }: Kubeconfig): string[] {
  const found: string[] = [];
  for (const [name, cluster] of clusters) {
    if (cluster["certificate-authority"]) {
      found.push(`cluster ${JSON.stringify(name)} has certificate-authority, which would read a file`);
    }
  }
  for (const [name, user] of users) {
    const has = (field: string, harm: string) =>
      found.push(`user ${JSON.stringify(name)} has ${field}, which would ${harm}`);
    if (user.exec) has("exec", "run a program");
    if (user["auth-provider"]) has("auth-provider", "load a plugin");
    for (const field of USER_FILES) if (user[field]) has(field, "read a file");
  }
  return found.slice(0, 5);
}
