import type { Client, WatchEvent } from "../client.ts";
import { hasStatus } from "../errors.ts";
import { versionOf, type Collection } from "./revisions.ts";

/** The server sends a bookmark two seconds before a watch ends, and none to a shorter watch. */
const WATCH_SECONDS = 3;
const MAX_FRUITLESS_WATCHES = 4;

/**
 * Replays the changes that the API server's watch cache still has. Gives the revision after which no change is missing:
 * `Infinity` if the server keeps no such record of the kind.
 */
export async function replay(
  client: Client,
  collection: Collection,
  onEvent: (event: WatchEvent, revision: number) => void,
): Promise<number> {
  // Version 0 asks the cache, so this is where the replay has to end.
  const end = await versionOf(client, collection, { resourceVersion: 0 });
  if (Number.isNaN(end)) return Infinity;
  let [since, at] = [1, 1];
  for (let fruitless = 0; at < end;) {
    const [start, startedAt] = [at, performance.now()];
    const done = new AbortController();
    const signal = AbortSignal.any([done.signal, AbortSignal.timeout((WATCH_SECONDS + 30) * 1000)]);
    const from = {
      namespace: collection.namespace,
      metadataOnly: collection.metadataOnly,
      resourceVersion: String(at),
      timeoutSeconds: WATCH_SECONDS,
      signal,
    };
    try {
      await client.watch(collection.resource, from, (event) => {
        at = Number(event.object.metadata.resourceVersion);
        if (event.type !== "BOOKMARK") onEvent(event, at);
        if (at >= end) done.abort();
      });
      // If the kind's last change was in another namespace, the server sends neither that change nor a bookmark for it.
      // A watch that stayed silent for its whole time has then replayed everything.
      const wasSilent = at === start && performance.now() - startedAt >= WATCH_SECONDS * 1000;
      if (collection.namespace && wasSilent) return since;
    } catch (error) {
      if (!signal.aborted) {
        if (!hasStatus(error, 410)) throw error;
        const oldest = /too old resource version: \d+ \((\d+)\)/.exec(error.message)?.[1];
        if (!oldest) return Infinity;
        since = at = Number(oldest);
      }
    }
    if ((at === start || at === since) && ++fruitless > MAX_FRUITLESS_WATCHES) return Infinity;
  }
  return since;
}
