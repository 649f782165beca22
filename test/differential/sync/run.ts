// Syncs random bundles on a real control plane, and checks what the cluster has lost once it is at rest.
import pLimit from "p-limit";
import { syncBundle, type BundleReport } from "../../../src/index.ts";
import { conditionOf } from "../../../src/model/conditions.ts";
import { claim, deletionRule, KEEP, object, ownedBy, volumeFor } from "../../bundles/fixtures.ts";
import { startCluster, type Cluster } from "../../support/cluster.ts";
import { waitFor } from "../../support/wait-for.ts";
import { KINDS, scenarioFor, type Thing } from "./scenario.ts";

export interface SyncTrial {
  seed: number;
  violations: string[];
  /** What the trial exercised. */
  counts: Record<"deleted" | "takenAlong" | "held" | "lost" | "retained" | "stopped", number>;
}

const core = (kind: string) => ({ apiVersion: "v1", kind });

const RULE = deletionRule("sync-trials", { ...core("ConfigMap"), selector: { matchLabels: { ruled: "true" } } }, [
  { ...core("LimitRange"), match: { labels: { uses: "$(name)" } } },
  { ...core("ServiceAccount"), match: { labels: { of: "$(name)" } }, onDelete: "Cascade" },
  { ...core("PersistentVolumeClaim"), match: { labels: { of: "$(name)" } }, onDelete: "Cascade" },
]);

export async function runSyncTrials(seeds: number[]): Promise<SyncTrial[]> {
  const cluster = await startCluster();
  try {
    await cluster.runCli(["install", "--crds-only"]);
    await cluster.spawnCli(["operator", "--no-leader-election"]);
    const rule = await cluster.apply(RULE);
    await waitFor(async () => conditionOf(await cluster.get(rule), "Ready")?.status === "True");
    return await pLimit(4).map(seeds, (seed) => runTrial(cluster, seed));
  } finally {
    await cluster.stop();
  }
}

function manifestOf({ name, kind, kept, rule, cascadesFrom }: Thing, namespace: string) {
  const labels = { ...(rule && { ruled: "true" }), ...(cascadesFrom && { of: cascadesFrom }) };
  const metadata = { namespace, labels, ...(kept && KEEP) };
  return kind === "PersistentVolumeClaim"
    ? claim(name, metadata, `${namespace}-${name}`)
    : object("v1", kind, name, metadata);
}

