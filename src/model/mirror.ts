import { sha256 } from "./digest.ts";
import type { WrittenCondition } from "./conditions.ts";
import { defineKind, type Kind, type KubeObject, type Ref, type Stored } from "./object.ts";
import type { ConditionSpec } from "./rules/condition.ts";
import type { LabelSelector } from "./selector.ts";

export interface SecretKeyRef {
  namespace: string;
  name: string;
  /** Default: `kubeconfig`. */
  key?: string;
}

export interface MirrorSpec {
  source: {
    kubeconfigSecretRef: SecretKeyRef;
    apiVersion: string;
    kind: string;
    /** Default: all. */
    namespace?: string;
    selector?: LabelSelector;
  };
  /** Default: the source's kind. `omit` lists paths that are left to this cluster. */
  copy?: { apiVersion?: string; kind?: string; omit?: string[] };
  /** From the source's namespace. `name` can have placeholders. `if` and `ifNot` are matched against the source. */
  companions?: { apiVersion: string; kind: string; name: string; if?: ConditionSpec; ifNot?: ConditionSpec }[];
  /** An older agent's finalizers, which come off a source together with ours. */
  retiredFinalizers?: string[];
  /** Selects, by label or annotation, the copies and companions that an older agent made. */
  adopt?: LabelSelector;
  /** Default: `Wait`. */
  missingNamespace?: "Wait" | "Create";
  /** What deleting the Mirror does to the copies. Default: `Orphan`. */
  deletionPolicy?: "Orphan" | "Delete";
}

/** What must be found again after a crash. Each part is stored before the first write that it accounts for. */
export interface MirrorRecord {
  /** The uid of the hub's `kube-system` namespace. */
  hub?: string;
  /** The finalizer that the mirror puts on its sources. */
  finalizer?: string;
  companionKinds?: Kind[];
  heldSecrets?: { namespace: string; name: string }[];
}

/** Why one source is failing, or its teardown is waiting. */
export interface SourceNote {
  /** The source, on the hub. */
  object: Ref;
  reason: string;
  message: string;
  /** What its teardown waits for, in this cluster. A sample. */
  heldBy?: Ref[];
}

/** How one companion stands. */
export interface CompanionState {
  object: Ref;
  /** `Mirrored`, `Pending`, `Kept`, `Unneeded`, or the reason of a problem, such as `CompanionMissing`. */
  reason: string;
  message?: string;
}

export interface MirrorCounts {
  sources: number;
  copies: number;
  companions: number;
  /** Up to 50 companions, starting with those that are not `Mirrored`. */
  companionStates?: CompanionState[];
  /** Sources whose teardown is waiting, and a sample of them. */
  heldSources: number;
  held: SourceNote[];
  /** Sources that are not mirrored in full, and a sample of the reasons. */
  failingSources: number;
  problems: SourceNote[];
}

interface MirrorStatus extends MirrorRecord, Partial<MirrorCounts> {
  observedGeneration?: number;
  /** Parts of the Mirror that cannot mean what they seem to, each with how to write it. */
  warnings?: string[];
  /** `Connected` and `Ready`. */
  conditions?: WrittenCondition[];
}

export interface Mirror {
  spec: MirrorSpec;
  status?: MirrorStatus;
}

export const MIRROR = defineKind<Mirror>("lastrites.dev/v1alpha1", "Mirror");

export const MIRROR_PREFIX = "mirror.lastrites.dev/";
/** On a Mirror itself, which stays until the hub has none of its finalizers. */
export const MIRROR_FINALIZER = `${MIRROR_PREFIX}withdraw`;
/** With a Mirror's name, on its kubeconfig Secret. */
export const KUBECONFIG_PREFIX = `kubeconfig.${MIRROR_PREFIX}`;
/** On a Mirror, with the hub's uid as its value: its deletion is to finish without that hub. */
export const ABANDON_HUB = `${MIRROR_PREFIX}abandon-hub`;

const CLUSTER_CHARS = 13;
const NAME_CHARS = 63 - 1 - CLUSTER_CHARS;
const SOURCE_FINALIZER = /^mirror\.lastrites\.dev\/(.+)\.([0-9a-f]{8}-[0-9a-f]{4})$/;

/** `mirror.lastrites.dev/<Mirror>.<how the uid of the member's kube-system starts>`. A long name ends in a hash. */
export function sourceFinalizer(mirror: string, cluster: string): string {
  const hash = () => sha256(mirror).slice(0, 8);
  // A Mirror's name has no underscore, so a shortened name never equals another Mirror's full name.
  const name = mirror.length <= NAME_CHARS ? mirror : `${mirror.slice(0, NAME_CHARS - 9)}_${hash()}`;
  return `${MIRROR_PREFIX}${name}.${cluster.slice(0, CLUSTER_CHARS)}`;
}

/** The Mirror and member that a source's finalizer belongs to. `cluster` is how the member's uid starts; a shortened `mirror` ends in `…`. */
export function parseSourceFinalizer(finalizer: string): { mirror: string; cluster: string } | undefined {
  const [, mirror, cluster] = SOURCE_FINALIZER.exec(finalizer) ?? [];
  return mirror && cluster ? { mirror: mirror.replace(/_.*/, "…"), cluster } : undefined;
}

/** Any finalizer that a Mirror writes: on a source, on its kubeconfig Secret, or on itself. */
export function isMirrorFinalizer(finalizer: string): boolean {
  return finalizer.startsWith(MIRROR_PREFIX) || finalizer.startsWith(KUBECONFIG_PREFIX);
}

/** Of several members, only the one whose finalizer comes first writes the source's status. */
export function reportsStatus(source: KubeObject, finalizer: string): boolean {
  return source.metadata.finalizers?.find((one) => SOURCE_FINALIZER.test(one)) === finalizer;
}

export function copyKindOf({ source, copy }: { source: Kind; copy?: Partial<Kind> }): Kind {
  return { apiVersion: copy?.apiVersion ?? source.apiVersion, kind: copy?.kind ?? source.kind };
}

/** Whether a user has given up on this Mirror's hub. */
export function isAbandoned({ metadata, status }: Stored<Mirror>): boolean {
  return status?.hub !== undefined && metadata.annotations?.[ABANDON_HUB] === status.hub;
}
