// How the inspecting commands ask the judge of `onDelete: Retain` about a snapshot.
import { Graph } from "../graph.ts";
import { perGraph } from "../memo.ts";
import { Unknown } from "../rules/view.ts";
import type { Snapshot } from "../snapshot.ts";
import { isVolume } from "../volumes.ts";
import { judgeRetention, retainingAmong, withWrite, type RetainView } from "./retain.ts";
import { PROTECTION } from "./spec.ts";

export const retainViewOf = perGraph((graph): RetainView => {
  const { origin, takenAt } = graph.snapshot;
  const isKnown =
    origin === "manifests" || graph.isComplete(PROTECTION) || (origin === "cluster" && !graph.resource(PROTECTION));
  return {
    protections: isKnown ? retainingAmong(graph.ofKind(PROTECTION)) : new Unknown("the Protections were not read"),
    find: (ref) =>
      graph.find(ref) ?? (graph.isComplete(ref, ref.namespace) ? undefined : new Unknown(`${ref.kind} was not read`)),
    clocks: [Date.parse(takenAt) || 0],
  };
});

/** The snapshot as it is once the operator has set the volumes of covered claims to `Retain`. */
export function withRetentions(snapshot: Snapshot): Snapshot {
  const view = retainViewOf(new Graph(snapshot));
  const objects = snapshot.objects.map((object) => {
    const write = isVolume(object) ? judgeRetention(object, view).write : undefined;
    return write?.reason === "Retained" ? withWrite(object, write) : object;
  });
  return { ...snapshot, objects };
}
