import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import tls from "node:tls";
import type { Environment } from "../config/kubeconfig.ts";

/** Where Linux distributions keep their trusted authorities. kubectl reads the first of the files, and all the folders. */
const FILES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/** The authorities to trust, as PEM, for a cluster that names none: those that kubectl would, and `NODE_EXTRA_CA_CERTS`. */
export function systemRoots(env: Environment): string[] {
  const file = env.SSL_CERT_FILE || FILES.find((path) => existsSync(path));
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(delimiter) : FOLDERS;
  const inFolders = folders.flatMap((folder) => orNone(() => readdirSync(folder).map((name) => join(folder, name))));
  const found = [file, ...inFolders].flatMap(certificatesIn);
  // macOS and Windows keep their store outside of files, and Node reads it from 22.15 on.
  const { getCACertificates } = tls as { getCACertificates?: (store: "system") => string[] };
  const platform =
    process.platform === "linux" ? [] : [...(getCACertificates?.("system") ?? []), ...tls.rootCertificates];
  // A minimal container image may have no store at all.
  const bundled = found.length > 0 || env.SSL_CERT_FILE || env.SSL_CERT_DIR ? [] : tls.rootCertificates;
  return [...new Set([...found, ...platform, ...bundled, ...certificatesIn(env.NODE_EXTRA_CA_CERTS)])];
}

function certificatesIn(path: string | undefined): string[] {
  if (!path) return [];
  return orNone(
    () => readFileSync(path, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [],
  );
}

/** Like kubectl, skips a file or folder that cannot be read. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
