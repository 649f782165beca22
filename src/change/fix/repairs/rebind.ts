// The repair of a claim that was deleted by mistake. It takes several writes and a wait, so the first write records
// on the volume what the others need. A later run, on any machine, finishes from that record.
import type { Graph } from "../../../model/graph.ts";
import { NAMESPACE } from "../../../model/kinds.ts";
import { describe, identify, isTerminating, refOf } from "../../../model/object.ts";
import type { KubeObject, OwnerReference, Ref } from "../../../model/object.ts";
import { ownersOf } from "../../../model/ownership.ts";
import {
  describeWithDetails,
  CLAIM,
  CLAIM_PROTECTION,
  isClaim,
  podsHolding,
  VOLUME,
  volumeOf,
} from "../../../model/volumes.ts";
import type { Claim, Volume } from "../../../model/volumes.ts";
import { sample } from "../../../model/words.ts";
import { DEPLOYMENT, isReady, NODE, workloadOf } from "../../../model/workloads.ts";
import { retain, volumesAtStake } from "../data.ts";
import { annotate, create, edit, swap, type RepairWrite, type Repair, type RepairStep } from "../step.ts";

/** An annotation on a volume: a `RebindRecord`, as JSON. */
const REBINDING = "lastrites.dev/rebinding";

interface RebindRecord {
  /** The uid of the claim that is being replaced. */
  replaces: string;
  /** The new claim. Its namespace and name are those in the volume's `claimRef`. */
  claim: { labels?: Record<string, string>; ownerReferences: OwnerReference[]; spec: object };
  /** The Deployments that are stopped, by name, each with the replicas that it had. */
  replicas: Record<string, number>;
}

/** Being stuck is all that protects the data here, so the volumes are retained before anything else. */
export const saveUnintended: Repair = (graph, { object }) => {
  const steps = volumesAtStake(graph, [object]).map(retain);
  if (!isClaim(object))
    return [...steps, "fix only finishes deletions, and undo is the command that calls this one off"];
  const volume = volumeOf(graph, object);
  if (!volume) return ["its volume cannot be seen, so the data cannot be secured"];
  return [...steps, replaceClaim(graph, object, volume)];
};

/** The volumes with a rebinding that an earlier run began, and that concerns one of these objects. */
export function volumesBeingRebound(graph: Graph, refs: readonly Ref[]): Volume[] {
  const named = new Set(refs.map(identify));
  return graph.ofKind(VOLUME).filter((volume) => {
    const record = recordOn(volume);
    if (!record) return false;
    const claim = claimRefOf(volume);
    const workloads = Object.keys(record.replicas).map((name) => ({ ...claim, ...DEPLOYMENT, name }));
    const concerned = [refOf(volume), claim, { ...NAMESPACE, name: claim.namespace }, ...workloads];
    return concerned.some((ref) => named.has(identify(ref)));
  });
}

/** What is left to do of the rebinding that is recorded on this volume. */
export function resumeRebinding(graph: Graph, volume: Volume): (RepairStep | string)[] {
  const record = recordOn(volume)!;
  const ref = claimRefOf(volume);
  const claim = graph.find({ ...ref, ...CLAIM });
  // If a later claim has been deleted since, the record is out of date and that deletion was meant.
  const boundTo = volume.spec?.claimRef?.uid;
  if (boundTo && boundTo !== record.replaces && (!claim || isTerminating(claim))) return [];
  const retaining = claim && !isTerminating(claim) ? [] : volumesAtStake(graph, [volume]).map(retain);
  if (claim && isTerminating(claim)) return [...retaining, replaceClaim(graph, claim, volume)];

  const namespace = graph.find({ ...NAMESPACE, name: ref.namespace });
  if (!namespace || isTerminating(namespace)) {
    return [`an earlier fix began to replace ${describe(ref)}, and its namespace accepts no new claim`];
  }
  if (!graph.isComplete(CLAIM, ref.namespace) || !graph.isComplete(DEPLOYMENT, ref.namespace)) {
    return [`an earlier fix began to replace ${describe(ref)}, and not all claims and Deployments can be read`];
  }
  if (claim?.spec?.volumeName && claim.spec.volumeName !== volume.metadata.name) {
    return [
      `${describe(ref)} now has another volume, so the data stays on ${describeWithDetails(volume)}${stillStopped(record)}`,
    ];
  }
  const isAtZero = (name: string) =>
    graph.find({ ...DEPLOYMENT, namespace: ref.namespace, name })?.spec?.replicas === 0;
  const changes = finishingChanges(graph, volume, record).filter(({ object, purpose }) => {
    if (purpose === "reserve") return boundTo === record.replaces;
    return purpose === "start" ? isAtZero(object.name) : purpose !== "claim" || !claim;
  });
  const cost = "an earlier fix began this, and only what is left is done; the new claim has no annotations";
  return [...retaining, { action: "RebindClaim", summary: summaryOf(volume, record), cost, force: true, changes }];
}

