import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, LastritesError, messageOf } from "../model/errors.ts";
import { groupBy } from "../model/graph.ts";
import { describe, groupKind, refOf, type KubeObject, type Ref } from "../model/object.ts";
import { isKindGone } from "./absence.ts";
import type { Client } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { named } from "./url.ts";

/** With objects in more namespaces than this, a kind is watched in all. */
const MAX_NAMESPACES = 8;
const WATCH_SECONDS = 60;
const RETRY_MS = 500;

export interface WaitOptions {
  signal?: AbortSignal;
  /** Default: no limit. Each object is read once, however short the time. */
  timeoutMs?: number;
  /** Whether an object that still exists needs no more waiting for. Default: never. */
  isDone?: (object: KubeObject) => boolean;
  /** Read whole objects. Default: their metadata alone. */
  readWhole?: boolean;
  /** `pending` is by uid, and is kept up to date. `trouble` is why the server cannot be asked at the moment. */
  onChange?: (pending: ReadonlyMap<string, KubeObject>, trouble?: string) => void;
}

/**
 * Waits until the server says that these objects are gone, by watch or, without that right, by list or get.
 * Gives those that remain when the time is up, as they were last seen. A namesake does not count as the object.
 * Rejects with `Unconfirmed` if the caller may not read one.
 */
export async function waitUntilGone(
  client: Client,
  objects: readonly (KubeObject | Ref)[],
  options: WaitOptions = {},
): Promise<KubeObject[]> {
  const pending = new Map(objects.flatMap(asObject).map((object) => [object.metadata.uid, object]));
  const lists = [...groupBy(pending.values(), groupKind).values()].flatMap((ofKind) => {
    const byNamespace = groupBy(ofKind, ({ metadata }) => metadata.namespace);
    return [...(byNamespace.size > MAX_NAMESPACES ? new Map([[undefined, ofKind]]) : byNamespace)];
  });
  const [ended, deadline] = [new AbortController(), new AbortController()];
  const timer = options.timeoutMs === undefined ? undefined : setTimeout(() => deadline.abort(), options.timeoutMs);
  const signal = options.signal ? AbortSignal.any([options.signal, ended.signal]) : ended.signal;
  const wait = { ...options, client, pending, signal, deadline: deadline.signal };
  try {
    await Promise.all(lists.map(([namespace, members]) => followList(wait, namespace, members)));
    return [...pending.values()];
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
}

/** A reference without a uid names an object that does not exist. */
function asObject(object: KubeObject | Ref): KubeObject | never[] {
  if ("metadata" in object) return object;
  const { apiVersion, kind, namespace, name, uid } = object;
  return uid ? { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion: "" } } : [];
}

interface Wait extends WaitOptions {
  client: Client;
  pending: Map<string, KubeObject>;
  signal: AbortSignal;
  deadline: AbortSignal;
}

/** Follows objects of one kind, in one namespace or in all. */
async function followList(wait: Wait, namespace: string | undefined, objects: readonly KubeObject[]): Promise<void> {
  const { client, pending, signal, deadline, isDone, onChange } = wait;
  const first = objects[0]!;
  const left = new Set(objects.map(({ metadata }) => metadata.uid));
  const allGone = new AbortController();
  const fieldSelector = left.size === 1 ? named(first.metadata.name) : undefined;
  const options = { namespace, fieldSelector, metadataOnly: !wait.readWhole, signal };

  function see(uid: string, latest?: KubeObject): void {
    if (!left.has(uid)) return;
    if (latest && !isDone?.(latest)) pending.set(uid, latest);
    else if (pending.delete(uid) && left.delete(uid) && left.size === 0) allGone.abort();
    onChange?.(pending);
  }
  const isOver = () => left.size === 0 || deadline.aborted;

  /** The best way to ask that the caller has not been refused. */
  let method = "watch" as "watch" | "list" | "get";
  let isWatching = false;

  async function listAndWatch(): Promise<void> {
    isWatching = false;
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
    if (isOver() || method === "list") return;
    isWatching = true;
    // A connection that died in silence must not outlast the watch.
    const silence = AbortSignal.timeout((WATCH_SECONDS + 10) * 1000);
    const bounded = AbortSignal.any([signal, deadline, allGone.signal, silence]);
    const from = { ...options, signal: bounded, resourceVersion, timeoutSeconds: WATCH_SECONDS };
    await client.watch(first, from, ({ type, object }) =>
      see(object.metadata.uid, type === "DELETED" ? undefined : object),
    );
  }

  async function getEach(): Promise<void> {
    const answers = [...left].map(async (uid) => {
      const latest = await client.get(refOf(pending.get(uid)!), options);
      see(uid, latest?.metadata.uid === uid ? latest : undefined);
    });
    await Promise.all(answers);
  }

  for (;;) {
    try {
      await (method === "get" ? getEach() : listAndWatch());
    } catch (error) {
      if (left.size === 0) return;
      signal.throwIfAborted();
      if (hasStatus(error, 401, 403)) {
        const problem = `cannot tell whether ${describe(first)} is gone: ${error.message}`;
        if (method === "get") throw new LastritesError("Unconfirmed", problem);
        method = isWatching ? "list" : "get";
        continue;
      }
      const unserved = hasStatus(error, 404) || hasCode(error, "KindNotServed");
      if (unserved && (await isKindGone(client, first, signal).catch(() => false))) for (const uid of left) see(uid);
      else if (!isOver()) onChange?.(pending, messageOf(error));
    }
    if (isOver()) return;
    await sleep(RETRY_MS, undefined, { signal });
  }
}
