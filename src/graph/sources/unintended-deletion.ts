import type { Graph } from "../../model/graph.ts";
import { describe, describeSome, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { ownersOf } from "../../model/ownership.ts";
import { describeWithDetails, isClaim, losesDataOnRelease, podsHolding, volumeOf } from "../../model/volumes.ts";
import { shellCommand } from "../../model/words.ts";
import { argumentsFor } from "../commands.ts";
import { remark, type Source } from "../edges.ts";
import type { Problem } from "../problem.ts";
import { deletedAt, terminatingNamespace } from "../timing.ts";
import { retainCommand } from "./volume-reclaim.ts";
import { delayedLossOf, keepCommand } from "./volume-retention.ts";

/** The collector deletes an object whose owner it cannot find, even where the owner is in fact there. */
export const unintendedDeletion: Source = {
  edges(graph, object) {
    const problem = isTerminating(object) && unintended(graph, object);
    // Every other remedy would finish the deletion, and for a claim that is what destroys the data.
    return problem ? [remark(problem, { exclusive: isClaim(object) })] : [];
  },
};

/** For a terminating object: the broken ownerReference over which the collector deleted it. */
export function unintended(graph: Graph, object: KubeObject): Problem | undefined {
  if (!object.metadata.ownerReferences || terminatingNamespace(graph, object.metadata.namespace)) return undefined;
  const owners = ownersOf(graph, object);
  if (!owners.every(({ state }) => state === "absent" || state === "wrong-namespace")) return undefined;
  for (const ownership of owners) {
    const { reference } = ownership;
    const owner =
      ownership.state === "absent"
        ? (ownership.renamed ?? ownership.namesake)
        : "owner" in ownership && ownership.owner;
    // An owner that was deleted, and then made again, took this object with it as it should.
    if (!owner || isTerminating(owner) || Date.parse(owner.metadata.creationTimestamp ?? "") > deletedAt(object))
      continue;
    const fault =
      ownership.state === "wrong-namespace"
        ? `its owner ${describe(owner)} is in another namespace, where the collector does not look`
        : owner.metadata.uid === reference.uid
          ? `its ownerReference says ${reference.kind} ${reference.name}, but that uid belongs to ${describe(owner)}`
          : `its ownerReference has uid ${reference.uid}, but ${describe(owner)} has ${owner.metadata.uid}, as after a restore`;
    const { risk, ...advice } = adviceOn(graph, object);
    return {
      code: "UnintendedDeletion",
      reference,
      confidence: "likely",
      summary: "nobody meant to delete it: the garbage collector did, over a broken ownerReference",
      evidence: [fault, risk],
      ...advice,
    };
  }
  return undefined;
}

function adviceOn(
  graph: Graph,
  object: KubeObject,
): Pick<Problem, "remedy" | "forcing" | "related"> & { risk: string } {
  const volume = isClaim(object) ? volumeOf(graph, object) : undefined;
  if (!volume) {
    return {
      risk: "mending the reference does not stop a deletion that has begun",
      remedy: `Call the deletion off, which replaces the object with a live copy that has the right owner: ${shellCommand("lastrites", "undo", ...argumentsFor(graph, refOf(object)), ...(graph.snapshot.commandFlags?.connection ?? []))}`,
      forcing: "an object that its owner still needs is lost",
    };
  }
  const pods = podsHolding(graph, object);
  const rebind = "stop the pods, and bind a new claim with the right owner to the same volume.";
  const related = [refOf(volume)];
  const delayed = delayedLossOf(graph, volume);
  if (delayed) {
    const remedy = `Keep the volume for good, and then ${rebind} To keep it: ${keepCommand(graph, volume)}`;
    return { related, risk: `${describeWithDetails(volume)} is not safe: ${delayed.reason}`, remedy };
  }
  if (!losesDataOnRelease(volume)) {
    return {
      related,
      risk: `${describeWithDetails(volume)} is retained, so the data is safe`,
      remedy: `When it suits you, ${rebind}`,
    };
  }
  return {
    related,
    risk: `being stuck is all that protects the data: ${describeWithDetails(volume)} has reclaim policy ${volume.spec?.persistentVolumeReclaimPolicy}${pods.length > 0 ? `, and only ${describeSome(pods)} holds the claim` : ""}`,
    remedy: `Make the volume safe before any pod stops. Only then ${rebind} To make it safe: ${retainCommand(graph, volume)}`,
    forcing: `${describeWithDetails(volume)} and its data are destroyed`,
  };
}
