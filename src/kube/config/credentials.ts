import { LastritesError } from "../../model/errors.ts";
import type { Credentials } from "../connection.ts";
import { execSource } from "./exec.ts";
import { readText, showPath } from "./files.ts";
import { invalidKubeconfig, USER_FILES, type KubeconfigCluster, type Environment, type User } from "./kubeconfig.ts";
import { bearer, REREAD_MS, type CredentialSource } from "./renewable.ts";

/** The source of the credentials of `user`. As in kubectl, a token, password or certificate wins over an exec plugin. */
export function credentialSource(
  user: User,
  cluster: KubeconfigCluster,
  ca: string | undefined,
  env: Environment,
): CredentialSource {
  if (user.exec && user["auth-provider"]) throw invalidKubeconfig("the user has both exec and auth-provider: keep one");
  if ((user.token || user.tokenFile) && (user.username || user.password)) {
    throw invalidKubeconfig("the user has both a token and a password: keep one");
  }
  let current = read(user);
  if (user.exec && !current.authorization && !current.cert) return execSource(user.exec, cluster, ca, env);
  if (!USER_FILES.some((field) => user[field])) return { credentials: () => current };

  let readAt = Date.now();
  const reread = () => {
    readAt = Date.now();
    try {
      current = read(user);
    } catch {
      // A file can be missing or empty for a moment while it is rotated. The credentials read before may still be valid.
    }
  };
  return {
    credentials() {
      if (Math.abs(Date.now() - readAt) >= REREAD_MS) reread();
      return current;
    },
    rejected({ authorization, cert }) {
      reread();
      return current.authorization !== authorization || current.cert !== cert;
    },
  };
}

function read(user: User): Credentials {
  const cert = pem("client-certificate", user["client-certificate"], user["client-certificate-data"]);
  const key = cert && pem("client-key", user["client-key"], user["client-key-data"]);
  if (cert && !key) throw invalidKubeconfig("the user has a client-certificate but no client-key");
  return { authorization: authorization(user), cert, key };
}

function authorization(user: User): string | undefined {
  if (user.tokenFile) {
    try {
      return bearer(readText(user.tokenFile, "the token file"), `the token file ${showPath(user.tokenFile)}`);
    } catch (error) {
      if (!user.token) throw error;
    }
  }
  if (user.token) return bearer(user.token, "the token");
  if (user.username) return `Basic ${Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")}`;
  const provider = user["auth-provider"];
  if (!provider) return undefined;
  // Refreshing would spend the refresh token, and so oblige us to rewrite the kubeconfig.
  const idToken = provider.config?.["id-token"];
  if (provider.name === "oidc") {
    if (typeof idToken === "string" && !hasExpired(idToken)) return bearer(idToken, "the oidc id-token");
    throw new LastritesError(
      "InvalidCredentials",
      "the oidc id-token in the kubeconfig is missing or has expired: run kubectl version to refresh it, or use an exec plugin such as kubelogin",
    );
  }
  throw invalidKubeconfig(
    `the auth-provider ${JSON.stringify(provider.name ?? "")} is not supported, by kubectl either: use an exec plugin (gke-gcloud-auth-plugin for GKE, kubelogin for AKS)`,
  );
}

function hasExpired(jwt: string): boolean {
  const claims = Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString();
  return Number(/"exp"\s*:\s*(\d+)/.exec(claims)?.[1]) * 1000 <= Date.now();
}

/** A certificate or key, which a kubeconfig gives as `field` (a path) or as `field-data` (base64). */
export function pem(field: string, path: string | undefined, data: string | undefined): string | undefined {
  if (path && data) throw invalidKubeconfig(`the kubeconfig has both ${field} and ${field}-data: keep one`);
  const text = path ? readText(path, `the ${field}`) : data && Buffer.from(data, "base64").toString();
  if (text === undefined || /-----BEGIN [^]*-----END /.test(text)) return text;
  throw invalidKubeconfig(path ? `the ${field} ${showPath(path)} is not PEM` : `${field}-data is not PEM in base64`);
}