function replaceClaim(graph: Graph, claim: Claim, volume: Volume): RepairStep | string {
  const begun = recordOn(volume);
  const obstacle = obstacleTo(graph, claim, begun);
  if (obstacle) return `${obstacle}${begun ? stillStopped(begun) : ""}`;

  const { namespace, labels, uid } = claim.metadata;
  const names = [...Object.keys(begun?.replicas ?? {}), ...usersOf(graph, claim).map(({ metadata }) => metadata.name)];
  const running = [...new Set(names)]
    .flatMap((name) => graph.find({ ...DEPLOYMENT, namespace, name }) ?? [])
    .filter(({ spec }) => spec?.replicas);
  const { dataSource: _source, dataSourceRef: _ref, ...spec } = { ...claim.spec } as Record<string, unknown>;
  const record: RebindRecord = {
    replaces: uid,
    claim: { labels, ownerReferences: correctedOwners(graph, claim), spec },
    replicas: {
      ...begun?.replicas,
      ...Object.fromEntries(running.map(({ metadata, spec: { replicas = 0 } = {} }) => [metadata.name, replicas])),
    },
  };
  return {
    action: "RebindClaim",
    summary: summaryOf(volume, record),
    cost: `${stoppedNames(record) || "nothing"} is down until the new claim is bound; the new claim has no annotations`,
    force: true,
    changes: [
      { ...annotate(volume, { [REBINDING]: JSON.stringify(record) }), judged: undefined, purpose: "record" },
      ...running.map((workload) => edit(workload, ...swap("/spec/replicas", workload.spec?.replicas, 0))),
    ],
    waits: [{ object: refOf(claim) }],
    afterwards: finishingChanges(graph, volume, record),
  };
}

function usersOf(graph: Graph, claim: Claim) {
  return podsHolding(graph, claim).map((pod) => workloadOf(graph, pod));
}

/** Why the claim's pods cannot be stopped and started again safely. */
function obstacleTo(graph: Graph, claim: Claim, begun: RebindRecord | undefined): string | undefined {
  const other = claim.metadata.finalizers?.find((name) => name !== CLAIM_PROTECTION);
  if (other) return `the claim cannot be replaced while it also waits for ${other}`;
  // A bare pod would not come back, and a StatefulSet would race us to make the claim again, empty.
  const unsuitable = usersOf(graph, claim).find(
    ({ kind, spec, metadata }) =>
      kind !== DEPLOYMENT.kind || !(spec?.replicas || Object.hasOwn(begun?.replicas ?? {}, metadata.name)),
  );
  if (unsuitable) return `${describe(unsuitable)} uses the claim, and only you can stop it and start it again safely`;
  for (const pod of podsHolding(graph, claim)) {
    const node = graph.find({ ...NODE, name: pod.spec?.nodeName ?? "" });
    if (node && isReady(node)) continue;
    return `${describe(pod)} uses the claim, and its node is not known to be ready to confirm that it has stopped`;
  }
  return undefined;
}

/** The writes that follow once the old claim is gone. The objects change meanwhile, so none names a version. */
function finishingChanges(graph: Graph, volume: Volume, { replaces, claim, replicas }: RebindRecord): RepairWrite[] {
  const { apiVersion, kind, namespace, name } = claimRefOf(volume);
  const reserve = edit(
    volume,
    { op: "test", path: "/spec/persistentVolumeReclaimPolicy", value: "Retain" },
    { op: "test", path: "/spec/claimRef/uid", value: replaces },
    { op: "replace", path: "/spec/claimRef", value: { apiVersion, kind, namespace, name } },
  );
  // An owner that has gone since would get the new claim deleted too.
  const ownerReferences = claim.ownerReferences.filter(({ uid }) => graph.byUid(uid));
  const metadata = { name, namespace, labels: claim.labels, ownerReferences };
  const spec = { ...claim.spec, volumeName: volume.metadata.name };
  const starts = Object.entries(replicas).flatMap(([workloadName, count]) => {
    const workload = graph.find({ ...DEPLOYMENT, namespace, name: workloadName });
    return workload ? { ...edit(workload, ...swap("/spec/replicas", 0, count)), purpose: "start" } : [];
  });
  return [
    { ...reserve, purpose: "reserve" },
    { ...create({ apiVersion, kind, metadata, spec }), purpose: "claim" },
    ...starts,
    { ...annotate(volume, { [REBINDING]: null }), purpose: "forget" },
  ].map((change) => ({ ...change, judged: undefined }));
}

/** The claim's owners under their present uids. Only those that the collector will find are kept. */
function correctedOwners(graph: Graph, claim: KubeObject): OwnerReference[] {
  return ownersOf(graph, claim).flatMap((ownership) => {
    const owner = ownership.state === "absent" && ownership.namesake;
    return owner && !isTerminating(owner) ? [{ ...ownership.reference, uid: owner.metadata.uid }] : [];
  });
}

export function claimRefOf({ spec }: Volume) {
  const { namespace = "", name = "" } = spec?.claimRef ?? {};
  return { apiVersion: CLAIM.apiVersion, kind: CLAIM.kind, namespace, name };
}

/** Undefined if there is none, or if the annotation is not one that `fix` wrote. */
function recordOn({ metadata, spec }: Volume): RebindRecord | undefined {
  const text = metadata.annotations?.[REBINDING];
  if (!text || !spec?.claimRef?.name) return undefined;
  try {
    const record = JSON.parse(text) as RebindRecord;
    const isWhole = record.replaces && record.claim.spec && record.claim.ownerReferences.every(({ uid }) => uid);
    return isWhole && Object.values(record.replicas).every(Number.isInteger) ? record : undefined;
  } catch {
    return undefined;
  }
}

function stoppedNames({ replicas }: RebindRecord): string {
  const names = Object.keys(replicas).map((name) => `Deployment ${name}`);
  return sample(names, 3);
}

function summaryOf(volume: Volume, record: RebindRecord): string {
  const claim = describe(claimRefOf(volume));
  return `Stop ${stoppedNames(record) || "nothing"}, let ${claim} go, bind a new claim to its volume, and start again`;
}

function stillStopped({ replicas }: RebindRecord): string {
  const counts = Object.entries(replicas).map(([name, count]) => `${name} from ${count}`);
  return counts.length > 0 ? `; an earlier fix may have left Deployments scaled to 0: ${counts.join(", ")}` : "";
}
