import type { Client, FollowOptions, WatchEvent } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { hasCode, LastritesError } from "../model/errors.ts";
import type { Kind, KubeObject } from "../model/object.ts";
import { backoff, pause, withDeadline } from "./time.ts";

interface ListWatchSink {
  /** Starts a list. `add` gets each page, and `done` is called only if every page arrived. */
  listing(): { add(page: KubeObject[]): void; done(): void };
  event(event: WatchEvent): void;
  /** Called with the error when listing or watching fails, and with undefined when a watch is open again. */
  failing(error: Error | undefined): void;
}

/** A half-open connection is silent, so it is noticed only when a watch outlives the time that it asked for. */
const WATCH_SECONDS = 20;
const GRACE_SECONDS = 5;
const MAX_BACKOFF_MS = 8000;

/** Keeps a sink up to date with a collection until the signal aborts, through any failure. */
export async function listWatch(
  client: Client,
  kind: Kind,
  options: FollowOptions & { signal: AbortSignal; watchSeconds?: number },
  sink: ListWatchSink,
): Promise<void> {
  const { signal, watchSeconds = WATCH_SECONDS } = options;
  let version: string | undefined;
  let failures = 0;
  let stale = false;

  while (!signal.aborted) {
    let opened: number | undefined;
    try {
      // The kind may have gone, or come back with another scope or plural.
      if (stale) await client.discovery.refresh();
      stale = false;
      if (version === undefined) {
        let listing = sink.listing();
        const listed = await client.scan(
          kind,
          options,
          (page) => listing.add(page),
          () => (listing = sink.listing()),
        );
        signal.throwIfAborted();
        version = listed;
        listing.done();
      }
      const timeoutSeconds = Math.round(watchSeconds * (1 + Math.random() / 2));
      const resourceVersion = version;
      const onOpen = () => {
        opened = performance.now();
        sink.failing(undefined);
      };
      const silent = () => new LastritesError("WatchSilent", `the watch of ${kind.kind} went silent`);
      await withDeadline(signal, (timeoutSeconds + GRACE_SECONDS) * 1000, silent, (watching) =>
        client.watch(kind, { ...options, signal: watching, resourceVersion, timeoutSeconds, onOpen }, (event) => {
          if (signal.aborted) return;
          version = event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK") sink.event(event);
        }),
      );
    } catch (error) {
      if (signal.aborted) return;
      const unknownKind = hasStatus(error, 404) || hasCode(error, "KindNotServed");
      // After one lost connection the watch resumes. After more, the server may be another one, or restored from a
      // backup, and a watch from a version that it has not reached would be silent for ever.
      if (unknownKind || hasStatus(error, 410) || (failures > 1 && !hasStatus(error, 403, 429))) version = undefined;
      const routine = opened !== undefined || hasStatus(error, 410) || (failures < 2 && hasStatus(error, 404, 429));
      if (!routine || failures > 3) sink.failing(error as Error);
      stale ||= hasStatus(error, 404);
    }
    // A server that ends each watch at once must not be asked again in a tight loop.
    failures = opened !== undefined && performance.now() - opened > 1000 ? 0 : failures + 1;
    if (failures > 0) await pause(backoff(failures, 100, MAX_BACKOFF_MS), signal);
  }
}
