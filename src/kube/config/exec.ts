import { spawn } from "node:child_process";
import { isatty } from "node:tty";
import { parse } from "yaml";
import { LastritesError } from "../../model/errors.ts";
import { invalidKubeconfig, type KubeconfigCluster, type Environment, type Exec } from "./kubeconfig.ts";
import { bearer, renewable, type CredentialSource, type IssuedCredentials } from "./renewable.ts";

const V1 = "client.authentication.k8s.io/v1";
const V1BETA1 = "client.authentication.k8s.io/v1beta1";
const MAX_OUTPUT_BYTES = 1024 * 1024;
/** Long enough to sign in through a browser. Without a limit, one hung run would stop an operator for good. */
const UNATTENDED_TIMEOUT_MS = 10 * 60_000;

interface ExecCredential {
  apiVersion?: unknown;
  kind?: unknown;
  status?: { token?: unknown; clientCertificateData?: unknown; clientKeyData?: unknown; expirationTimestamp?: unknown };
}

/** Credentials from a plugin such as `aws eks get-token`, which runs when they are first needed. */
export function execSource(
  exec: Exec,
  cluster: KubeconfigCluster,
  ca: string | undefined,
  env: Environment,
): CredentialSource {
  const { command, apiVersion } = exec;
  const invalid = (problem: string) => invalidKubeconfig(`the user's exec plugin ${problem}`);
  if (!command) throw invalid("has no command");
  if (apiVersion !== V1 && apiVersion !== V1BETA1) throw invalid(`needs apiVersion ${V1} or ${V1BETA1}`);
  const mode = exec.interactiveMode ?? (apiVersion === V1BETA1 ? "IfAvailable" : "");
  if (!["Never", "IfAvailable", "Always"].includes(mode)) {
    throw invalid("needs interactiveMode Never, IfAvailable or Always");
  }
  if (exec.env?.some(({ name }) => !name)) throw invalid("has an env entry without a name");

  return renewable(async () => {
    const interactive = mode !== "Never" && isatty(0);
    if (mode === "Always" && !interactive) throw failed(command, "needs a terminal, and standard input is not one");
    const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined };
    const output = await run(command, exec, interactive, {
      ...env,
      ...Object.fromEntries((exec.env ?? []).map(({ name = "", value = "" }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }),
    });
    return readCredential(output, command, apiVersion);
  });
}

function failed(command: string, problem: string): LastritesError {
  return new LastritesError("CredentialPluginFailed", `the credential plugin ${command} ${problem}`);
}

function clusterInfo(cluster: KubeconfigCluster, ca: string | undefined) {
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"] || undefined,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"],
    "disable-compression": cluster["disable-compression"] || undefined,
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension ?? null,
  };
}

function run(command: string, exec: Exec, interactive: boolean, env: Environment): Promise<string> {
  return new Promise((resolve, reject) => {
    // The plugin shares our standard error, where plugins print sign-in links and their own failures.
    const child = spawn(command, exec.args ?? [], {
      env,
      stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    });
    const fail = (problem: string) => {
      clearTimeout(timer);
      child.kill();
      child.stdout.destroy();
      reject(failed(command, problem));
    };
    const timer = interactive
      ? undefined
      : setTimeout(fail, UNATTENDED_TIMEOUT_MS, `did not finish in ${UNATTENDED_TIMEOUT_MS / 60_000} minutes`);
    const chunks: Buffer[] = [];
    let bytes = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) fail("printed more than 1 MiB");
      else chunks.push(chunk);
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      const hint = exec.installHint ? `\n\n${exec.installHint.trim()}` : "";
      fail(code === "ENOENT" ? `is not installed${hint}` : `could not be started (${code})`);
    });
    child.on("close", (code, signal) => {
      if (code !== 0) return fail(signal ? `was ended by ${signal}` : `failed with exit code ${code}`);
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    });
  });
}

/** The output holds a credential, so no error quotes it or keeps the parser's error as its cause. */
function readCredential(output: string, command: string, apiVersion: string): IssuedCredentials {
  let reply: ExecCredential | null;
  try {
    // kubectl takes YAML as well as JSON.
    reply = parse(output, { logLevel: "error", uniqueKeys: false }) as ExecCredential | null;
  } catch {
    reply = null;
  }
  if (!reply?.status || (reply.kind ?? "ExecCredential") !== "ExecCredential") {
    throw failed(command, "did not print an ExecCredential with a status");
  }
  if (reply.apiVersion !== apiVersion) throw failed(command, `did not answer in ${apiVersion}, as the kubeconfig asks`);
  const { status } = reply;
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map((value) =>
    typeof value === "string" && value ? value : undefined,
  );
  if (!cert !== !key) throw failed(command, "gave only one of a certificate and its key");
  if (!token && !cert) throw failed(command, "gave neither a token nor a certificate");
  const until = status.expirationTimestamp;
  const expires = until == null ? Infinity : typeof until === "string" ? Date.parse(until) : NaN;
  if (Number.isNaN(expires)) throw failed(command, "gave an expirationTimestamp that is not a time");
  return { credentials: { authorization: token && bearer(token, `the token from ${command}`), cert, key }, expires };
}
