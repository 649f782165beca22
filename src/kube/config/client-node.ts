import type { RequestOptions } from "node:https";
import { invalidKubeconfig } from "./kubeconfig.ts";
import { LastritesError } from "../../model/errors.ts";
import type { Connection } from "../connection.ts";
import { pem } from "./credentials.ts";
import { proxyFor } from "./proxy.ts";
import { renewable, REREAD_MS } from "./renewable.ts";
import { baseOf, serverUrl } from "./resolve.ts";

/** What we use of a `KubeConfig` from `@kubernetes/client-node`. */
export interface KubeConfigLike {
  getCurrentContext(): string;
  getContextObject(name: string): { namespace?: string } | null;
  getCurrentCluster(): {
    server: string;
    caData?: string;
    caFile?: string;
    skipTLSVerify?: boolean;
    tlsServerName?: string;
    proxyUrl?: string;
  } | null;
  getCurrentUser(): { impersonateUser?: string } | null;
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
}

/**
 * Connects to the current context of a client-node `KubeConfig`. It is asked for credentials once a minute, and after
 * a 401. Switching its context afterwards is an error: one cluster's credentials must not be sent to another.
 */
export function connectionFromKubeConfig(config: KubeConfigLike): Connection {
  const cluster = config.getCurrentCluster();
  if (!cluster?.server) throw new LastritesError("NoKubeconfig", "the KubeConfig has no current cluster");
  const context = config.getCurrentContext();
  const url = serverUrl(cluster.server);
  const impersonated = config.getCurrentUser()?.impersonateUser;
  return {
    server: baseOf(url),
    namespace: config.getContextObject(context)?.namespace || "default",
    ca: pem("certificate-authority", cluster.caData ? undefined : cluster.caFile, cluster.caData || undefined),
    tlsServerName: cluster.tlsServerName,
    insecureSkipTlsVerify: cluster.skipTLSVerify,
    proxyUrl: proxyFor(url, cluster.proxyUrl, process.env),
    headers: impersonated ? { "Impersonate-User": impersonated } : undefined,
    ...renewable(async () => {
      if (config.getCurrentContext() !== context) {
        const message = `the KubeConfig was switched away from the context ${JSON.stringify(context)}: use one KubeConfig for each cluster`;
        throw invalidKubeconfig(message);
      }
      const headers: Record<string, string> = {};
      const options: RequestOptions = { headers };
      await config.applyToHTTPSOptions(options);
      const basic = options.auth ? `Basic ${Buffer.from(options.auth).toString("base64")}` : undefined;
      const credentials = {
        authorization: headers.Authorization ?? basic,
        cert: textOf(options.cert),
        key: textOf(options.key),
      };
      return { credentials, expires: Date.now() + REREAD_MS };
    }),
  };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" || Buffer.isBuffer(value) ? value.toString() : undefined;
}
