/** What a live `why` has read from controllers' pods. It is no part of a snapshot, so it is never saved. */
export interface ControllerOutput {
  /** By the uid of a held object: the latest log lines that name the object, newest first, with credentials masked. */
  lines: ReadonlyMap<string, readonly string[]>;
  /** By the uid of a controller's workload. */
  workloads: ReadonlyMap<string, WorkloadOutput>;
}

export interface WorkloadOutput {
  /** The flags that narrow what the controller watches. */
  flags: string[];
  /** Why the log could not be read. Undefined if it was. */
  unread?: string;
}
