import { LastritesError } from "../../model/errors.ts";

/** A kubeconfig's entries, under the names that the file uses. An empty value is left out, since kubectl treats it as absent. */
export interface Kubeconfig {
  currentContext: string | undefined;
  clusters: Map<string, KubeconfigCluster>;
  users: Map<string, User>;
  contexts: Map<string, Context>;
}

/** The type that a value must have. A list holds the schema of its elements, and the key `*` stands for any key. */
export type Schema = "text" | "boolean" | "any" | readonly [Schema] | { readonly [key: string]: Schema };

/** The TypeScript type of a value that fits a schema. Every field is optional. */
export type ValueOf<S> = S extends keyof Scalars
  ? Scalars[S]
  : S extends readonly [infer Element]
    ? ValueOf<Element>[]
    : S extends { "*": infer Field }
      ? Record<string, ValueOf<Field>>
      : { -readonly [Key in keyof S]?: ValueOf<S[Key]> };
type Scalars = { text: string; boolean: boolean; any: unknown };

const CLUSTER = {
  server: "text",
  "tls-server-name": "text",
  "insecure-skip-tls-verify": "boolean",
  "certificate-authority": "text",
  "certificate-authority-data": "text",
  "proxy-url": "text",
  "disable-compression": "boolean",
  extensions: [{ name: "text", extension: "any" }],
} as const;

const EXEC = {
  apiVersion: "text",
  command: "text",
  args: ["text"],
  env: [{ name: "text", value: "text" }],
  installHint: "text",
  provideClusterInfo: "boolean",
  interactiveMode: "text",
} as const;

const USER = {
  "client-certificate": "text",
  "client-certificate-data": "text",
  "client-key": "text",
  "client-key-data": "text",
  token: "text",
  tokenFile: "text",
  username: "text",
  password: "text",
  as: "text",
  "as-uid": "text",
  "as-groups": ["text"],
  "as-user-extra": { "*": ["text"] },
  "auth-provider": { name: "text", config: { "*": "any" } },
  exec: EXEC,
} as const;

const CONTEXT = { cluster: "text", user: "text", namespace: "text" } as const;

export const FILE = {
  kind: "text",
  "current-context": "text",
  clusters: [{ name: "text", cluster: CLUSTER }],
  users: [{ name: "text", user: USER }],
  contexts: [{ name: "text", context: CONTEXT }],
} as const;

export type KubeconfigCluster = ValueOf<typeof CLUSTER>;
export type User = ValueOf<typeof USER>;
export type Exec = ValueOf<typeof EXEC>;
type Context = ValueOf<typeof CONTEXT>;

export function invalidKubeconfig(message: string): LastritesError {
  return new LastritesError("InvalidKubeconfig", message);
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
