import { setTimeout as sleep } from "node:timers/promises";
import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { named } from "../../kube/url.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { describe, groupKind, refOf, type KubeObject } from "../../model/object.ts";

/** With objects in more namespaces than this, a kind is watched in all. */
const MAX_NAMESPACES = 8;
const WATCH_SECONDS = 60;
const RETRY_MS = 500;

export interface Waiting {
  signal: AbortSignal;
  /** Whether an object that is still there needs no more waiting for. Default: never. */
  isReady?: (object: KubeObject) => boolean;
  /** `trouble` is why the server cannot be asked at the moment. */
  onChange: (trouble?: string) => void;
}

/**
 * Takes each object out of `pending`, by uid, when the server says that it is gone, and keeps the others up to date.
 * Resolves when none is left. Rejects with `Unconfirmed` if the caller may not look.
 */
export async function waitOut(client: Client, pending: Map<string, KubeObject>, waiting: Waiting): Promise<void> {
  const kinds = groupBy(pending.values(), groupKind);
  const lists = [...kinds.values()].flatMap((objects): { home?: string; objects: KubeObject[] }[] => {
    const homes = groupBy(objects, ({ metadata }) => metadata.namespace);
    return homes.size > MAX_NAMESPACES
      ? [{ home: undefined, objects }]
      : [...homes].map(([home, objects]) => ({ home, objects }));
  });
  const failed = new AbortController();
  const signal = AbortSignal.any([waiting.signal, failed.signal]);
  try {
    await Promise.all(lists.map(({ home, objects }) => follow(client, home, objects, pending, { ...waiting, signal })));
  } finally {
    failed.abort();
  }
}

async function follow(
  client: Client,
  namespace: string | undefined,
  objects: readonly KubeObject[],
  pending: Map<string, KubeObject>,
  { signal: stop, isReady, onChange }: Waiting,
): Promise<void> {
  const first = objects[0]!;
  const left = new Set(objects.map(({ metadata }) => metadata.uid));
  const done = new AbortController();
  const signal = AbortSignal.any([stop, done.signal]);
  const see = (uid: string, now?: KubeObject) => {
    if (!left.has(uid)) return;
    if (now && !isReady?.(now)) pending.set(uid, now);
    else if (pending.delete(uid) && left.delete(uid) && left.size === 0) done.abort();
    onChange();
  };
  const fieldSelector = left.size === 1 ? named(first.metadata.name) : undefined;
  const options = { namespace, fieldSelector, metadataOnly: true, signal };

  async function watch(): Promise<void> {
    const found = new Map<string, KubeObject>();
    const resourceVersion = await client.scan(
      first,
      options,
      (page) => {
        for (const object of page) if (left.has(object.metadata.uid)) found.set(object.metadata.uid, object);
      },
      () => found.clear(),
    );
    for (const uid of left) see(uid, found.get(uid));
    if (left.size === 0) return;
    // A connection that died in silence must not outlast the watch.
    const bounded = AbortSignal.any([signal, AbortSignal.timeout((WATCH_SECONDS + 10) * 1000)]);
    const from = { ...options, signal: bounded, resourceVersion, timeoutSeconds: WATCH_SECONDS };
    await client.watch(first, from, ({ type, object }) =>
      see(object.metadata.uid, type === "DELETED" ? undefined : object),
    );
  }

  async function ask(): Promise<void> {
    const answers = [...left].map(async (uid) => {
      const now = await client.get(refOf(pending.get(uid)!), { metadataOnly: true, signal });
      see(uid, now?.metadata.uid === uid ? now : undefined);
    });
    await Promise.all(answers);
  }

  let mayWatch = true;
  while (left.size > 0) {
    try {
      await (mayWatch ? watch() : ask());
    } catch (error) {
      if (left.size === 0) return;
      stop.throwIfAborted();
      if (hasStatus(error, 401, 403)) {
        if (!mayWatch)
          throw new LastritesError("Unconfirmed", `cannot tell whether ${describe(first)} is gone: ${error.message}`);
        mayWatch = false;
        continue;
      }
      const unserved = hasStatus(error, 404) || hasCode(error, "KindNotServed");
      if (unserved && (await isKindGone(client, first, stop).catch(() => false))) for (const uid of left) see(uid);
      else onChange(messageOf(error));
    }
    if (left.size > 0) await sleep(RETRY_MS, undefined, { signal: stop });
  }
}
