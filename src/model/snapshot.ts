import type { ApiResource, Unread } from "./kinds.ts";
import type { RequestedPropagation } from "./marks.ts";
import type { KubeObject, Ref } from "./object.ts";
import type { DeletionProfile } from "./profile/spec.ts";
import type { HelmRelease } from "./helm.ts";

/** What the inspecting commands know of a cluster. They judge this and nothing else, so it is also a bug report. */
export interface Snapshot {
  /** `cluster`: read by us, live or saved. `dump`: saved by another tool. `manifests`: never applied, so with made-up uids. */
  origin: "cluster" | "dump" | "manifests";
  /** Where a saved snapshot was taken: the kubeconfig context, and the server's URL without a login. */
  cluster?: { context?: string; server: string };
  /** Stands for "now" in every judgement. */
  takenAt: string;
  /** The server's release, such as `1.34`, where that is known. */
  release?: string;
  /** Every served version of every kind. */
  resources: ApiResource[];
  /** Group versions that are registered and do not answer. */
  unavailable: string[];
  /** Each object once. No Secret data, environment values or last-applied annotations. */
  objects: KubeObject[];
  /** By group and kind, where it was listed in full: everywhere, or in these namespaces. Elsewhere absence proves nothing. */
  listed: Record<string, "all" | string[]>;
  /** Present if only part of the cluster was asked for: the objects whose deletion that part shows in full. */
  focus?: Ref[];
  /** The user's DeletionProfiles. Absent from a snapshot that was taken without the fields that profiles read. */
  profiles?: DeletionProfile[];
  /** The Helm releases whose records were read. */
  helmReleases?: HelmRelease[];
  unread: Unread[];
  probes: Probe[];
  /** @internal The flags of this run that the commands in a report repeat. Never saved. */
  commandFlags?: { connection: string[]; helm: string[]; profiles: string[] };
}

/** Whether a namespace waits for its pods to go before it deletes anything else. An unknown release counts as recent. */
export function sweepsPodsFirst({ release }: Snapshot): boolean {
  // Not `localeCompare`, whose first call takes 7 ms to load ICU.
  const [major = 0, minor = 0] = release?.split(".").map(Number) ?? [];
  return !release || major > 1 || minor >= 33;
}

/** A dry run to send. */
export interface ProbeRequest {
  object: KubeObject;
  operation: Probe["operation"];
  /** For `delete`. Default: what the garbage collector would use. */
  propagation?: RequestedPropagation;
  /** For `update`: the one to remove. Default: the object's first. */
  finalizer?: string;
}

/** The server's answer to a dry run. */
export interface Probe {
  uid: string;
  /** `update` stands for removing a finalizer. */
  operation: "delete" | "update";
  /** The one whose removal was tried. */
  finalizer?: string;
  /** The write would be accepted, and leave that finalizer in place. */
  restored?: true;
  /** Absent when the write would be accepted. */
  refusal?: { status: number; reason: string; message: string };
}

/** Stands in for the cluster where no object matched, since a snapshot with no focus would read all of it. */
export const EMPTY_SNAPSHOT: Snapshot = {
  origin: "cluster",
  takenAt: "",
  resources: [],
  unavailable: [],
  objects: [],
  listed: {},
  unread: [],
  probes: [],
};
