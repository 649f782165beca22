import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "./files.ts";
import type { Environment } from "./kubeconfig.ts";
import type { SelectedContext } from "./select.ts";

export const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The cluster that we run in, and our service account, if this is a pod that has one mounted in `folder`. */
export function podSelection(env: Environment, folder: string): SelectedContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const mounted = (name: string) => (existsSync(join(folder, name)) ? join(folder, name) : undefined);
  const tokenFile = host && port && mounted("token");
  if (!tokenFile) return undefined;
  const namespaceFile = mounted("namespace");
  return {
    cluster: {
      server: `https://${host.includes(":") ? `[${host}]` : host}:${port}`,
      "certificate-authority": mounted("ca.crt"),
    },
    user: { tokenFile },
    namespace: env.POD_NAMESPACE || (namespaceFile && readText(namespaceFile, "the namespace file").trim()),
  };
}
