// What a run records. It is plain data, and all that the checker sees.

export interface Place {
  /** The plural, such as `apps`. */
  resource: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  name: string;
}

interface Write extends Place {
  /** etcd's revision, which is the resourceVersion. */
  revision: number;
  /** Milliseconds on the recorder's clock, when it heard. */
  time: number;
}

export interface Version extends Write {
  gone?: undefined;
  /** etcd counts the versions of each object from 1, so a missing one shows. */
  sequence: number;
  uid: string;
  terminating: boolean;
  /** Its `deletionTimestamp`, which is in whole seconds. */
  deletedAt?: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  finalizers: string[];
  /** The uid of its first owner. */
  owner?: string;
  /** Of an admission policy, only `uids`: all the uids in its text. */
  spec: Record<string, unknown>;
  phase?: string;
  /** Whether it has a true Ready condition for its present generation. */
  ready: boolean;
  /** What that condition says, to explain a failed run. */
  readyMessage?: string;
}

export type Change = Version | (Write & { gone: true });

/**
 * What a user asked for and was not refused. It is noted before it is sent: an API server that is killed may have
 * stored a write which its audit log never shows.
 */
export type Act = { uid: string; deletes: number } | { uid: string; drops: string };

/** A list or get whose answer reached an operator. */
export interface Read {
  verb: "list" | "get";
  resource: string;
  /** Empty for all. */
  namespace: string;
  /** The name or label value that it was narrowed to. */
  only?: string;
  /** Of the list, or of the object. */
  revision: number;
  time: number;
}

/** A DELETE that the server accepted from an operator, from the audit log. */
export interface Deletion extends Place {
  uid?: string;
  revision?: number;
  propagation?: string;
}

export interface Log {
  changes: Change[];
  acts: Act[];
  reads: Read[];
  deletions: Deletion[];
}

export type Side = "member" | "hub";
export type Revisions = Record<Side, number>;

export interface History extends Record<Side, Log> {
  /** Both revisions, asked for in turn, the hub first. They order the changes of one cluster against the other's. */
  ticks: Revisions[];
  /** Where faults and users had stopped, and the operators had either finished or run out of time. */
  rests: Revisions[];
  /** The last words of each operator that ended for no reason that it is allowed. */
  crashes: string[];
}
