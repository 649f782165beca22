import { stringify } from "yaml";

export interface KubeconfigOptions {
  /** Default: the administrator's, unless there is a `certificate`. */
  token?: string;
  /** A client certificate, from `certificateFor`. */
  certificate?: { cert: string; key: string };
  /** Default: the API server's own address. */
  server?: string;
  /** The context's namespace. Default: none. */
  namespace?: string;
}

const base64 = (text: string | undefined) => text && Buffer.from(text).toString("base64");

/** A kubeconfig that refers to no other file, so that it can also be stored in a Secret. */
export function renderKubeconfig(ca: string, options: KubeconfigOptions & { server: string }): string {
  const { server, token, certificate, namespace } = options;
  const name = "lastrites-local";
  const cluster = { server, "certificate-authority-data": server.startsWith("https:") ? base64(ca) : undefined };
  const user = {
    token,
    "client-certificate-data": base64(certificate?.cert),
    "client-key-data": base64(certificate?.key),
  };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
  return stringify(config, { lineWidth: 0 });
}
