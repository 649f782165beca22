import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isOlder } from "./version.ts";

export interface Echo {
  status: object;
  failed?: boolean;
}

/** What this process knows of one object beyond its cache. Losing it costs repeated work and nothing else. */
export class Memory {
  readonly key: string;
  /** A version that the server has shown us. Work waits until the cache has it too. */
  version: string | undefined;
  /** Work is due as soon as the cache catches up, whatever the filter says. */
  due = false;
  /** Our finalizer is off. The write that removes the last one has no version of its own to wait for. */
  released = false;
  /** The server has shown it terminating or gone. */
  ending = false;
  /** The watch was broken, and the server may be a restored backup that will never reach what we know. */
  doubted = false;
  /** Deleted with `orphan`, which the collector takes off again within a moment. */
  orphaning = false;
  /** Statuses that we sent. Their events are no news, unless the write seemed to fail. */
  echoes: Echo[] | undefined;
  /** Calls of `apply` that timed out and have not returned. */
  abandoned = 0;
  /** By reason, the message of the last Event. */
  said: Map<string, string> | undefined;

  constructor(key: string) {
    this.key = key;
  }

  saw({ metadata: { resourceVersion } }: KubeObject): void {
    if (this.version === undefined || !isOlder(resourceVersion, this.version)) this.version = resourceVersion;
  }

  isAheadOf(cached: KubeObject): boolean {
    if (this.released || (this.ending && !isTerminating(cached))) return true;
    return this.version !== undefined && isOlder(cached.metadata.resourceVersion, this.version);
  }

  rewind(): void {
    this.version = undefined;
    this.released = this.ending = false;
  }
}
