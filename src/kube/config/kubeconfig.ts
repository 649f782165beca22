/** A kubeconfig's entries, under the names that the file uses. An empty value is left out, as Go cannot tell it from none. */
export interface Kubeconfig {
  currentContext: string | undefined;
  clusters: Map<string, Cluster>;
  users: Map<string, User>;
  contexts: Map<string, Context>;
}

export interface Cluster {
  server?: string;
  "tls-server-name"?: string;
  "insecure-skip-tls-verify"?: boolean;
  "certificate-authority"?: string;
  "certificate-authority-data"?: string;
  "proxy-url"?: string;
  "disable-compression"?: boolean;
  extensions?: { name?: string; extension?: unknown }[];
}

export interface User {
  "client-certificate"?: string;
  "client-certificate-data"?: string;
  "client-key"?: string;
  "client-key-data"?: string;
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[];
  "as-user-extra"?: Record<string, string[]>;
  "auth-provider"?: { name?: string; config?: Record<string, unknown> };
  exec?: Exec;
}

export interface Exec {
  apiVersion?: string;
  command?: string;
  args?: string[];
  env?: { name?: string; value?: string }[];
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: string;
}

export interface Context {
  cluster?: string;
  user?: string;
  namespace?: string;
}

/** kubectl's connection flags. Each wins over the kubeconfig. */
export interface ConnectionOverrides {
  /** The one file to read, in place of `KUBECONFIG` and `~/.kube/config`. */
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  user?: string;
  namespace?: string;
  server?: string;
  token?: string;
  username?: string;
  password?: string;
  as?: string;
  asGroup?: string[];
  asUid?: string;
  /** Each as `key=value`. */
  asUserExtra?: string[];
  /** A path, as are `clientCertificate` and `clientKey`. */
  certificateAuthority?: string;
  clientCertificate?: string;
  clientKey?: string;
  insecureSkipTlsVerify?: boolean;
  tlsServerName?: string;
  disableCompression?: boolean;
}

export type Environment = Record<string, string | undefined>;

/** The fields of a user that name a file. A cluster has one, `certificate-authority`. */
export const USER_FILES = ["client-certificate", "client-key", "tokenFile"] as const;