async function runTrial(cluster: Cluster, seed: number): Promise<SyncTrial> {
  const { things, retainVolumes } = scenarioFor(seed);
  const namespace = await cluster.namespace("sync");
  const stored = new Map<string, any>();
  const volumes = new Map<string, any>();
  const users: any[] = [];
  const sync = (name: string, roles: Thing["role"][], options = {}) => {
    const manifests = things.filter(({ role }) => roles.includes(role)).map((thing) => manifestOf(thing, namespace));
    return syncBundle(cluster.client, { name, namespace, manifests, allowEmpty: true, timeoutMs: 2000, ...options });
  };
  async function tie(thing: Thing): Promise<void> {
    const manifest = manifestOf(thing, namespace);
    const owners = ownedBy(...thing.owners.map((name) => stored.get(name)));
    const made = await cluster.apply({ ...manifest, metadata: { ...manifest.metadata, ...owners } });
    stored.set(thing.name, made);
    if (thing.kind === "PersistentVolumeClaim") volumes.set(thing.name, await cluster.apply(volumeFor(made)));
    if (thing.rule) await waitFor(async () => (await cluster.get(made)).metadata.finalizers);
    if (thing.rule !== "in use") return;
    users.push(
      await cluster.apply(object("v1", "LimitRange", thing.name, { namespace, labels: { uses: thing.name } })),
    );
  }

  await sync("app", ["shipped", "dropped"]);
  await sync("other", ["other bundle"]);
  for (const thing of things) if (!thing.late) await tie(thing);
  let shown: BundleReport | undefined;
  async function confirm(plan: BundleReport): Promise<boolean> {
    shown = plan;
    for (const thing of things) if (thing.late) await tie(thing);
    return true;
  }
  const violations: string[] = [];
  let stopped = 0;
  const outcome: BundleReport = await sync("app", ["shipped"], { retainVolumes, confirm }).catch((error) => {
    if (error.code !== "ClusterChanged") throw error;
    if (!things.some(({ late }) => late)) violations.push(`it stopped though nothing had changed: ${error.message}`);
    stopped = 1;
    return error.report;
  });
  // What was left waiting now goes, with all that it takes.
  for (const user of users) await cluster.remove(user);
  const left = await namesAtRest(cluster, namespace);

  const names = (list: { object: { name: string } }[] = []) => new Set(list.map((entry) => entry.object.name));
  const withStatus = (...statuses: string[]) =>
    names(outcome.objects.filter(({ status }) => statuses.includes(status)));
  const [toDelete, toLose, held] = [names(shown?.deleted), names(shown?.dataLoss), withStatus("held")];
  const mustStay = ({ role, kept }: Thing) => kept || role === "shipped" || role === "other bundle";
  const gone = things.filter(({ name }) => !left.has(name));
  const counts = { deleted: 0, takenAlong: 0, held: held.size, lost: 0, retained: 0, stopped };
  for (const thing of gone) {
    const { name, role } = thing;
    counts[role === "dropped" ? "deleted" : "takenAlong"]++;
    if (mustStay(thing) || held.has(name)) violations.push(`${name} had to stay, and is gone`);
    if (!toDelete.has(name)) violations.push(`${name} is gone, and was not shown`);
    const volume = volumes.has(name) && (await cluster.get(volumes.get(name)));
    if (!volume) continue;
    const isLost = volume.spec.persistentVolumeReclaimPolicy === "Delete";
    counts[isLost ? "lost" : "retained"]++;
    if (isLost && (retainVolumes || !toLose.has(volume.metadata.name)))
      violations.push(`${name} lost its data unannounced`);
  }
  for (const { name, role, kept } of stopped ? [] : things) {
    if (role === "dropped" && !kept && left.has(name) && !held.has(name)) violations.push(`${name} was left behind`);
  }

  // A hold must have been necessary: deleting what was held takes something that had to stay.
  if (held.size > 0 && violations.length === 0) {
    for (const name of held) await cluster.remove(stored.get(name));
    const afterwards = await namesAtRest(cluster, namespace);
    const isHarmed = things.some((thing) => mustStay(thing) && !afterwards.has(thing.name));
    if (!isHarmed) violations.push(`${[...held].join(", ")} did not have to be held`);
  }
  return { seed, violations, counts };
}

/** The names in the namespace, once nothing is terminating and a round through the garbage collector changes nothing. */
async function namesAtRest(cluster: Cluster, namespace: string): Promise<Set<string>> {
  let last = "";
  return waitFor(
    async () => {
      const name = cluster.unique("flush");
      const metadata = {
        namespace,
        ownerReferences: [{ ...core("ConfigMap"), name: "absent", uid: `${name}-absent` }],
      };
      const markers = [
        object("v1", "ConfigMap", name, metadata),
        object("v1", "ServiceAccount", name, metadata),
        claim(name, metadata),
      ];
      await Promise.all(markers.map(async (marker) => cluster.gone(await cluster.client.create(marker), 120_000)));
      const objects = (await Promise.all(KINDS.map((kind) => cluster.client.list(core(kind), { namespace })))).flat();
      const state = JSON.stringify(objects.map(({ metadata: { uid, ownerReferences } }) => [uid, ownerReferences]));
      const isAtRest = state === last && objects.every((one) => !one.metadata.deletionTimestamp);
      last = state;
      return isAtRest && new Set(objects.map((one) => one.metadata.name));
    },
    { timeout: 300_000, message: `namespace ${namespace} to come to rest` },
  );
}

export function totals(trials: SyncTrial[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const [key, n] of trials.flatMap(({ counts }) => Object.entries(counts))) sums[key] = (sums[key] ?? 0) + n;
  return sums;
}

export function failures(trials: SyncTrial[]): string[] {
  const failed = trials.filter(({ violations }) => violations.length > 0);
  return failed.map(
    ({ seed, violations }) => `seed ${seed}: ${violations.join("; ")}\n${JSON.stringify(scenarioFor(seed))}`,
  );
}
