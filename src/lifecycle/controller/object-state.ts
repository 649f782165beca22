import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isOlder } from "../../runtime/resource-version.ts";

export interface SentStatus {
  status: object;
  /** The request failed, though the server may have stored the status all the same. */
  failed?: boolean;
}

/** What this process knows about one object in addition to the cache. Losing it only causes repeated work. */
export class ObjectState {
  readonly key: string;
  /** A reconcile was skipped because the cache was behind. The next event starts it, whatever the filter says. */
  waitingForCache = false;
  /** Our finalizer is removed. Removing the last finalizer stores no new version that we could wait for. */
  released = false;
  /** A response from the server has shown that the object is terminating or gone. */
  knownDeleted = false;
  /** The watch broke while the cache was behind. If the server was restored from a backup, it will never catch up. */
  mustReread = false;
  /** The object was seen with the `orphan` finalizer, which the collector removes again within a moment. */
  orphaning = false;
  /** The statuses that we sent, oldest first. Their events start no reconcile, unless the request failed. */
  sentStatuses: SentStatus[] = [];
  /** Calls of `apply` that timed out and have not returned. */
  timedOutApplies = 0;
  /** The message of the last Event, by reason. */
  lastEvents: Map<string, string> | undefined;
  /** The calls of a handler since the last success, and the generation and phase in which they were made. */
  #attempts: { count: number; phase: string } | undefined;
  /** The newest version that a response from the server has shown. No handler runs until the cache has it too. */
  #newestVersion: string | undefined;

  constructor(key: string) {
    this.key = key;
  }

  observe({ metadata: { resourceVersion } }: KubeObject): void {
    if (!isOlder(resourceVersion, this.#newestVersion ?? "0")) this.#newestVersion = resourceVersion;
  }

  /** Counts a try of `apply` or `cleanup`, and returns its number. */
  countAttempt(object: KubeObject): number {
    const phase = `${object.metadata.generation} ${isTerminating(object)}`;
    if (this.#attempts?.phase !== phase) this.#attempts = { count: 0, phase };
    return ++this.#attempts.count;
  }

  resetAttempts(): void {
    this.#attempts = undefined;
  }

  isAheadOf(cached: KubeObject): boolean {
    if (this.released || (this.knownDeleted && !isTerminating(cached))) return true;
    return isOlder(cached.metadata.resourceVersion, this.#newestVersion ?? "0");
  }

  /** Forgets what responses have shown, because the server has gone back to the cached version. */
  trustCache(): void {
    this.#newestVersion = undefined;
    this.released = this.knownDeleted = false;
  }
}
