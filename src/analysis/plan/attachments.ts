import type { Graph } from "../../model/graph.ts";
import type { KubeObject } from "../../model/object.ts";
import type { Hold } from "../../graph/simulator/types.ts";
import { claimOf, isVolume, podsHolding } from "../../model/volumes.ts";
import { volumeAttached } from "../why/causes/volume.ts";
import { isWait } from "../why/finding.ts";

/** Kubernetes detaches a volume once its pods have gone. An attachment that no pod accounts for has outlived that. */
export function attachmentHolds(graph: Graph, volume: KubeObject, finalizer: string): Hold[] {
  if (!isVolume(volume)) return [];
  const claim = claimOf(graph, volume);
  if (claim && podsHolding(graph, claim).length > 0) return [];
  return volumeAttached(graph, volume, finalizer).flatMap((step): Hold[] =>
    isWait(step) ? [] : [{ outlook: "maybe", liftedBy: graph.find(step.culprit), explain: () => step }],
  );
}
