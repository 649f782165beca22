import { append, type Graph } from "./graph.ts";
import { perGraph } from "./memo.ts";
import { defineKind, isTerminating, keyOf, type KubeObject, type Stored } from "./object.ts";

interface PodShape {
  spec?: {
    nodeName?: string;
    volumes?: { name?: string; persistentVolumeClaim?: { claimName?: string }; ephemeral?: object }[];
  };
  status?: { phase?: string };
}
interface ClaimShape {
  spec?: { volumeName?: string; storageClassName?: string };
  status?: { phase?: string };
}
interface VolumeShape {
  spec?: {
    claimRef?: { namespace?: string; name?: string; uid?: string };
    persistentVolumeReclaimPolicy?: string;
    capacity?: { storage?: string };
    csi?: { driver?: string };
  };
  status?: { phase?: string };
}
interface AttachmentShape {
  spec?: { attacher?: string; nodeName?: string; source?: { persistentVolumeName?: string } };
}

export const POD = defineKind<PodShape>("v1", "Pod");
export const CLAIM = defineKind<ClaimShape>("v1", "PersistentVolumeClaim");
export const VOLUME = defineKind<VolumeShape>("v1", "PersistentVolume");
const ATTACHMENT = defineKind<AttachmentShape>("storage.k8s.io/v1", "VolumeAttachment");
export type Pod = Stored<PodShape>;
export type Claim = Stored<ClaimShape>;
export type Volume = Stored<VolumeShape>;
export type Attachment = Stored<AttachmentShape>;

export const CLAIM_PROTECTION = "kubernetes.io/pvc-protection";
export const VOLUME_PROTECTION = "kubernetes.io/pv-protection";

export const isPod = (object: KubeObject): object is Pod => object.kind === POD.kind && object.apiVersion === "v1";
export const isClaim = (object: KubeObject): object is Claim =>
  object.kind === CLAIM.kind && object.apiVersion === "v1";
export const isVolume = (object: KubeObject): object is Volume =>
  object.kind === VOLUME.kind && object.apiVersion === "v1";

interface Index {
  holders: Map<string, Pod[]>;
  attachments: Map<string, Attachment[]>;
  volumes: Map<string, Volume[]>;
}

const indexOf = perGraph((graph) => {
  const index: Index = { holders: new Map(), attachments: new Map(), volumes: new Map() };
  for (const pod of graph.ofKind(POD)) {
    const { namespace } = pod.metadata;
    for (const name of claimsHeldBy(pod)) append(index.holders, keyOf({ namespace, name }), pod);
  }
  for (const attachment of graph.ofKind(ATTACHMENT)) {
    append(index.attachments, attachment.spec?.source?.persistentVolumeName ?? "", attachment);
  }
  for (const volume of graph.ofKind(VOLUME)) {
    const { namespace, name } = volume.spec?.claimRef ?? {};
    if (name) append(index.volumes, keyOf({ namespace, name }), volume);
  }
  return index;
});

/** A pod that is on a node holds its claims for as long as the Pod object exists, finished or not. */
function claimsHeldBy(pod: Pod): Set<string> {
  if (!pod.spec?.nodeName) return new Set();
  const shutDown = isTerminating(pod) && pod.metadata.deletionGracePeriodSeconds === 0;
  return new Set(claimsNamedBy(pod).flatMap(({ name, ephemeral }) => (ephemeral && shutDown ? [] : name)));
}

/** The claims behind a pod's volumes. That of an ephemeral volume is named after the pod and the volume. */
export function claimsNamedBy(pod: Pod): { name: string; ephemeral: boolean }[] {
  return (pod.spec?.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return name === undefined ? [] : { name, ephemeral: Boolean(volume.ephemeral) };
  });
}

/** The pods for which `kubernetes.io/pvc-protection` waits. */
export function podsHolding(graph: Graph, claim: KubeObject): readonly Pod[] {
  return indexOf(graph).holders.get(keyOf(claim.metadata)) ?? [];
}

/** The claim for which `kubernetes.io/pv-protection` waits. A namesake of a former claim does not count. */
export function claimOf(graph: Graph, volume: Volume): Claim | undefined {
  const { namespace, name, uid } = volume.spec?.claimRef ?? {};
  const claim = name ? graph.find({ ...CLAIM, namespace, name }) : undefined;
  if (!claim) return undefined;
  // Without a uid the volume is only reserved, and becomes bound unless the claim has chosen another.
  const bound = uid ? uid === claim.metadata.uid : claim.spec?.volumeName === volume.metadata.name;
  return bound ? claim : undefined;
}

/** The volume that is released when this claim goes. */
export function volumeOf(graph: Graph, claim: KubeObject): Volume | undefined {
  return indexOf(graph)
    .volumes.get(keyOf(claim.metadata))
    ?.find((volume) => claimOf(graph, volume) === claim);
}

export function attachmentsOf(graph: Graph, volume: KubeObject): readonly Attachment[] {
  return indexOf(graph).attachments.get(volume.metadata.name) ?? [];
}

/** Whether what is stored on the volume is destroyed once its claim is gone. */
export function losesDataOnRelease(volume: Volume): boolean {
  const policy = volume.spec?.persistentVolumeReclaimPolicy;
  return policy === "Delete" || policy === "Recycle";
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}
