import { Client } from "../kube/client.ts";
import type { SnapshotOptions } from "../kube/snapshot/take.ts";
import type { Ref } from "../model/object.ts";
import type { Snapshot } from "../model/snapshot.ts";

/** Where an analysis gets its snapshots: a cluster, or files. */
export interface SnapshotReader {
  /** Absent for files, which cannot be asked by dry runs and do not change. */
  client?: Client;
  /** A cluster is read anew on each call. */
  snapshot(
    focus?: readonly Ref[],
    options?: Pick<SnapshotOptions, "preview" | "signal" | "allReleases">,
  ): Promise<Snapshot>;
}
