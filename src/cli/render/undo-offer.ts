import type { WhyTarget } from "../../analysis/why/index.ts";
import { allTakenWith, volumesDestroyedWith } from "../../change/fix/data.ts";
import { argumentsFor } from "../../graph/commands.ts";
import { edgesOf } from "../../graph/index.ts";
import { terminatingNamespace } from "../../graph/timing.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, describeSome, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { claimOf, isClaim, isVolume } from "../../model/volumes.ts";
import { shellCommand } from "../../model/words.ts";

/** What `why` says first of a terminating object whose deletion would destroy data that can still be saved. */
export function undoOffer(graph: Graph, target: WhyTarget, program: string): string[] {
  const object = graph.find(target.object);
  if (!object || !isTerminating(object)) return [];
  const taken = allTakenWith(graph, [object]);
  const atStake = volumeLoss(graph, object, new Set(taken)) ?? cleanupLoss(graph, taken);
  if (!atStake) return [];
  // An object cannot be replaced while its namespace is terminating.
  const root = terminatingNamespace(graph, object.metadata.namespace) ?? object;
  const command = `${program} ${shellCommand("undo", ...argumentsFor(graph, refOf(root)))}`;
  return [`Finishing this deletion destroys ${atStake}. If it was a mistake, call it off now:`, command];
}

function volumeLoss(graph: Graph, object: KubeObject, taken: ReadonlySet<KubeObject>): string | undefined {
  // Calling off a pod's deletion would not save a claim that was deleted on its own.
  const volumes = volumesDestroyedWith(graph, [object]).filter((volume) => {
    const claim = claimOf(graph, volume);
    return claim && (taken.has(claim) || taken.has(volume));
  });
  return volumes.length > 0 ? `the data on ${describeSome(volumes)}` : undefined;
}

function cleanupLoss(graph: Graph, taken: readonly KubeObject[]): string | undefined {
  const destroying = taken.find(
    (one) =>
      one.metadata.finalizers &&
      !isClaim(one) &&
      !isVolume(one) &&
      edgesOf(graph, one).some(({ type }) => type === "destroys"),
  );
  return destroying && `what ${describe(destroying)} stands for outside the cluster`;
}
