import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { LastritesError } from "../model/errors.ts";
import { type AuditEntry, auditPolicy, readAuditLog } from "./audit.ts";
import { createAuthority, type KeyPair } from "./certificates.ts";
import { compact } from "./etcd.ts";
import { apiServerFlags, controllerManagerFlags, etcdFlags } from "./flags.ts";
import { type KubeconfigOptions, renderKubeconfig } from "./kubeconfig.ts";
import { findPrograms, type ProgramOptions } from "./programs/find.ts";
import { collectorWorks, freePorts, lostPortRace, statusRequestFor, waitUntilReady } from "./startup.ts";
import { type Daemon, Workspace } from "./workspace.ts";

export interface ControlPlaneOptions extends ProgramOptions {
  /** Added after our own flags. */
  apiServerFlags?: string[];
  /** Added after our own flags. */
  controllerManagerFlags?: string[];
  /** Default: true. Without it the start is quicker, but nothing collects garbage or empties a namespace. */
  controllerManager?: boolean;
  /** Milliseconds for each program to become ready. Default: 180,000, for a busy CI machine. */
  startTimeout?: number;
  /** @internal Added to the environment of each program. */
  env?: Record<string, string>;
}

export interface ControlPlane {
  /** Path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly server: string;
  /** PEM. Signs the serving certificate and client certificates. */
  readonly ca: string;
  /** Bearer tokens of the users `admin`, and `limited`, who has no rights until some are bound. */
  readonly tokens: { readonly admin: string; readonly limited: string };
  /** The folder that holds the programs. */
  readonly bin: string;
  /** A temporary folder that goes with the control plane, and holds each program's log. */
  readonly dir: string;
  /** @internal The URL of etcd. A watch on etcd is not interrupted by a restart of the API server. */
  readonly etcd: string;
  /** Runs kubectl, by default as the administrator. Resolves to its output; rejects with its message if it fails. */
  kubectl(args: string[], options?: { input?: string; kubeconfig?: string }): Promise<string>;
  /** Writes another kubeconfig, and returns its path. */
  kubeconfigFor(options: KubeconfigOptions): string;
  /** A client certificate that the API server accepts. It also serves on 127.0.0.1, as a webhook must. */
  certificateFor(user: string, groups?: string[]): KeyPair;
  /** Every request so far, oldest first, except the control plane's own. */
  auditLog(): Promise<AuditEntry[]>;
  /** Kills the API server, runs `whileDown`, and resolves when it is ready again at the same address. */
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  /** Does the same for the controller manager. The garbage collector then knows every CRD, which otherwise takes it up to 30 s. */
  restartControllerManager(whileDown?: () => unknown): Promise<void>;
  /** @internal Kills the controller manager. `restartControllerManager` starts it again. */
  stopControllerManager(): Promise<void>;
  /** Drops etcd's history. The API server's watch cache keeps its own until it is restarted. */
  compact(): Promise<void>;
  /** Ends the programs and removes their data. That also happens when this process ends, in whatever way. */
  stop(): Promise<void>;
}

