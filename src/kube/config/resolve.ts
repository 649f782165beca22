import type { Connection } from "../connection.ts";
import { credentialSource, pem } from "./credentials.ts";
import { invalidKubeconfig, type Environment, type User } from "./kubeconfig.ts";
import { proxyFor } from "./proxy.ts";
import type { SelectedContext } from "./select.ts";

/** Checks a cluster and a user, and reads the files that they name. */
export function resolveConnection({ cluster, user, namespace }: SelectedContext, env: Environment): Connection {
  const url = serverUrl(cluster.server ?? "");
  const route = {
    server: baseOf(url),
    namespace: namespace || "default",
    proxyUrl: proxyFor(url, cluster["proxy-url"], env),
    disableCompression: cluster["disable-compression"],
    headers: impersonation(user),
  };
  // Like kubectl, send no credentials in the clear.
  if (url.protocol === "http:") return { ...route, credentials: () => ({}) };

  const ca = pem("certificate-authority", cluster["certificate-authority"], cluster["certificate-authority-data"]);
  const insecureSkipTlsVerify = cluster["insecure-skip-tls-verify"];
  if (ca && insecureSkipTlsVerify)
    throw invalidKubeconfig("certificate-authority and insecure-skip-tls-verify are both set: keep one");
  const tlsServerName = cluster["tls-server-name"];
  return { ...route, ca, insecureSkipTlsVerify, tlsServerName, ...credentialSource(user, cluster, ca, env) };
}

export function serverUrl(server: string): URL {
  const text = server.includes("://") ? server : `http://${server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw invalidKubeconfig("the cluster's server must be an https:// or http:// URL");
}

/** The server's URL without a password or query, so that it can be shown. */
export function baseOf(url: URL): string {
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function impersonation(user: User): Connection["headers"] {
  const headers: Record<string, string | string[]> = {};
  if (user["as-uid"]) headers["Impersonate-Uid"] = user["as-uid"];
  if (user["as-groups"]?.length) headers["Impersonate-Group"] = user["as-groups"];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {})) {
    const escaped = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
    headers[`Impersonate-Extra-${escaped}`] = values;
  }
  if (user.as) return { "Impersonate-User": user.as, ...headers };
  if (Object.keys(headers).length > 0)
    throw invalidKubeconfig("impersonating a group, uid or extra needs a user too: add --as");
  return undefined;
}
