// Facts of Kubernetes' own, each asked of plan beforehand, of the real server, and of why afterwards.
import { audit, plan, why } from "lastrites/inspect";
import { describe, expect, test } from "vitest";
import { CONTAINERS, kit, object, ownerReference } from "../support/cases-kit.ts";
import { isOlderThan, useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();

const preview = (...objects) => plan(cluster.client, { objects });
const causesOf = async (target) => (await why(cluster.client, { objects: [target] })).targets[0].causes;
const named = (causes) => causes.map(({ code, culprit }) => `${code} ${culprit.name}`);
const podOn = (nodeName, more = {}) => ({
  nodeName,
  containers: CONTAINERS,
  tolerations: [{ operator: "Exists" }],
  ...more,
});
const until = (target, test) => waitFor(async () => test(await cluster.get(target)));

async function lostNode() {
  const node = await cluster.apply(object("v1", "Node", { name: cluster.unique("lost") }));
  await kit(cluster).setStatus(node, { conditions: [{ type: "Ready", status: "Unknown" }] });
  return node.metadata.name;
}

/** Both commands name the cause, and the target goes once `release` has removed it. */
async function hangsUntil(target, cause, release) {
  expect((await preview(target)).stuck.flatMap(({ causes }) => named(causes))).toEqual([cause]);
  await cluster.remove(target);
  expect(named(await causesOf(target))).toEqual([cause]);
  await release();
  await cluster.gone(target);
}

const volume = (source, metadata = {}) =>
  object(
    "v1",
    "PersistentVolume",
    { name: cluster.unique("disk"), ...metadata },
    {
      spec: {
        capacity: { storage: "1Gi" },
        accessModes: ["ReadWriteOnce"],
        persistentVolumeReclaimPolicy: "Delete",
        storageClassName: cluster.unique("class"),
        ...source,
      },
    },
  );
const claimSpec = (more) => ({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...more });

describe.concurrent("guards", () => {
  test.skipIf(isOlderThan(34))("a ResourceClaim waits for the pod that reserved it", async () => {
    const namespace = await cluster.namespace();
    const pod = await cluster.apply(
      object(
        "v1",
        "Pod",
        { name: "user", namespace },
        { spec: podOn(undefined, { resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] }) },
      ),
    );
    const metadata = { name: "gpu", namespace, finalizers: ["resource.kubernetes.io/delete-protection"] };
    const requests = [{ name: "gpu", exactly: { deviceClassName: "gpu" } }];
    const claim = await cluster.apply(
      object("resource.k8s.io/v1", "ResourceClaim", metadata, { spec: { devices: { requests } } }),
    );
    const results = [{ request: "gpu", driver: "gpu.example.com", pool: "a", device: "a" }];
    const reservedFor = [{ resource: "pods", name: "user", uid: pod.metadata.uid }];
    await kit(cluster).setStatus(claim, { allocation: { devices: { results } }, reservedFor });
    await hangsUntil(claim, "InUse user", () => cluster.remove(pod));
  });

  test.skipIf(isOlderThan(34))("a VolumeAttributesClass waits for the claim that names it", async () => {
    const name = cluster.unique("fast");
    const fields = { driverName: "disks.example.com", parameters: { iops: "1" } };
    const target = await cluster.apply(object("storage.k8s.io/v1", "VolumeAttributesClass", { name }, fields));
    const metadata = { name: "user", namespace: await cluster.namespace() };
    const spec = claimSpec({ volumeAttributesClassName: name });
    const claim = await cluster.apply(object("v1", "PersistentVolumeClaim", metadata, { spec }));
    await until(target, ({ metadata: { finalizers } }) => finalizers);
    await hangsUntil(target, "InUse user", () => cluster.remove(claim));
  });

  test.skipIf(isOlderThan(33))("a ServiceCIDR waits for the Service that has an address in it", async () => {
    const spec = { cidrs: ["127.98.7.0/24"] };
    const target = await cluster.apply(object("networking.k8s.io/v1", "ServiceCIDR", { name: "extra" }, { spec }));
    await until(target, ({ status }) => status?.conditions?.[0].status === "True");
    const metadata = { name: "user", namespace: await cluster.namespace() };
    const manifest = object("v1", "Service", metadata, { spec: { clusterIP: "127.98.7.9", ports: [{ port: 80 }] } });
    const service = await waitFor(() => cluster.apply(manifest));
    await hangsUntil(target, "InUse user", () => cluster.remove(service));
  });

  test("a Job that replaces only failed pods keeps a force-deleted pod on a lost node", async () => {
    const [namespace, node] = [await cluster.namespace(), await lostNode()];
    const spec = { podReplacementPolicy: "Failed", template: { spec: podOn(node, { restartPolicy: "Never" }) } };
    const job = await cluster.apply(object("batch/v1", "Job", { name: "work", namespace }, { spec }));
    const pod = await kit(cluster).podIn(namespace);
    await cluster.kubectl(["delete", "pod", pod.metadata.name, "-n", namespace, "--force", "--wait=false"]);
    await hangsUntil(pod, `NodeLost ${node}`, () => cluster.remove(job));
  });

  test("an Available volume with a provisioner's finalizer is never reclaimed", async () => {
    const finalizers = ["external-provisioner.volume.kubernetes.io/finalizer"];
    const target = await cluster.apply(
      volume({ csi: { driver: "disks.example.com", volumeHandle: "a" } }, { finalizers }),
    );
    await until(target, ({ status }) => status.phase === "Available");
    const release = () => kit(cluster).patch(target, { metadata: { finalizers: [] } });
    await hangsUntil(target, `VolumeNotReclaimed ${target.metadata.name}`, release);
  });
});