/** Starts etcd, kube-apiserver and kube-controller-manager on free loopback ports. There are no nodes: no Pod runs. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const bin = await findPrograms(options);
  for (let attempt = 1; ; attempt++) {
    const workspace = new Workspace();
    try {
      return await launch(workspace, bin, options);
    } catch (error) {
      await workspace.close();
      if (attempt === 5 || !lostPortRace(error)) throw error;
    }
  }
}

function writeCredentials(workspace: Workspace) {
  const authority = createAuthority();
  const serving = authority.issue("kube-apiserver");
  const [admin, limited, internal] = [randomUUID(), randomUUID(), randomUUID()];
  const users = [`${admin},admin,1,system:masters`, `${limited},limited,2`, `${internal},controllers,3,system:masters`];
  workspace.write("ca.crt", authority.cert);
  workspace.write("server.crt", serving.cert);
  workspace.write("server.key", serving.key);
  workspace.write("accounts.key", authority.issue("service-accounts").key);
  workspace.write("tokens.csv", users.join("\n"));
  workspace.write("audit-policy.json", JSON.stringify(auditPolicy(["system:apiserver", "controllers"])));
  return { authority, tokens: { admin, limited }, internal };
}

async function launch(workspace: Workspace, bin: string, options: ControlPlaneOptions): Promise<ControlPlane> {
  const { dir } = workspace;
  const { startTimeout = 180_000 } = options;
  const { authority, tokens, internal } = writeCredentials(workspace);
  const ports = await freePorts();
  const server = `https://127.0.0.1:${ports.api}`;
  const etcdUrl = `http://127.0.0.1:${ports.etcd}`;
  const statusOf = statusRequestFor(server, authority.cert, internal);

  let kubeconfigs = 0;
  const kubeconfigFor = (wanted: KubeconfigOptions) => {
    const token = wanted.token ?? (wanted.certificate ? undefined : tokens.admin);
    const text = renderKubeconfig(authority.cert, { ...wanted, server: wanted.server ?? server, token });
    return workspace.write(kubeconfigs++ ? `kubeconfig-${kubeconfigs}` : "kubeconfig", text);
  };
  const kubeconfig = kubeconfigFor({});

  // The user's environment is left out: a proxy or an ETCD_ variable there would redirect these programs.
  // A lazier Go collector trades memory for CPU, and data that is thrown away needs no fsync.
  // Before 3.5, etcd starts on Arm only if told to.
  const arm = process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" };
  const env = { GOGC: "200", ETCD_UNSAFE_NO_FSYNC: "true", ...arm, ...options.env };
  const run = (program: string, flags: string[], extra: string[] = []) =>
    workspace.start(join(bin, program), [...flags, ...extra], env);

  const etcd = run("etcd", etcdFlags(dir, ports));
  let apiServer: Daemon;
  let controllerManager: Daemon | undefined;

  async function startApiServer() {
    apiServer = run("kube-apiserver", apiServerFlags(dir, ports), options.apiServerFlags);
    const paths = ["/readyz", "/api/v1/namespaces/default"];
    await waitUntilReady([etcd, apiServer], startTimeout, async () => {
      for (const path of paths) if ((await statusOf(path)) !== 200) return false;
      return true;
    });
  }

  async function startControllerManager() {
    const flags = controllerManagerFlags(dir, kubeconfigFor({ token: internal }));
    controllerManager = run("kube-controller-manager", flags, options.controllerManagerFlags);
    // Flags that choose the controllers may leave out the garbage collector, which is what we would wait for.
    const choosesControllers = options.controllerManagerFlags?.some((flag) =>
      /^--(controllers|enable-garbage-c)/.test(flag),
    );
    if (!choosesControllers)
      await waitUntilReady([etcd, apiServer, controllerManager], startTimeout, collectorWorks(statusOf));
  }

  async function restart(daemon: Daemon | undefined, start: () => Promise<void>, whileDown?: () => unknown) {
    await daemon?.kill();
    try {
      await whileDown?.();
    } finally {
      await start();
    }
  }

  await startApiServer();
  if (options.controllerManager !== false) await startControllerManager();

  return {
    kubeconfig,
    server,
    ca: authority.cert,
    tokens,
    bin,
    dir,
    etcd: etcdUrl,
    kubectl: (args, wanted = {}) => kubectl(bin, dir, args, wanted.kubeconfig ?? kubeconfig, wanted.input),
    kubeconfigFor,
    certificateFor: (user, groups) => authority.issue(user, groups),
    auditLog: () => readAuditLog(join(dir, "audit.log")),
    restartApiServer: (whileDown) => restart(apiServer, startApiServer, whileDown),
    restartControllerManager: (whileDown) => restart(controllerManager, startControllerManager, whileDown),
    stopControllerManager: async () => controllerManager?.kill(),
    compact: () => compact(etcdUrl),
    stop: () => workspace.close(),
  };
}

function kubectl(bin: string, dir: string, args: string[], kubeconfig: string, input?: string): Promise<string> {
  // The user's cache is spared, and their kubectl preferences do not apply.
  const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(dir, "kubectl-cache"), KUBERC: "off" };
  return new Promise((resolve, reject) => {
    const child = execFile(join(bin, "kubectl"), args, { env, maxBuffer: Infinity }, (error, stdout, stderr) => {
      if (error)
        reject(new LastritesError("KubectlFailed", `kubectl failed: ${stderr.trim() || (error.code ?? error.signal)}`));
      else resolve(stdout);
    });
    // kubectl may end without reading its input; its exit code says what went wrong.
    child.stdin?.on("error", () => {}).end(input);
  });
}
