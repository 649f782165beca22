import { join } from "node:path";

export interface Ports {
  api: number;
  etcd: number;
  peer: number;
}

const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export function etcdFlags(dir: string, ports: Ports): string[] {
  const client = `http://127.0.0.1:${ports.etcd}`;
  const peer = `http://127.0.0.1:${ports.peer}`;
  return flags({
    "data-dir": join(dir, "etcd"),
    "listen-client-urls": client,
    "advertise-client-urls": client,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  });
}

export function apiServerFlags(dir: string, ports: Ports): string[] {
  return flags({
    "etcd-servers": `http://127.0.0.1:${ports.etcd}`,
    "bind-address": "127.0.0.1",
    "secure-port": ports.api,
    // Loopback may be advertised only if nothing tries to publish it as an endpoint.
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "cert-dir": dir,
    "tls-cert-file": join(dir, "server.crt"),
    "tls-private-key-file": join(dir, "server.key"),
    "client-ca-file": join(dir, "ca.crt"),
    "token-auth-file": join(dir, "tokens.csv"),
    "authorization-mode": "RBAC",
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": join(dir, "accounts.key"),
    "service-account-signing-key-file": join(dir, "accounts.key"),
    // The server dials the Services of webhooks and APIServices. With this range such calls stay on the machine.
    "service-cluster-ip-range": "127.99.0.0/16",
    // A Pod can then be made in a new namespace without waiting for its default ServiceAccount.
    "disable-admission-plugins": "ServiceAccount",
    "allow-privileged": true,
    "audit-policy-file": join(dir, "audit-policy.json"),
    "audit-log-path": join(dir, "audit.log"),
    // Megabytes. Rotation would hide entries from auditLog().
    "audit-log-maxsize": 100_000,
    profiling: false,
  });
}

export function controllerManagerFlags(dir: string, kubeconfig: string): string[] {
  return flags({
    kubeconfig,
    "leader-elect": false,
    "secure-port": 0,
    "service-account-private-key-file": join(dir, "accounts.key"),
    "flex-volume-plugin-dir": join(dir, "volume-plugins"),
    // The defaults protect a shared API server, and would make tests wait.
    "kube-api-qps": 1000,
    "kube-api-burst": 2000,
    "concurrent-gc-syncs": 40,
    "concurrent-namespace-syncs": 30,
  });
}
