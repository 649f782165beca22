// Nothing here needs vitest, so the long seeded run can use it too.
import { join } from "node:path";
import { identify } from "../../src/model/object.ts";
import { scratch, type CliOptions } from "../support/cli.ts";
import type { Cluster } from "../support/cluster.ts";
import { waitFor } from "../support/wait-for.ts";

export const NAMESPACE = { apiVersion: "v1", kind: "Namespace" };
export const HOLD = "example.com/hold";

export const core = (kind: string, name: string, body = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  ...body,
  metadata: { name, ...metadata },
});

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }, more = {}) {
  return { ownerReferences: [{ apiVersion, kind, name, uid, ...more }] };
}

export const podSpec = (more = {}) => ({ containers: [{ name: "main", image: "example.com/main" }], ...more });
export const mounting = (claimName: string) => ({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });

export function deployment(name: string, pod = {}) {
  const labels = { app: name };
  const spec = {
    replicas: 1,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: podSpec(pod) },
  };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec };
}

/** A bound claim on a volume with policy Delete. No provisioner runs, so the volume stays Released once the claim is gone. */
export async function boundClaim(cluster: Cluster, namespace: string, name = "data", metadata = {}) {
  const shared = { accessModes: ["ReadWriteOnce"], storageClassName: namespace };
  const volumeName = `${namespace}-${name}`;
  const spec = {
    ...shared,
    capacity: { storage: "1Gi" },
    persistentVolumeReclaimPolicy: "Delete",
    csi: { driver: "disks.example.com", volumeHandle: volumeName },
  };
  const annotations = { "pv.kubernetes.io/provisioned-by": "disks.example.com" };
  const volume = await cluster.apply(core("PersistentVolume", volumeName, { spec }, { annotations }));
  const wanted = { ...shared, volumeName, resources: { requests: { storage: "1Gi" } } };
  const claim = await cluster.apply(core("PersistentVolumeClaim", name, { spec: wanted }, metadata), namespace);
  await waitFor(async () => (await cluster.get(claim)).status.phase === "Bound");
  return { claim: await cluster.get(claim), volume: await cluster.get(volume) };
}

/** The object that has this object's name now. */
export const namesake = (cluster: Cluster, { apiVersion, kind, metadata: { namespace, name } }) =>
  cluster.get({ apiVersion, kind, namespace, name });

/** A user with an archive folder of their own. */
export function userOf(cluster: Cluster, options: CliOptions = {}) {
  const state = join(scratch().dir, cluster.unique("state"));
  const cli = { ...options, env: { XDG_STATE_HOME: state, ...options.env } };
  return {
    cli,
    archives: join(state, "lastrites", "archives"),
    run: (words: string) => cluster.runCli(words.split(" "), cli),
    async undo(words: string) {
      const result = await cluster.runCli(`undo ${words} -o json`.split(/ +/), cli);
      if (!result.stdout) throw new Error(`undo ${words} exited with ${result.code}: ${result.stderr}`);
      return { ...result, ...JSON.parse(result.stdout) };
    },
  };
}

export const names = (list: any[]) =>
  list
    .map((one) => one.object ?? one)
    .map(({ kind, name }) => `${kind}/${name}`)
    .toSorted();

/** The objects without their uids, versions and times. An owner is named by what its uid leads to. */
export function comparable(objects: any[]) {
  const byUid = new Map(objects.map((object) => [object.metadata.uid, identify(object)]));
  const entries = objects.map((object) => {
    const {
      uid: _uid,
      resourceVersion: _version,
      generation: _generation,
      creationTimestamp: _time,
      managedFields = [],
      ...metadata
    } = object.metadata;
    const appliers = managedFields.filter(({ operation }) => operation === "Apply").map(({ manager }) => manager);
    const text = JSON.stringify({ ...object, metadata: { ...metadata, appliers } }, (key, value) =>
      key === "resourceVersion" || key === "observedGeneration" || key.endsWith("Time")
        ? undefined
        : (byUid.get(value) ?? value),
    );
    return [identify(object), JSON.parse(text)];
  });
  return Object.fromEntries(entries);
}
