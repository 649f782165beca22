// `why --release`: what an uninstall is waiting for, or has left behind.
import { objectsOfRelease } from "../graph/sources/unfinished-uninstall.ts";
import { Graph } from "../model/graph.ts";
import type { HelmRelease, ReleaseName } from "../model/helm.ts";
import { isTerminating, refOf, type Ref } from "../model/object.ts";
import type { Snapshot } from "../model/snapshot.ts";

export function withRelease(snapshot: Snapshot, release: HelmRelease | undefined): Snapshot {
  return release ? { ...snapshot, helmReleases: [release, ...(snapshot.helmReleases ?? [])] } : snapshot;
}

/** The objects to ask `why` about. Of a release that is still installed, only those that are terminating. */
export function remainsOfRelease(snapshot: Snapshot, name: ReleaseName, release: HelmRelease | undefined): Ref[] {
  const objects = objectsOfRelease(new Graph(snapshot), name, release);
  if (!release || release.status === "uninstalled") return objects.map(refOf);
  const terminating = objects.filter(isTerminating).map(refOf);
  return release.status === "uninstalling" ? [release.record, ...terminating] : terminating;
}
