import { append, type Graph } from "./graph.ts";
import { perGraph } from "./memo.ts";
import { defineKind, describe, isTerminating, keyOf, refOf, type KubeObject, type Ref, type Stored } from "./object.ts";
import { childAt } from "./path.ts";

interface PodShape {
  spec?: {
    nodeName?: string;
    terminationGracePeriodSeconds?: number;
    volumes?: { name?: string; persistentVolumeClaim?: { claimName?: string }; ephemeral?: object }[];
  };
  status?: { phase?: string };
}
interface ClaimShape {
  spec?: { volumeName?: string; storageClassName?: string };
  status?: { phase?: string; capacity?: { storage?: string } };
}
interface VolumeShape {
  spec?: {
    claimRef?: { namespace?: string; name?: string; uid?: string };
    persistentVolumeReclaimPolicy?: string;
    capacity?: { storage?: string };
    storageClassName?: string;
    accessModes?: string[];
    volumeMode?: string;
    volumeAttributesClassName?: string;
    csi?: { driver?: string };
    hostPath?: { path?: string };
  };
  status?: { phase?: string; lastPhaseTransitionTime?: string };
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
    for (const claim of claimsHeldBy(graph, pod)) append(index.holders, keyOf(claim.metadata), pod);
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
function claimsHeldBy(graph: Graph, pod: Pod): KubeObject[] {
  const shutDown = isTerminating(pod) && pod.metadata.deletionGracePeriodSeconds === 0;
  return pod.spec?.nodeName
    ? claimsOfPod(graph, pod).filter((claim) => !shutDown || !isEphemeralClaimOf(pod, claim))
    : [];
}

/** The claims that a pod's volumes use, without repeats. */
export function claimsOfPod(graph: Graph, pod: Pod): KubeObject[] {
  const claims = (pod.spec?.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    const claim = name ? graph.find({ ...CLAIM, namespace: pod.metadata.namespace, name }) : undefined;
    return claim && (!volume.ephemeral || isEphemeralClaimOf(pod, claim)) ? claim : [];
  });
  return [...new Set(claims)];
}

/**
 * Whether the claim belongs to an ephemeral volume of the pod: it has the pod's and volume's name, and the pod controls
 * it.
 */
export function isEphemeralClaimOf(pod: Pod, claim: KubeObject): boolean {
  const { name, ownerReferences = [] } = claim.metadata;
  return (
    ownerReferences.some(({ uid, controller }) => controller && uid === pod.metadata.uid) &&
    (pod.spec?.volumes ?? []).some((volume) => volume.ephemeral && name === `${pod.metadata.name}-${volume.name}`)
  );
}

/** The pods for which `kubernetes.io/pvc-protection` waits. */
export function podsHolding(graph: Graph, claim: KubeObject): readonly Pod[] {
  return indexOf(graph).holders.get(keyOf(claim.metadata)) ?? [];
}

/** The claim for which `kubernetes.io/pv-protection` waits. A new claim with a former claim's name does not count. */
export function claimOf(graph: Graph, volume: Volume): Claim | undefined {
  const { namespace, name, uid } = volume.spec?.claimRef ?? {};
  const claim = name ? graph.find({ ...CLAIM, namespace, name }) : undefined;
  if (!claim) return undefined;
  // Without a uid the volume is only reserved. It counts as bound if the claim names this volume.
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

export const PROVISIONED_BY = "pv.kubernetes.io/provisioned-by";

/** Volume sources for which Kubernetes has no deleter of its own. */
export const UNDELETABLE_SOURCES = ["nfs", "iscsi", "fc", "local", "cephfs", "glusterfs", "flexVolume"];

/** Whether what is stored on the volume is destroyed once its claim is gone. */
export function losesDataOnRelease({ spec, metadata }: Volume): boolean {
  const policy = spec?.persistentVolumeReclaimPolicy;
  if (policy !== "Delete") return policy === "Recycle";
  if (metadata.annotations?.[PROVISIONED_BY]) return true;
  // A volume that no provisioner made is left to Kubernetes, which deletes a host path only below /tmp.
  if (spec?.hostPath?.path) return spec.hostPath.path.includes("/tmp/");
  return !UNDELETABLE_SOURCES.some((source) => childAt(spec, source));
}

export const isReleasedVolume = ({ status }: Volume) => status?.phase === "Released" || status?.phase === "Failed";

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

/** What a reader needs in order to recognise a volume, whose name is often only `pvc-<uid>`. */
export interface VolumeDetails {
  /** A PersistentVolume or a PersistentVolumeClaim. */
  object: Ref;
  /** A volume's claim, as `namespace/name`. The claim may be gone. */
  claim?: string;
  size?: string;
  storageClass?: string;
}

export function volumeDetails(object: Volume | Claim): VolumeDetails {
  const { namespace, name } = (isVolume(object) && object.spec?.claimRef) || {};
  const size = isVolume(object) ? object.spec?.capacity?.storage : object.status?.capacity?.storage;
  const storageClass = object.spec?.storageClassName;
  return {
    object: refOf(object),
    ...(name && { claim: keyOf({ namespace, name }) }),
    ...(size && { size }),
    ...(storageClass && { storageClass }),
  };
}

/** The details of every volume and claim. */
export const volumesIn = perGraph((graph): VolumeDetails[] =>
  [...graph.ofKind(VOLUME), ...graph.ofKind(CLAIM)].map(volumeDetails),
);

/** `claim shop/data, 10Gi, class fast`. Empty if nothing is known. */
export function describeVolume({ claim, size, storageClass }: VolumeDetails): string {
  return [claim && `claim ${claim}`, size, storageClass && `class ${storageClass}`].filter(Boolean).join(", ");
}

/** An object in a sentence, and for a volume its details: `PersistentVolume pvc-1 (claim shop/data, 10Gi)`. */
export function describeWithDetails(object: KubeObject): string {
  const details = isVolume(object) && describeVolume(volumeDetails(object));
  return details ? `${describe(object)} (${details})` : describe(object);
}
