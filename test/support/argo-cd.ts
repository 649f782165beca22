// The real Argo CD, as processes on this machine: the application controller, the repository server and Redis.
// Nothing here needs vitest.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { findPrograms } from "../../src/testing/programs/find.ts";
import { Workspace } from "../../src/testing/workspace.ts";
import type { Cluster } from "./cluster.ts";
import { EVERYTHING_PERMITTED } from "./deployers.ts";
import { installArgoCd } from "./programs.ts";
import { waitFor } from "./wait-for.ts";

export const ARGO_CD_VERSION = "3.4.3";
export const APPLICATION = { apiVersion: "argoproj.io/v1alpha1", kind: "Application" };
export const APP_PROJECT = { apiVersion: "argoproj.io/v1alpha1", kind: "AppProject" };
export const ARGO_NAMESPACE = "argocd";
export const IN_CLUSTER = "https://kubernetes.default.svc";

export type ArgoCd = Awaited<ReturnType<typeof startArgoCd>>;

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  await Promise.all(servers.map((server) => new Promise<void>((done) => server.listen(0, "127.0.0.1", done))));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => new Promise((done) => server.close(done))));
  return ports;
}

/** Argo CD writes `status` with the rest of the object, so its kinds must have no status subresource. */
async function defineKinds(cluster: Cluster): Promise<void> {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  for (const defined of [APPLICATION, APP_PROJECT]) {
    const names = { kind: defined.kind, plural: `${defined.kind.toLowerCase()}s` };
    const versions = [{ name: "v1alpha1", served: true, storage: true, schema }];
    await cluster.apply({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${names.plural}.argoproj.io` },
      spec: { group: "argoproj.io", scope: "Namespaced", names, versions },
    });
    await waitFor(() => cluster.client.list(defined), { message: `${defined.kind} to be served` });
  }
}

/**
 * Runs Argo CD against this cluster, with the project `default` and one empty Git repository. `settings` are the data
 * of the ConfigMap `argocd-cm`. Call `stop` before the cluster stops.
 */
export async function startArgoCd(cluster: Cluster, settings: Record<string, string> = {}) {
  const bin = await installArgoCd(ARGO_CD_VERSION);
  await defineKinds(cluster);
  const inHome = (name: string) => ({
    namespace: ARGO_NAMESPACE,
    name,
    labels: { "app.kubernetes.io/part-of": "argocd" },
  });
  await cluster.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: ARGO_NAMESPACE } },
    { apiVersion: "v1", kind: "ConfigMap", metadata: inHome("argocd-cm"), data: settings },
    { apiVersion: "v1", kind: "Secret", metadata: inHome("argocd-secret"), stringData: { "server.secretkey": "test" } },
    { ...APP_PROJECT, metadata: inHome("default"), spec: EVERYTHING_PERMITTED },
  ]);

  const workspace = new Workspace();
  const repository = join(workspace.dir, "repository");
  const env = {
    PATH: `${process.env.PATH}:${await findPrograms()}`,
    HOME: workspace.dir,
    TMPDIR: workspace.dir,
    KUBECONFIG: cluster.kubeconfig,
    GIT_CONFIG_SYSTEM: devNull,
    // With this, the destination https://kubernetes.default.svc means the cluster of KUBECONFIG.
    ARGOCD_FAKE_IN_CLUSTER: "true",
    ARGOCD_GPG_ENABLED: "false",
    ARGOCD_PLUGINSOCKFILEPATH: workspace.dir,
  };
  const git = (...args: string[]) =>
    promisify(execFile)("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      env,
      cwd: repository,
    });
  mkdirSync(repository);
  await git("init", "--quiet");

  const [redis, server] = (await freePorts(2)).map((port) => ({ port: String(port), address: `127.0.0.1:${port}` }));
  /** The one program is every component, and takes its part from the name that it is started under. */
  function component(name: string, flags: Record<string, string | true>) {
    const program = join(workspace.dir, name);
    symlinkSync(join(bin, "argocd"), program);
    const all = { ...flags, redis: redis!.address, "metrics-port": "0", loglevel: "warn" };
    const args = Object.entries(all).map(([flag, value]) => `--${flag}=${value}`);
    return workspace.start(program, args, env);
  }
  const daemons = [
    workspace.start(join(bin, "redis-server"), ["--bind", "127.0.0.1", "--port", redis!.port, "--save", ""], env),
    component("argocd-repo-server", {
      address: "127.0.0.1",
      port: server!.port,
      "metrics-address": "127.0.0.1",
      "disable-tls": true,
    }),
    component("argocd-application-controller", {
      namespace: ARGO_NAMESPACE,
      "repo-server": server!.address,
      "repo-server-plaintext": true,
      // Nothing asks the commit server, and its default address is a Service that does not exist here.
      "commit-server": server!.address,
    }),
  ];
  const repoURL = pathToFileURL(repository).href;
  const logs = () => daemons.map((daemon) => `${daemon.name}:\n${daemon.logTail()}`).join("\n");

  /** Makes Argo CD look at an Application again now, and at its repository too if `depth` is `hard`. */
  const refresh = (name: string, depth: "normal" | "hard" = "normal") =>
    cluster.client.patch(
      { ...APPLICATION, namespace: ARGO_NAMESPACE, name },
      { merge: { metadata: { annotations: { "argocd.argoproj.io/refresh": depth } } } },
    );

  return {
    repoURL,
    logs,
    refresh,
    /** Replaces the manifests in these folders of the repository, commits, and gives the revision. */
    async commit(folders: Record<string, object[]>): Promise<string> {
      for (const [folder, manifests] of Object.entries(folders)) {
        const file = join(repository, folder, "manifests.yaml");
        rmSync(dirname(file), { recursive: true, force: true });
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, manifests.map((manifest) => `---\n${JSON.stringify(manifest)}\n`).join(""));
      }
      await git("add", "--all");
      await git("commit", "--quiet", "--allow-empty", "--message", "Change the manifests");
      return (await git("rev-parse", "HEAD")).stdout.trim();
    },
    /** The manifest of an Application that syncs a folder of the repository by itself. It is named after the folder. */
    application(folder: string, metadata: object = {}, spec: object = {}) {
      return {
        ...APPLICATION,
        metadata: { namespace: ARGO_NAMESPACE, name: folder, ...metadata },
        spec: {
          project: "default",
          source: { repoURL, path: folder },
          destination: { server: IN_CLUSTER },
          syncPolicy: { automated: { prune: true } },
          ...spec,
        },
      };
    },
    /** Waits until each of these Applications exists and has finished syncing to this revision. */
    async synced(names: string[], revision: string, timeout = 180_000): Promise<void> {
      let behind = "";
      const isDone = ({ status }) =>
        status?.sync?.status === "Synced" &&
        status.sync.revision === revision &&
        status.operationState?.phase !== "Running";
      await waitFor(
        async () => {
          if (!daemons.every(({ running }) => running)) return true;
          const all = new Map((await cluster.client.list<any>(APPLICATION)).map((one) => [one.metadata.name, one]));
          const name = names.find((each) => !all.has(each) || !isDone(all.get(each)));
          behind = `${name} to be synced: ${JSON.stringify(all.get(name ?? "")?.status)}`;
          return name === undefined;
        },
        { timeout, message: () => `${behind}\n${logs()}` },
      );
      if (!daemons.every(({ running }) => running)) throw new Error(`A part of Argo CD has ended.\n${logs()}`);
    },
    stop: () => workspace.close(),
  };
}
