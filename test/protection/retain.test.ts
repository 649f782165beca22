// `onDelete: Retain` with disks that the controller manager really destroys: host paths in a folder that this file makes.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { audit, plan } from "../../src/inspect/index.ts";
import { settleVolume } from "../../src/lifecycle/protection/retain-volume.ts";
import { retainingAmong } from "../../src/model/protection/retain.ts";
import { RECLAIM_AFTER, recordOn, RETENTION } from "../../src/model/protection/retain-marks.ts";
import { PROTECTION, PROTECTION_FINALIZER, protectionRoleName } from "../../src/model/protection/spec.ts";
import { CLUSTER_ROLE } from "../../src/model/rbac.ts";
import { CLAIM, VOLUME } from "../../src/model/volumes.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { createOperator } from "../../src/operator/operator.ts";
import { useCluster, waitFor } from "../support/index.ts";
import { core, mounting, NAMESPACE, podSpec, userOf } from "../undo/support.ts";

const cluster = useCluster();
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };
let disks;

beforeAll(async () => {
  // Kubernetes deletes a host path only below /tmp.
  disks = await mkdtemp("/tmp/lastrites-disks-");
  await cluster.apply(customResourceDefinitions());
  await waitFor(() => cluster.client.list(PROTECTION));
});
afterAll(() => rm(disks, { recursive: true, force: true }));

const policyOf = (volume) => volume.spec.persistentVolumeReclaimPolicy;
const marksOf = (volume) => Object.keys(volume.metadata.annotations ?? {}).filter((key) => key.startsWith("lastrites"));
const patch = (object, merge) => cluster.client.patch(object, { merge });
const until = (object, holds) => waitFor(async () => [await cluster.get(object)].find((now) => now && holds(now)));
const retained = (volume) => until(volume, (now) => policyOf(now) === "Retain" && recordOn(now));
const expiring = (volume) => until(volume, (now) => now.metadata.annotations[RECLAIM_AFTER]);

/** A namespace, with an operator and a Protection of its own. */
async function scene({ onTestFinished }) {
  const labels = { scene: cluster.unique("scene") };
  const namespace = await cluster.namespace("retain", labels);
  const shared = { accessModes: ["ReadWriteOnce"], storageClassName: namespace };
  const claimSpec = { ...shared, resources: { requests: { storage: "1Gi" } } };
  const when = { fields: { ".spec.storageClassName": namespace } };
  const target = { ...CLAIM, namespaceSelector: { matchLabels: labels }, when };
  const manifest = (retainFor = "168h") => ({
    ...PROTECTION,
    metadata: { name: namespace, labels },
    spec: { target, onDelete: "Retain", retainFor },
  });

  async function disk(name, policy = "Delete", claimName = name) {
    const path = join(disks, `${namespace}-${name}`);
    await mkdir(path);
    await writeFile(join(path, "rows"), `the rows of ${name}`);
    const spec = { ...shared, capacity: { storage: "1Gi" }, persistentVolumeReclaimPolicy: policy, hostPath: { path } };
    const claimRef = { namespace, name: claimName };
    const volume = await cluster.apply(core(VOLUME.kind, `${namespace}-${name}`, { spec: { ...spec, claimRef } }));
    return { volume, exists: () => existsSync(join(path, "rows")) };
  }

  return {
    namespace,
    claimSpec,
    manifest,
    disk,
    protect: (retainFor?: string) => cluster.apply(manifest(retainFor)),
    bound: async (name, policy?: string) => {
      const made = await disk(name, policy);
      const claim = await cluster.apply(core(CLAIM.kind, name, { spec: claimSpec }), namespace);
      await until(claim, ({ status }) => status.phase === "Bound");
      return { ...made, claim };
    },
    /** Gives a function that stops the operator. */
    start: async () => {
      const stopping = new AbortController();
      const client = await cluster.connect();
      const { manager } = createOperator({ client, logger: SILENT, selector: { matchLabels: labels } });
      const running = manager.run(stopping.signal);
      const stop = () => (stopping.abort(), running);
      onTestFinished(stop);
      return stop;
    },
  };
}

const hasStatus = (protection, wanted) =>
  until(protection, ({ status }) => {
    const seen = { ...status, reason: status?.conditions?.find(({ type }) => type === "Ready")?.reason };
    return Object.entries(wanted).every(([key, value]) => seen[key] === value);
  });

