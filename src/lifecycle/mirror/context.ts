import type { Client } from "../../kube/client.ts";
import type { MirrorIdentity } from "../../model/mirror/marks.ts";
import { identify, isTerminating, type KubeObject } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { MirrorConfig } from "./config.ts";
import type { Hub } from "./hub.ts";
import type { OpenRecord } from "./record.ts";
import type { StatusTracker } from "./status-tracker.ts";
import type { ServedKinds } from "./versions.ts";

/** What all the work of one session shares. */
export interface SessionContext {
  config: MirrorConfig;
  kinds: ServedKinds;
  /** Whether the clusters now serve other versions than those in `kinds`. */
  kindsChanged(): Promise<boolean>;
  mirror: MirrorIdentity;
  /** The finalizer that this mirror puts on its sources. */
  finalizer: string;
  hub: Hub;
  member: Client;
  record: OpenRecord;
  tracker: StatusTracker;
  signal: AbortSignal;
  /** The mirror is being deleted, and its copies with it. */
  deleting: boolean;
  /**
   * A read of the sources that may permit a delete. Throws if the hub is another cluster, or the mirror was edited.
   * If the sources' CRD is gone, it also throws, unless the mirror is being deleted: then it returns undefined.
   */
  readSources<T>(read: (hub: Client) => Promise<T>): Promise<T | undefined>;
}

/** Whether this source should have a copy. */
export function isWanted({ config, deleting }: SessionContext, source: KubeObject | undefined): boolean {
  if (!source || deleting) return false;
  return !isTerminating(source) && selects(config.selector, source.metadata.labels);
}

/** The ids of a source's companions. If they cannot be worked out, the list on its copy keeps the existing ones. */
export function companionIdsIfKnown({ config }: SessionContext, source: KubeObject): string[] {
  try {
    return config.companionsOf(source).map(identify);
  } catch {
    return [];
  }
}
