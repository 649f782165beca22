import type { WhyTarget } from "../../analysis/why/index.ts";
import { volumesAtStake } from "../../change/fix/data.ts";
import { argumentsFor } from "../../graph/commands.ts";
import { atStakeOf } from "../../graph/index.ts";
import { terminatingNamespace } from "../../graph/timing.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { describe, describeSome, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { CLAIM, claimOf } from "../../model/volumes.ts";
import { shellCommand } from "../../model/words.ts";

/** What `why` says first of a terminating object whose deletion would destroy data that can still be saved. */
export function undoOffer(graph: Graph, target: WhyTarget, program: string): string[] {
  const object = graph.find(target.object);
  if (!object || !isTerminating(object)) return [];
  const atStake = volumeLoss(graph, object) ?? cleanupLoss(graph, object, target);
  if (!atStake) return [];
  // An object cannot be replaced while its namespace is terminating.
  const root = terminatingNamespace(graph, object.metadata.namespace) ?? object;
  const command = `${program} ${shellCommand("undo", ...argumentsFor(graph, refOf(root)))}`;
  return [`Finishing this deletion ${atStake}. If it was a mistake, call it off now:`, command];
}

function volumeLoss(graph: Graph, object: KubeObject): string | undefined {
  const home = isNamespace(object) ? object.metadata.name : object.metadata.namespace;
  if (graph.ofKind(CLAIM, home).length === 0) return undefined;
  // Once its claim has gone, a volume is past saving by a call-off.
  const volumes = volumesAtStake(graph, [object]).filter((volume) => claimOf(graph, volume));
  return volumes.length > 0 ? `destroys the data on ${describeSome(volumes)}` : undefined;
}

/** The diagnosis has asked the same of the held objects, so the answers are at hand. */
function cleanupLoss(graph: Graph, object: KubeObject, { causes }: WhyTarget): string | undefined {
  const held = causes.flatMap((cause) => cause.held.flatMap((ref) => graph.find(ref) ?? []));
  for (const one of new Set([object, ...held])) {
    for (const finalizer of one.metadata.finalizers ?? []) {
      const effect = atStakeOf(graph, one, finalizer)?.effect;
      if (effect) return one === object ? effect : `${effect} (${describe(one)})`;
    }
  }
  return undefined;
}