/** Makes the volume look as if its claim had gone long ago under this Protection, and its time were up. */
async function overdue({ volume }, { metadata: { name, uid } }, namespace = volume.spec.claimRef.namespace) {
  const [since, expiry] = ["2020-01-01T00:00:00Z", "2020-01-01T01:00:00Z"];
  const marks = { claim: "gone", policy: "Delete", protections: [{ name, uid }], retainFor: "1h", since };
  const annotations = {
    [RETENTION]: JSON.stringify({ volume: volume.metadata.uid, ...marks }),
    [RECLAIM_AFTER]: expiry,
  };
  const spec = { persistentVolumeReclaimPolicy: "Retain", claimRef: { namespace, uid: "gone" } };
  await cluster.client.patch(volume, { merge: { metadata: { annotations }, spec } }, { fieldManager: "lastrites" });
  return { volume: await until(volume, ({ status }) => status.phase === "Released") };
}

describe.concurrent("onDelete: Retain", () => {
  test("a deleted namespace comes back with its database's file, which is destroyed without the Protection", async (context) => {
    const { expect } = context;
    const [safe, exposed] = await Promise.all([scene(context), scene(context)]);
    const user = userOf(cluster);
    const claimIn = ({ namespace }) => ({ ...CLAIM, namespace, name: "data-db-0" });
    const [kept, lost] = await Promise.all(
      [safe, exposed].map(async (one) => {
        const made = await one.disk("db", "Delete", "data-db-0");
        const labels = { app: "db" };
        const spec = {
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: podSpec() },
          volumeClaimTemplates: [{ metadata: { name: "data" }, spec: one.claimSpec }],
        };
        await cluster.apply(
          { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "db" }, spec },
          one.namespace,
        );
        await until(claimIn(one), ({ status }) => status.phase === "Bound");
        return made;
      }),
    );
    await safe.start();
    const protection = await safe.protect();
    await hasStatus(protection, { reason: "Enforcing", targets: 1, retainedVolumes: 1 });
    const original = await cluster.get(claimIn(safe));

    const namespaces = [safe, exposed].map(({ namespace }) => ({ ...NAMESPACE, name: namespace }));
    for (const namespace of namespaces) await cluster.remove(namespace);
    for (const gone of [...namespaces, lost.volume]) await cluster.gone(gone);
    expect(lost.exists()).toBe(false);
    await hasStatus(protection, { targets: 0, releasedVolumes: 1 });
    await expiring(kept.volume);

    expect(await user.undo(`ns/${safe.namespace} --yes`)).toMatchObject({ code: 0, lost: [] });
    const claim = await cluster.get(claimIn(safe));
    expect(claim.metadata.uid).not.toBe(original.metadata.uid);
    const volume = await cluster.get({ ...VOLUME, name: claim.spec.volumeName });
    expect([claim.status.phase, volume.spec.claimRef.uid]).toEqual(["Bound", claim.metadata.uid]);
    expect(await readFile(join(volume.spec.hostPath.path, "rows"), "utf8")).toBe("the rows of db");
    // The volume is under the Protection again, with no expiry.
    expect([policyOf(volume), marksOf(volume)]).toEqual(["Retain", [RETENTION]]);
    expect(recordOn(volume)).toMatchObject({ claim: claim.metadata.uid, policy: "Delete" });
    await hasStatus(protection, { targets: 1, retainedVolumes: 1, releasedVolumes: 0 });
  });

  test("the expiry survives a restart, and then destroys only the disk that nobody has saved", async (context) => {
    const { expect } = context;
    const { bound, start, protect, namespace, claimSpec } = await scene(context);
    const [doomed, rebound, own] = await Promise.all([bound("doomed"), bound("rebound"), bound("own", "Retain")]);
    let stop = await start();
    const protection = await protect("1h");
    await hasStatus(protection, { reason: "Enforcing", targets: 3, retainedVolumes: 2 });

    // The claims go while the operator is down.
    await stop();
    for (const { claim } of [doomed, rebound, own]) await cluster.remove(claim);
    for (const { volume } of [doomed, rebound, own]) await until(volume, ({ status }) => status.phase === "Released");
    stop = await start();
    const waiting = await Promise.all([doomed, rebound].map(({ volume }) => expiring(volume)));
    await stop();
    const since = Date.parse(recordOn(waiting[0]).since);
    expect(Date.parse(waiting[0].metadata.annotations[RECLAIM_AFTER]) - since).toBe(3_600_000);
    const note = await cluster.runCli(["why", `pv/${doomed.volume.metadata.name}`]);
    expect(note.stdout.replace(/\s+/g, " ")).toContain(`Protection ${namespace} keeps it until`);
    const findings = async () =>
      (await audit(cluster.client, { namespace })).findings.filter(({ object }) =>
        object.name.startsWith(`${namespace}-`),
      );
    expect(await findings()).toEqual([]);

    // Two hours pass.
    const earlier = (time) => new Date(Date.parse(time) - 7_200_000).toISOString().replace(".000", "");
    for (const volume of waiting) {
      const record = { ...recordOn(volume), since: earlier(recordOn(volume).since) };
      const time = earlier(volume.metadata.annotations[RECLAIM_AFTER]);
      await patch(volume, {
        metadata: { annotations: { [RETENTION]: JSON.stringify(record), [RECLAIM_AFTER]: time } },
      });
    }
    expect((await findings()).map(({ code }) => code)).toEqual(["ExpiryNotEnforced", "ExpiryNotEnforced"]);
    const spec = { ...claimSpec, volumeName: rebound.volume.metadata.name };
    const rescue = await cluster.apply(core(CLAIM.kind, "rescue", { spec }), namespace);
    await patch(rebound.volume, { spec: { claimRef: { name: "rescue", uid: rescue.metadata.uid } } });
    expect(doomed.exists()).toBe(true);

    await start();
    await cluster.gone(doomed.volume);
    const again = await until(rebound.volume, (now) => recordOn(now).claim === rescue.metadata.uid);
    expect([policyOf(again), marksOf(again)]).toEqual(["Retain", [RETENTION]]);
    expect([doomed, rebound, own].map(({ exists }) => exists())).toEqual([false, true, true]);
    expect(marksOf(await cluster.get(own.volume))).toEqual([]);
  });

  test("a disk is destroyed when its time is up, and not before", async (context) => {
    const { bound, start, protect } = await scene(context);
    const { claim, volume, exists } = await bound("data");
    await start();
    await protect("2s");
    await retained(volume);
    const before = Date.now();
    await cluster.remove(claim);
    await cluster.gone(volume);
    context.expect([exists(), Date.now() - before >= 2000]).toEqual([false, true]);
  });

  test("a volume that is bound again just before the write is not reclaimed", async (context) => {
    const { disk, protect } = await scene(context);
    const protection = await protect("1h");
    const { volume } = await overdue(await disk("data"), protection);
    const proxy = await cluster.proxy();
    const rebind = () => patch(volume, { spec: { claimRef: { uid: "of-a-new-claim" } } });
    const fault = proxy.before({ method: "PATCH" }, rebind, { times: 1 });
    const client = await cluster.connect(proxy.kubeconfig);
    await settleVolume(client, volume.metadata.name, async () => retainingAmong([protection]));
    const after = await cluster.get(volume);
    context.expect([fault.hits, policyOf(after), marksOf(after)]).toEqual([1, "Retain", []]);
  });

  test("when history has lost a namespace, undo rebuilds its claims from their volumes", async (context) => {
    const { expect } = context;
    const { disk, protect } = await scene(context);
    const namespace = cluster.unique("long-gone");
    const { volume } = await overdue(await disk("data"), await protect("1h"), namespace);
    const report = await userOf(cluster).undo(`ns/${namespace} --yes`);
    expect(report).toMatchObject({ code: 2, outcome: "restored", lost: [{ object: { name: namespace } }] });
    const claim = await cluster.get({ ...CLAIM, namespace, name: "data" });
    expect(claim).toMatchObject({ spec: { volumeName: volume.metadata.name }, status: { phase: "Bound" } });
    expect(marksOf(await cluster.get(volume))).toEqual([RETENTION]);
  });

  test("deleting the Protection destroys nothing, and a person's change wins", async (context) => {
    const { expect } = context;
    const { bound, start, protect } = await scene(context);
    const all = await Promise.all(["live", "terminating", "gone", "edited"].map((name) => bound(name)));
    const [live, terminating, gone, edited] = all;
    const stop = await start();
    const protection = await protect();
    await hasStatus(protection, { reason: "Enforcing", retainedVolumes: 4 });
    await patch(edited.volume, { spec: { persistentVolumeReclaimPolicy: "Delete" } });
    await hasStatus(protection, { reason: "Overridden", retainedVolumes: 3 });
    await patch(terminating.claim, { metadata: { finalizers: ["example.com/hold"] } });
    for (const { claim } of [terminating, gone]) await cluster.remove(claim);
    await expiring(gone.volume);

    await stop();
    await cluster.remove(protection);
    await start();
    await cluster.gone(protection);
    const volumes = await Promise.all([live, terminating, gone, edited].map(({ volume }) => cluster.get(volume)));
    expect(volumes.map(policyOf)).toEqual(["Delete", "Retain", "Retain", "Delete"]);
    expect(volumes.flatMap(marksOf)).toEqual([]);
  });

  test("while one Protection is invalid, another can lengthen the time, and can be deleted", async (context) => {
    const { bound, start, protect, manifest, namespace } = await scene(context);
    const { volume } = await bound("data");
    await start();
    const broken = await protect("1h");
    await retained(volume);
    await patch(broken, { spec: { target: { selector: { matchLabels: { "not a key": "" } } } } });
    await hasStatus(broken, { reason: "InvalidProtection" });

    const { metadata, ...rest } = manifest("30d");
    const longer = await cluster.apply({ ...rest, metadata: { ...metadata, name: `${namespace}-longer` } });
    await hasStatus(longer, { reason: "Enforcing" });
    context.expect(recordOn(await cluster.get(volume)).retainFor).toBe("30d");
    await cluster.remove(longer);
    await cluster.gone(longer);
    context.expect(recordOn(await retained(volume)).protections).toMatchObject([{ name: namespace }]);
  });

  test("delete stops if the disk would no longer be kept for the time that it showed", async (context) => {
    const { bound, start, protect, namespace } = await scene(context);
    const { claim, volume, exists } = await bound("data");
    await start();
    const protection = await protect();
    await retained(volume);
    const proxy = await cluster.proxy();
    // The first list of volumes is for the plan, and the second for the check before the delete.
    const withdraw = async () => {
      if (proxy.requests({ verb: "list", resource: "persistentvolumes" }).length < 2) return;
      await cluster.remove(protection);
      await cluster.gone(protection);
    };
    proxy.before({ verb: "list", resource: "persistentvolumes" }, withdraw);
    const user = userOf(cluster, { kubeconfig: proxy.kubeconfig });
    const { code, stdout } = await user.run(`delete pvc/data -n ${namespace} --yes`);
    context.expect(stdout.replace(/\s+/g, " ")).toContain("would no longer be kept for 168h");
    context.expect([code, (await cluster.get(claim)).status.phase, exists()]).toEqual([2, "Bound", true]);
  });

  test("delete removes a Protection before the role that the operator needs to withdraw it", async (context) => {
    const { protect, namespace } = await scene(context);
    await patch(await protect(), { metadata: { finalizers: [PROTECTION_FINALIZER] } });
    const role = { ...CLUSTER_ROLE, metadata: { name: protectionRoleName(namespace) } };
    await cluster.apply(role);
    const line = `delete clusterrole/${role.metadata.name} protection/${namespace} --dry-run -o json`;
    const { waves } = JSON.parse((await userOf(cluster).run(line)).stdout);
    context
      .expect(waves.map(({ deletes }) => deletes.map(({ object }) => object.kind)))
      .toEqual([[PROTECTION.kind], [CLUSTER_ROLE.kind]]);
  });

  test("plan lists the delayed loss, and --retain-volumes cancels it", async (context) => {
    const { expect } = context;
    const { bound, start, protect, manifest, namespace } = await scene(context);
    const { claim, volume } = await bound("data");
    const user = userOf(cluster);
    const loss = { object: { name: volume.metadata.name }, delay: "168h", confidence: "certain" };
    const file = join(disks, `${namespace}.json`);
    await writeFile(file, JSON.stringify(manifest()));
    const preview = await user.run(`plan pvc/data -n ${namespace} --with ${file} -o json`);
    expect(JSON.parse(preview.stdout).dataLoss).toMatchObject([loss]);

    await start();
    await protect();
    await retained(volume);
    const saved = join(disks, `${namespace}.snapshot`);
    await user.run(`snapshot pvc/data -n ${namespace} -o ${saved}`);
    const ref = { ...CLAIM, namespace, name: claim.metadata.name };
    expect(await plan({ from: [saved] }, { objects: [ref] })).toMatchObject({
      dataLoss: [loss],
      orphaned: [],
      leaked: [],
    });

    expect(await user.run(`delete pvc/data -n ${namespace} --retain-volumes --yes`)).toMatchObject({ code: 0 });
    const released = await until(volume, ({ status }) => status.phase === "Released");
    expect([policyOf(released), marksOf(released)]).toEqual(["Retain", []]);
  });

  test("fix cancels the expiry before it frees a claim", async (context) => {
    const { bound, start, protect, namespace } = await scene(context);
    const { claim, volume } = await bound("data");
    await Promise.all([start(), protect()]);
    await retained(volume);
    const spec = podSpec({ nodeName: namespace, restartPolicy: "Never", ...mounting("data") });
    await cluster.apply(core("Node", namespace));
    const pod = await waitFor(() => cluster.apply(core("Pod", "backup", { spec }), namespace));
    await cluster.client.patch(pod, { merge: { status: { phase: "Succeeded" } } }, { subresource: "status" });
    await cluster.remove(claim);
    context.expect(await userOf(cluster).run(`fix pvc/data -n ${namespace} --apply --yes`)).toMatchObject({ code: 0 });
    const released = await until(volume, ({ status }) => status.phase === "Released");
    context.expect([policyOf(released), marksOf(released)]).toEqual(["Retain", []]);
  });
});
