// What is known of one object's past. A revision is a resource version as a number: etcd gives one to each write.
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "./marks.ts";
import { isTerminating, type KubeObject } from "./object.ts";
import { CRD_FINALIZER } from "./propagation.ts";

export interface Timeline {
  /** Oldest first, and never empty. The object may be older than its first version here. */
  versions: { revision: number; object: KubeObject }[];
  createdAt?: number;
  goneAt?: number;
  /** The changes were found by comparing two lists, so they happened at these revisions or earlier. */
  isApproximate?: boolean;
}

/** By uid. */
export type Timelines = Map<string, Timeline>;

export const latestOf = ({ versions }: Timeline) => versions.at(-1)!.object;

/** The revision at which the object's deletion began, if it has. */
export function deletionOf({ versions, goneAt }: Timeline): number | undefined {
  return versions.find(({ object }) => isTerminating(object))?.revision ?? goneAt;
}

/** The object as it was at a revision, or else its first known version as it was before any deletion. */
export function stateAt({ versions }: Timeline, revision: number): KubeObject {
  return versions.findLast((version) => version.revision <= revision)?.object ?? asLive(versions[0]!.object);
}

/** The object as it was just before its own deletion began. */
export function lastLiveState(timeline: Timeline): KubeObject {
  return stateAt(timeline, (deletionOf(timeline) ?? Infinity) - 1);
}

const ADDED_BY_DELETE = new Set([FOREGROUND_FINALIZER, ORPHAN_FINALIZER, CRD_FINALIZER]);

/** The object without what a DELETE adds to it. */
export function asLive(object: KubeObject): KubeObject {
  if (!isTerminating(object)) return object;
  const { deletionTimestamp: _time, deletionGracePeriodSeconds: _grace, ...metadata } = object.metadata;
  return {
    ...object,
    metadata: { ...metadata, finalizers: metadata.finalizers?.filter((name) => !ADDED_BY_DELETE.has(name)) },
  };
}