describe.concurrent("pods", () => {
  test("a pod with no grace period does not hang on a lost node", async () => {
    const spec = podOn(await lostNode(), { terminationGracePeriodSeconds: 0 });
    const pod = await cluster.apply(object("v1", "Pod", { name: "a", namespace: await cluster.namespace() }, { spec }));
    expect((await preview(pod)).stuck).toEqual([]);
    await cluster.remove(pod);
    expect(await cluster.get(pod)).toBeUndefined();
  });

  test("the advice for a node that is not ready runs, and is not given again", async () => {
    const [namespace, node] = [await cluster.namespace(), await lostNode()];
    const pod = await cluster.apply(object("v1", "Pod", { name: "a", namespace }, { spec: podOn(node) }));
    const findings = async () =>
      (await audit(cluster.client, { namespace })).findings.filter(({ code }) => code === "NodeLost");
    const [{ remedy }] = await findings();
    await cluster.kubectl(remedy.split(": kubectl ")[1].split(" "));
    expect([await findings(), (await preview(pod)).stuck]).toEqual([[], []]);
  });

  test("the mirror of a static pod is no reason to delete its Node", async () => {
    const node = await cluster.apply(object("v1", "Node", { name: cluster.unique("static") }));
    const metadata = {
      name: "etcd",
      namespace: await cluster.namespace(),
      annotations: { "kubernetes.io/config.mirror": "a" },
      ownerReferences: [ownerReference(node, { controller: true, blockOwnerDeletion: undefined })],
    };
    const pod = await cluster.apply(object("v1", "Pod", metadata, { spec: podOn(node.metadata.name) }));
    const [{ causes, notes = [] }] = (await why(cluster.client, { objects: [pod] })).targets;
    expect([...causes.map(({ remedy }) => remedy), ...notes]).toEqual([expect.stringContaining("static pod folder")]);
  });

  test("a claim with the name of an ephemeral volume is not held by a pod that does not own it", async () => {
    const namespace = await cluster.namespace();
    const claim = await cluster.apply(
      object("v1", "PersistentVolumeClaim", { name: "a-tmp", namespace }, { spec: claimSpec() }),
    );
    const volumes = [{ name: "tmp", ephemeral: { volumeClaimTemplate: { spec: claimSpec() } } }];
    await cluster.apply(object("v1", "Pod", { name: "a", namespace }, { spec: podOn(await lostNode(), { volumes }) }));
    expect((await preview(claim)).stuck).toEqual([]);
    await cluster.remove(claim);
    await cluster.gone(claim);
  });
});

describe.concurrent("what stays", () => {
  test.each(["system-node-critical", "system-cluster-critical"])("PriorityClass %s refuses deletion", async (name) => {
    const target = await cluster.get({ apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", name });
    expect(await preview(target)).toMatchObject({ deleted: [], refused: [{ confidence: "certain" }] });
    await expect(cluster.remove(target)).rejects.toThrow("system priority class");
  });

  test("a static NFS volume keeps its data under reclaim policy Delete", async () => {
    const disk = await cluster.apply(volume({ nfs: { server: "nfs.invalid", path: "/a" } }));
    const spec = claimSpec({ volumeName: disk.metadata.name, storageClassName: disk.spec.storageClassName });
    const claim = await cluster.apply(
      object("v1", "PersistentVolumeClaim", { name: "a", namespace: await cluster.namespace() }, { spec }),
    );
    await until(disk, ({ status }) => status.phase === "Bound");
    expect(await preview(claim)).toMatchObject({ dataLoss: [], orphaned: [{ object: { name: disk.metadata.name } }] });
    await cluster.remove(claim);
    await until(
      disk,
      ({ status }) => status.phase === "Failed" && status.message.includes("no deletable volume plugin"),
    );
  });

  test("a released volume that nothing reclaims is found by why and audit after its claim has gone", async () => {
    const place = await kit(cluster).namespace("released");
    const { claim, volume: disk } = await kit(cluster).storage(place);
    await cluster.remove(claim);
    await until(disk, ({ status }) => status.phase === "Released");
    const { name } = place.metadata;
    const expected = [`VolumeNotReclaimed ${name}`];
    expect(named(await causesOf({ ...claim, metadata: { name: "data", namespace: name } }))).toEqual(expected);
    expect((await why(cluster.client, { namespace: name })).targets.flatMap(({ causes }) => named(causes))).toEqual(
      expected,
    );
    expect((await audit(cluster.client, { namespace: name })).findings).toMatchObject([{ code: "VolumeNotReclaimed" }]);
  });
});
