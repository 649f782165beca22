import { sample } from "../../model/words.ts";
import {
  invalidKubeconfig,
  type KubeconfigCluster,
  type ConnectionOverrides,
  type Kubeconfig,
  type User,
} from "./kubeconfig.ts";

export interface SelectedContext {
  cluster: KubeconfigCluster;
  user: User;
  namespace: string | undefined;
}

/** Picks the context's cluster and user, and lays the flags over them. With nothing chosen, the cluster has no server. */
export function selectContext(config: Kubeconfig, flags: ConnectionOverrides): SelectedContext {
  const context = named("context", config.contexts, flags.context || config.currentContext) ?? {};
  // kubectl lets a context name a user that does not exist, and a missing cluster if --server stands in for it.
  const user = flags.user ? named("user", config.users, flags.user) : config.users.get(context.user ?? "");
  const cluster =
    flags.server && !flags.cluster
      ? config.clusters.get(context.cluster ?? "")
      : named("cluster", config.clusters, flags.cluster || context.cluster);
  if (!flags.server && !cluster?.server && (cluster || flags.context || config.currentContext)) {
    throw invalidKubeconfig("the chosen context of the kubeconfig leads to no server address");
  }
  return {
    cluster: overrideCluster(cluster ?? {}, flags),
    user: overrideUser(user ?? {}, flags),
    namespace: flags.namespace || context.namespace,
  };
}

function named<T>(what: string, entries: Map<string, T>, name: string | undefined): T | undefined {
  if (!name) return undefined;
  if (entries.has(name)) return entries.get(name);
  const names = [...entries.keys()].map((other) => JSON.stringify(other));
  const message = `the kubeconfig has no ${what} ${JSON.stringify(name)}; it has ${sample(names, 10) || "none"}`;
  throw invalidKubeconfig(message);
}

export function overrideCluster(cluster: KubeconfigCluster, flags: ConnectionOverrides): KubeconfigCluster {
  const result = { ...cluster };
  if (flags.server) result.server = flags.server;
  if (flags.disableCompression) result["disable-compression"] = true;
  // The kubeconfig's tls-server-name is for the kubeconfig's server, so --server drops it.
  if (flags.server || flags.tlsServerName) result["tls-server-name"] = flags.tlsServerName || undefined;
  if (flags.insecureSkipTlsVerify || flags.certificateAuthority) {
    result["insecure-skip-tls-verify"] = flags.insecureSkipTlsVerify;
    result["certificate-authority"] = flags.certificateAuthority || undefined;
    result["certificate-authority-data"] = undefined;
  }
  return result;
}

export function overrideUser(user: User, flags: ConnectionOverrides): User {
  const result = { ...user };
  // A tokenFile still wins over --token, as it does in kubectl.
  if (flags.token) result.token = flags.token;
  if (flags.username) result.username = flags.username;
  if (flags.password) result.password = flags.password;
  if (flags.clientCertificate) {
    result["client-certificate"] = flags.clientCertificate;
    result["client-certificate-data"] = undefined;
  }
  if (flags.clientKey) {
    result["client-key"] = flags.clientKey;
    result["client-key-data"] = undefined;
  }
  if (flags.as) result.as = flags.as;
  if (flags.asUid) result["as-uid"] = flags.asUid;
  if (flags.asGroup?.length) result["as-groups"] = flags.asGroup;
  if (flags.asUserExtra?.length) result["as-user-extra"] = { ...user["as-user-extra"], ...extrasOf(flags.asUserExtra) };
  return result;
}

function extrasOf(pairs: string[]): Record<string, string[]> {
  const extras = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw invalidKubeconfig(`--as-user-extra takes key=value, not ${JSON.stringify(pair)}`);
    extras.set(key, [...(extras.get(key) ?? []), value!]);
  }
  return Object.fromEntries(extras);
}
