import { Client, type ClientOptions } from "../kube/client.ts";
import {
  connectionFromData,
  connectionFromKubeConfig,
  loadConnection,
  type ConnectionOverrides,
  type KubeConfigLike,
} from "../kube/config/load.ts";

/**
 * A client for the cluster that kubectl would use, or that of the Pod we run in. Nothing is sent until it is used.
 * `kubeconfigData` is a kubeconfig's text, as from a Secret: it may not run a program or read a file.
 */
export function connect(
  source: ConnectionOverrides | KubeConfigLike | { kubeconfigData: string } = {},
  options?: ClientOptions,
): Client {
  if ("kubeconfigData" in source) return new Client(connectionFromData(source.kubeconfigData), options);
  return new Client("getCurrentCluster" in source ? connectionFromKubeConfig(source) : loadConnection(source), options);
}
