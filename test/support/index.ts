import { afterAll, beforeAll } from "vitest";
import type { ControlPlaneOptions } from "../../src/testing/index.ts";
import { cleanup } from "./cli.ts";
import { type Cluster, startCluster } from "./cluster.ts";

export { startFaultProxy, waitFor } from "../../src/testing/index.ts";
export { cleanup, cliPath, runCli, type Running, scratch, spawnCli, spawnProgram } from "./cli.ts";
export { type Cluster, startCluster } from "./cluster.ts";

let inUse = 0;

/** One control plane for the enclosing file or suite. It is filled in before the first test: do not destructure it. */
export function useCluster(options?: ControlPlaneOptions): Cluster {
  const cluster: Partial<Cluster> = {};
  beforeAll(async () => {
    inUse++;
    Object.assign(cluster, await startCluster(options));
  });
  afterAll(async () => {
    if (--inUse === 0) await cleanup();
    await cluster.stop?.();
  });
  return cluster as Cluster;
}

/** Whether the tests have been asked to run on a release before 1.`minor`. */
export function isOlderThan(minor: number): boolean {
  return Number(process.env.LASTRITES_KUBE_VERSION?.split(".")[1]) < minor;
}
