// Helpers for the tests under test/: `useCluster` gives a file a control plane with a client, and `runCli` runs the
// bundled command line. plane-pool.ts and reset.ts pass control planes from file to file.
import { afterAll, beforeAll } from "vitest";
import { CRD } from "../../src/model/kinds.ts";
import type { ControlPlaneOptions } from "../../src/testing/index.ts";
import { cleanup } from "./cli.ts";
import { type Cluster, startCluster } from "./cluster.ts";
import { waitFor } from "./wait-for.ts";

export { startFaultProxy } from "../../src/testing/index.ts";
export { cleanup, cliPath, runCli, type Running, scratch, spawnCli, spawnProgram } from "./cli.ts";
export { type Cluster, startCluster } from "./cluster.ts";
export { PATIENCE_MS, waitFor } from "./wait-for.ts";

let clustersInUse = 0;

/** A clean control plane for the enclosing file or suite. The result is empty until the first test: do not destructure it. */
export function useCluster(options?: ControlPlaneOptions): Cluster {
  const cluster: Partial<Cluster> = {};
  beforeAll(async () => {
    clustersInUse++;
    Object.assign(cluster, await startCluster(options));
  });
  afterAll(async () => {
    if (--clustersInUse === 0) await cleanup();
    await cluster.stop?.();
  });
  return cluster as Cluster;
}

/** Whether the tests have been asked to run on a release before 1.`minor`. */
export function isOlderThan(minor: number): boolean {
  return Number(process.env.LASTRITES_KUBE_VERSION?.split(".")[1]) < minor;
}

/** Changes the one version of a kind from `defineCrd`, and waits until discovery shows it. */
export async function editVersion(cluster: Cluster, { apiVersion, kind }, change: object) {
  const group = apiVersion.split("/")[0];
  const ref = { ...CRD, name: `${kind.toLowerCase()}s.${group}` };
  const version = { ...(await cluster.get(ref)).spec.versions[0], ...change };
  const retired = version.name === "v1" ? [] : [{ ...version, name: "v1", served: false, storage: false }];
  await cluster.client.patch(ref, { merge: { spec: { versions: [version, ...retired] } } });
  await waitFor(async () => {
    const { resources } = await cluster.client.discovery.refresh();
    const found = resources.find((one) => one.apiVersion === `${group}/${version.name}` && one.kind === kind);
    return found?.subresources.includes("status") === Boolean(version.subresources);
  });
}
