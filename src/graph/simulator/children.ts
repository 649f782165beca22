import { append, type Graph } from "../../model/graph.ts";
import { keepMark, OWNER_UID } from "../../model/marks.ts";
import { perGraph } from "../../model/memo.ts";
import type { KubeObject } from "../../model/object.ts";
import type { Effects } from "./types.ts";

const tied = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const object of graph.snapshot.objects) {
    const owner = object.metadata.labels?.[OWNER_UID];
    if (owner && !object.metadata.ownerReferences?.some(({ uid }) => uid === owner)) append(index, owner, object);
  }
  return index;
});

/** Children that a controller built on our library ties by a label, and deletes under their owner's finalizer. */
export function childEffects(graph: Graph, source: KubeObject, { asks }: Effects): void {
  const children = source.metadata.finalizers?.length ? tied(graph).get(source.metadata.uid) : undefined;
  if (!children) return;
  const reason = "its owner's controller cleans it up";
  const of = children.filter((child) => !keepMark(child));
  asks.push({ of, ask: { route: "follows", source, unsure: true, reason } });
}
