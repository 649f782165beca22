import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject, type OwnerReference } from "../../../model/object.ts";
import { ownersOf } from "../../../model/ownership.ts";
import { CLAIM_PROTECTION, isClaim, podsHolding, volumeOf, type Claim, type Volume } from "../../../model/volumes.ts";
import { sample } from "../../../model/words.ts";
import { DEPLOYMENT, isReady, NODE, workloadOf } from "../../../model/workloads.ts";
import { retain, volumesAtStake } from "../data.ts";
import { create, edit, swap, type Repair, type Step } from "../step.ts";

/** Being stuck is what protects the data here, so that is secured before anything else. */
export const rescue: Repair = (graph, { object }) => {
  const steps = volumesAtStake(graph, [object]).map(retain);
  if (!isClaim(object)) return [...steps, "a deletion cannot be called off, and only you can make the object again"];
  const volume = volumeOf(graph, object);
  if (!volume) return ["its volume cannot be seen, so the data cannot be secured"];
  return [...steps, rebind(graph, object, volume)];
};

function rebind(graph: Graph, claim: Claim, volume: Volume): Step | string {
  const other = claim.metadata.finalizers?.find((name) => name !== CLAIM_PROTECTION);
  if (other) return `the claim cannot be replaced while it also waits for ${other}`;
  const pods = podsHolding(graph, claim);
  const workloads = [...new Set(pods.map((pod) => workloadOf(graph, pod)))];
  // A bare pod would not come back, and a StatefulSet would race us to make the claim again, empty.
  const awkward = workloads.find(({ kind, spec }) => kind !== DEPLOYMENT.kind || !spec?.replicas);
  if (awkward) return `${describe(awkward)} uses the claim, and only you can stop it and start it again safely`;
  for (const pod of pods) {
    const node = graph.find({ ...NODE, name: pod.spec?.nodeName ?? "" });
    if (node && isReady(node)) continue;
    return `${describe(pod)} uses the claim, and its node is not known to be ready to confirm that it has stopped`;
  }

  const { name, namespace, labels, uid } = claim.metadata;
  const { dataSource: _source, dataSourceRef: _ref, ...spec } = { ...claim.spec } as Record<string, unknown>;
  const reserved = [
    { op: "test", path: "/spec/persistentVolumeReclaimPolicy", value: "Retain" },
    { op: "test", path: "/spec/claimRef/uid", value: uid },
    { op: "replace", path: "/spec/claimRef", value: { apiVersion: "v1", kind: claim.kind, namespace, name } },
  ];
  const users = sample(workloads.map(describe), 3) || "nothing";
  return {
    action: "RebindClaim",
    summary: `Stop ${users}, let ${describe(claim)} go, bind a new claim to its volume, and start again`,
    cost: `${users} is down meanwhile, and stays down if the old claim has not gone in time; the new claim has no annotations`,
    force: true,
    changes: workloads.map((workload) => edit(workload, ...swap("/spec/replicas", workload.spec?.replicas, 0))),
    waits: [{ object: refOf(claim) }],
    afterwards: [
      edit(volume, ...reserved),
      create({
        apiVersion: claim.apiVersion,
        kind: claim.kind,
        metadata: { name, namespace, labels, ownerReferences: rightOwners(graph, claim) },
        spec: { ...spec, volumeName: volume.metadata.name },
      }),
      ...workloads.map((workload) => edit(workload, ...swap("/spec/replicas", 0, workload.spec?.replicas))),
    ].map((change) => ({ ...change, judged: undefined })),
  };
}

/** Only owners that the collector will find: any other would get the new claim deleted too. */
function rightOwners(graph: Graph, claim: KubeObject): OwnerReference[] {
  return ownersOf(graph, claim).flatMap((ownership) => {
    const owner = ownership.state === "absent" && ownership.namesake;
    return owner && !owner.metadata.deletionTimestamp ? [{ ...ownership.reference, uid: owner.metadata.uid }] : [];
  });
}
