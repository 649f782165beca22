import type { Client } from "../../kube/client.ts";
import type { MirrorIdentity } from "../../model/mirror/marks.ts";
import { hasFinalizer, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { MirrorConfig } from "./config.ts";
import type { Hub } from "./hub.ts";
import type { OpenRecord } from "./record.ts";
import type { StatusTracker } from "./status-tracker.ts";
import type { SessionVersions } from "./versions.ts";

/** What all the work of one session shares. */
export interface SessionContext {
  config: MirrorConfig;
  kinds: SessionVersions;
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

/**
 * The retired finalizers that are this mirror's to remove from a source. Another member's old agent uses the same
 * names, so they are ours only next to our own finalizer, or on a terminating source that the selector matches.
 */
export function retiredFinalizersOn({ config, finalizer }: SessionContext, source: KubeObject): string[] {
  const selected = isTerminating(source) && selects(config.selector, source.metadata.labels);
  if (!selected && !hasFinalizer(source, finalizer)) return [];
  return config.retiredFinalizers.filter((retired) => hasFinalizer(source, retired));
}

/** Whether the source has a finalizer that this mirror removes at the end of a teardown. */
export function isHeld(context: SessionContext, source: KubeObject): boolean {
  return hasFinalizer(source, context.finalizer) || retiredFinalizersOn(context, source).length > 0;
}

/** A source's companions. If they cannot be worked out, the list on its copy keeps the existing ones. */
export function companionsIfKnown({ config }: SessionContext, source: KubeObject): Ref[] {
  try {
    return config.companionsOf(source);
  } catch {
    return [];
  }
}
