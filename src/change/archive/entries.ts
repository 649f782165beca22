import type { Client } from "../../kube/client.ts";
import { readObjects } from "../../kube/history/index.ts";
import { redact } from "../../kube/snapshot/redact.ts";
import { scrub } from "../../kube/snapshot/shape.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, identify, refOf, type KubeObject } from "../../model/object.ts";
import { asLive, lastLiveState, type Timelines } from "../../model/timeline.ts";
import type { Archive, ArchiveEntry } from "./format.ts";
import { survivorsOf, type Taken } from "./taken.ts";

interface EntryOptions {
  /** An object that is gone comes from its timeline. */
  timelines?: Timelines;
  /** Any other object is read as it was at this revision. Default: now. */
  revision?: number;
  /** The Secrets that are not read, and of which only the graph's copy is kept. */
  withoutValues?: (object: KubeObject) => boolean;
}

/** Whole copies of the taken objects, and the ties of those that survive. */
export async function archivedEntries(
  client: Client,
  graph: Graph,
  taken: ReadonlyMap<KubeObject, Taken>,
  { timelines, revision, withoutValues = () => false }: EntryOptions,
): Promise<Pick<Archive, "entries" | "unread">> {
  const timelineOf = ({ metadata }: KubeObject) => timelines?.get(metadata.uid);
  const existing = [...taken.keys()].filter(
    (object) => timelineOf(object)?.goneAt === undefined && !withoutValues(object),
  );
  const { found, unreadable } = await readObjects(client, existing.map(refOf), revision);

  function wholeCopy(object: KubeObject): KubeObject | undefined {
    const timeline = timelineOf(object);
    const past = timeline && lastLiveState(timeline);
    const stored = found.get(identify(object));
    const latest = stored?.metadata.uid === object.metadata.uid ? asLive(stored) : past;
    if (!latest) return undefined;
    // The deletion may have removed finalizers and references to owners before it got to the object itself.
    const owners = [...(object.metadata.ownerReferences ?? []), ...(latest.metadata.ownerReferences ?? [])];
    const ownerReferences = owners.filter(({ uid }, index) => owners.findIndex((other) => other.uid === uid) === index);
    const { finalizers } = (past ?? latest).metadata;
    return {
      ...latest,
      metadata: { ...latest.metadata, finalizers, ownerReferences: owners.length > 0 ? ownerReferences : undefined },
    };
  }

  const entries: ArchiveEntry[] = [];
  const unread: Archive["unread"] = [];
  for (const [object, { source, destroys }] of taken) {
    const whole = wholeCopy(object);
    const reason = unreadable.get(identify(object))?.message;
    if (withoutValues(object)) entries.push({ object: asLive(object), via: source?.metadata.uid, withoutValues: true });
    else if (whole)
      entries.push({ object: whole, via: source?.metadata.uid, ...(destroys.length > 0 && { destroys }) });
    else if (reason) unread.push({ resource: describe(object), reason: scrub(reason) });
  }
  for (const [object, tie] of survivorsOf(graph, taken)) {
    if (timelineOf(object)?.goneAt !== undefined) continue;
    const { apiVersion, kind, metadata } = redact(asLive(object));
    entries.push({ object: { apiVersion, kind, metadata }, via: tie.metadata.uid, survives: true });
  }
  return { entries, unread };
}
