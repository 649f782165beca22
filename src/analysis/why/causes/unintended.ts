import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { ownersOf } from "../../../model/ownership.ts";
import { isClaim, losesDataOnRelease, podsHolding, volumeOf } from "../../../model/volumes.ts";
import { sample } from "../../../model/words.ts";
import { deletedAt, dyingNamespace, kubectl, type Finding } from "../finding.ts";

/** The collector deleted this object because it could not find an owner that is in fact there. */
export function unintended(graph: Graph, object: KubeObject): Finding[] {
  if (!object.metadata.ownerReferences || dyingNamespace(graph, object.metadata.namespace)) return [];
  const owners = ownersOf(graph, object);
  if (!owners.every(({ state }) => state === "absent" || state === "wrong-namespace")) return [];
  for (const ownership of owners) {
    const { reference } = ownership;
    const owner =
      ownership.state === "absent"
        ? (ownership.renamed ?? ownership.namesake)
        : "owner" in ownership && ownership.owner;
    // An owner that was deleted, and then made again, took this object with it as it should.
    if (
      !owner ||
      owner.metadata.deletionTimestamp ||
      Date.parse(owner.metadata.creationTimestamp ?? "") > deletedAt(object)
    )
      continue;
    const fault =
      ownership.state === "wrong-namespace"
        ? `its owner ${describe(owner)} is in another namespace, where the collector does not look`
        : owner.metadata.uid === reference.uid
          ? `its ownerReference says ${reference.kind} ${reference.name}, but that uid belongs to ${describe(owner)}`
          : `its ownerReference has uid ${reference.uid}, but ${describe(owner)} has ${owner.metadata.uid}, as after a restore`;
    const { evidence, ...stakes } = stakesOf(graph, object);
    return [
      {
        code: "UnintendedDeletion",
        object,
        culprit: refOf(object),
        reference,
        confidence: "likely",
        summary: "nobody meant to delete it: the garbage collector did, over a broken ownerReference",
        evidence: [fault, ...evidence],
        ...stakes,
      },
    ];
  }
  return [];
}

function stakesOf(graph: Graph, object: KubeObject): Pick<Finding, "evidence" | "remedy" | "forcing" | "related"> {
  const volume = isClaim(object) ? volumeOf(graph, object) : undefined;
  if (!volume) {
    return {
      evidence: ["a deletion cannot be called off, not even by mending the reference"],
      remedy: `Save it first (${kubectl(graph, "get", object, "-o", "yaml")}) with whatever it stands for. Once it has gone, create it again with the right owner.`,
      forcing: "an object that its owner still needs is lost",
    };
  }
  const pods = podsHolding(graph, object).map(describe);
  const rebind = "stop the pods, and bind a new claim with the right owner to the same volume.";
  const related = [refOf(volume)];
  if (!losesDataOnRelease(volume)) {
    return {
      related,
      evidence: [`${describe(volume)} is retained, so the data is safe`],
      remedy: `When it suits you, ${rebind}`,
    };
  }
  const retain = kubectl(graph, "patch", volume, "-p", '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}');
  return {
    related,
    evidence: [
      `being stuck is all that protects the data: ${describe(volume)} has reclaim policy ${volume.spec?.persistentVolumeReclaimPolicy}${pods.length > 0 ? `, and only ${sample(pods)} holds the claim` : ""}`,
    ],
    remedy: `Make the volume safe before any pod stops. Only then ${rebind} To make it safe: ${retain}`,
    forcing: `${describe(volume)} and its data are destroyed`,
  };
}
