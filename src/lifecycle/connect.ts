import { Client, type ClientOptions } from "../kube/client.ts";
import {
  connectionFromData,
  connectionFromKubeConfig,
  loadConnection,
  type ConnectionOverrides,
  type KubeConfigLike,
} from "../kube/config/load.ts";
import { isRecord } from "../model/object.ts";
import { anything, between, checkArgument, expecting, options as optionsOf, text } from "../model/options.ts";

const SOURCE = optionsOf<ConnectionOverrides & { kubeconfigData: string }>(
  {
    kubeconfig: text,
    kubeconfigData: text,
    context: text,
    cluster: text,
    user: text,
    namespace: text,
    server: text,
    token: text,
    username: text,
    password: text,
    as: text,
    asGroup: anything,
    asUid: text,
    asUserExtra: anything,
    certificateAuthority: text,
    clientCertificate: text,
    clientKey: text,
    insecureSkipTlsVerify: anything,
    tlsServerName: text,
    disableCompression: anything,
  },
  { shared: true },
);
const CLIENT_OPTIONS = optionsOf<ClientOptions>(
  { fieldManager: text, concurrency: between(1, Infinity), timeoutMs: between(0, Infinity) },
  { shared: true },
);

/** The check of an option that takes one of our clients. It goes by shape, so that a wrapped client passes too. */
export const connectedClient = expecting("a client from connect()", (value) => isRecord(value) && "discovery" in value);

/**
 * A client for the cluster that kubectl would use, or that of the Pod we run in. Nothing is sent until it is used.
 * `kubeconfigData` is a kubeconfig's text, as from a Secret: it may not run a program or read a file.
 */
export function connect(
  source: ConnectionOverrides | KubeConfigLike | { kubeconfigData: string } = {},
  options?: ClientOptions,
): Client {
  checkArgument("connect", options, CLIENT_OPTIONS);
  if (isKubeConfig(source)) return new Client(connectionFromKubeConfig(source), options);
  // A misspelt option must not fall back to the current context, which may be another cluster.
  checkArgument("connect", source, SOURCE);
  if ("kubeconfigData" in source) return new Client(connectionFromData(source.kubeconfigData), options);
  return new Client(loadConnection(source), options);
}

function isKubeConfig(source: unknown): source is KubeConfigLike {
  return isRecord(source) && "getCurrentCluster" in source;
}
