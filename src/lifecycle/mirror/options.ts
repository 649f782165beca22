import type { Client } from "../../kube/client.ts";
import type { MirrorCounts, MirrorRecord, SecretKeyRef } from "../../model/mirror.ts";
import type { Kind, KubeObject, Manifest, Stored } from "../../model/object.ts";
import type { ConditionSpec } from "../../model/rules/condition.ts";
import type { LabelSelector } from "../../model/selector.ts";

/** A Mirror's spec, with functions allowed in some places. `S` is the type of the sources, and `C` that of the copies. */
export interface MirrorOptions<S = unknown, C = S> {
  /** Unique among the mirrors of this cluster. It is part of the finalizer, so do not change it. */
  name: string;
  source: Kind<S> & {
    /** Default: all. */
    namespace?: string;
    selector?: LabelSelector;
  } & ({ client: Client; kubeconfigSecretRef?: undefined } | { kubeconfigSecretRef: SecretKeyRef; client?: undefined });
  /** Default: the source's kind. */
  copy?: Partial<Kind<C>> & {
    /** Paths that are not copied, and are left to this cluster. With `.status`, no status flows back. */
    omit?: readonly string[];
    /**
     * Gives the copy's fields from a clone of the source, and must give the same for the same source. Labels and
     * annotations default to the source's. It cannot set the name, namespace or kind.
     */
    shape?: (source: Stored<NoInfer<S>>) => Manifest & Partial<NoInfer<C>>;
  };
  /** From the source's namespace. `name` is text with placeholders, or a function that gives any number of names. */
  companions?: readonly (Kind & {
    name: string | ((source: Stored<NoInfer<S>>) => string | undefined | readonly (string | undefined)[]);
    /** Only for sources that match. */
    if?: ConditionSpec;
    /** Only for sources that do not match. */
    ifNot?: ConditionSpec;
  })[];
  /** An older agent's finalizers, which come off a source together with ours. */
  retiredFinalizers?: readonly string[];
  /** Selects, by label or annotation, the copies and companions that an older agent made. Default: none. */
  adopt?: LabelSelector;
  /** What to do when this cluster lacks a source's namespace. A created namespace is never deleted. Default: `Wait`. */
  missingNamespace?: "Wait" | "Create";
  /** Called when the status changes, at most twice a second. */
  onStatus?(status: MirroringStatus): void;
  /** Default: the ConfigMap `lastrites-mirror-<name>` in the namespace of the manager's client. */
  store?: MirrorStore;
}

/** Where a mirror keeps what it must find again after a crash. */
export interface MirrorStore {
  /** The object that declares the mirror. It gets Events. If it is set, the kubeconfig Secret gets a finalizer. */
  owner?: KubeObject;
  /** The status that was last reported, so that a restart repeats no Event. */
  previous?: Partial<MirrorCounts>;
  /** A consistent read, made again before each delete. It must throw if these options are no longer the stored ones. */
  load(signal: AbortSignal): Promise<{ uid: string; record: MirrorRecord }>;
  save(record: MirrorRecord, signal: AbortSignal): Promise<void>;
  /** Called when the mirror has withdrawn. */
  remove?(signal: AbortSignal): Promise<void>;
}

export interface MirroringStatus {
  /** Whether the hub answers, accepts us, serves the source kind, and is the cluster on record. */
  connected: boolean;
  /** Whether it is connected, and every source is mirrored in full. */
  ready: boolean;
  reason: string;
  message: string;
  /** Known only while connected. */
  counts?: MirrorCounts;
}

/** A mirror that is running. */
export interface Mirroring {
  /** Undefined until every source has been looked at once, or something has gone wrong. */
  readonly status: MirroringStatus | undefined;
  /**
   * Ends the mirror for good. `Orphan` takes its finalizers off the hub and leaves the copies; `Delete` first tears
   * each copy down. Both wait for the hub. `Abandon` is for a hub that is gone: it changes no source or copy, and
   * records what it leaves. Resolves to true when done, or to false if the manager or the mirror stops first.
   */
  withdraw(how: MirrorWithdrawal): Promise<boolean>;
  /** Stops work, and leaves every copy and finalizer where it is. */
  stop(): Promise<void>;
}

export type MirrorWithdrawal = "Orphan" | "Delete" | "Abandon";
