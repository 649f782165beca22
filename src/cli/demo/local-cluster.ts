import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { LastritesError } from "../../model/errors.ts";
import { customResourceDefinitions } from "../../operator/crds.ts";
import { startControlPlane, waitFor, type ControlPlane } from "../../testing/index.ts";
import { Workspace } from "../../testing/workspace.ts";

export interface LocalClusterFlags {
  binDir?: string;
  kubeVersion?: string;
}

/** A local control plane with the operator running. Both end with this process, even if it is killed. */
interface LocalCluster {
  plane: ControlPlane;
  operatorLog: string;
  /** Resolves if the operator ends. */
  operatorEnded: Promise<void>;
  stop(): Promise<void>;
}

export function addLocalClusterFlags(command: Command): Command {
  return command
    .option("--bin-dir <folder>", "a folder with etcd, kube-apiserver, kube-controller-manager and kubectl")
    .option("--kube-version <version>", "the Kubernetes release to fetch and run");
}

/** `definitions` are further CRDs, as YAML. */
export async function startLocalCluster(flags: LocalClusterFlags, definitions: string[] = []): Promise<LocalCluster> {
  const plane = await startControlPlane({ binDir: flags.binDir, version: flags.kubeVersion });
  const workspace = new Workspace();
  const stop = () => workspace.close().then(() => plane.stop());
  try {
    await installDefinitions(plane, [...customResourceDefinitions().map((crd) => JSON.stringify(crd)), ...definitions]);
    const operatorLog = join(plane.dir, "operator.log");
    const log = openSync(operatorLog, "a");
    const words = [selfPath(), "operator", "--no-leader-election", "--kubeconfig", plane.kubeconfig];
    const operatorEnded = workspace.adopt(
      spawn(process.execPath, words, { stdio: ["ignore", log, log], detached: true }),
    );
    closeSync(log);
    // Otherwise the garbage collector would take up to 30 s to learn of the new kinds.
    await plane.restartControllerManager();
    return { plane, operatorLog, operatorEnded, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Installs CRDs, and waits until they are served. */
export async function installDefinitions(plane: ControlPlane, definitions: string[]): Promise<void> {
  await plane.kubectl(["apply", "--server-side", "-f", "-"], { input: ["", ...definitions].join("\n---\n") });
  await waitFor(() => plane.kubectl(["wait", "--for=condition=Established", "crd", "--all"]));
}

export function selfPath(): string {
  const path = process.argv[1];
  if (!path) throw new LastritesError("NoProgram", "cannot tell which program is running");
  return path;
}
