import { append, type Graph } from "../../model/graph.ts";
import { CRD, isBuiltIn, resourceName } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { keyOf, refOf, type KubeObject } from "../../model/object.ts";
import { ownersOf } from "../../model/ownership.ts";
import { VOLUME, claimOf, losesDataOnRelease } from "../../model/volumes.ts";
import { count, sample } from "../../model/words.ts";
import type { Hazard } from "./hazard.ts";
import { isRuleDependent, safeguard } from "./rules.ts";

/**
 * CRDs whose deletion would destroy data: it deletes every instance, the instances' claims, and the claims' volumes.
 */
export function* crdTakesData(graph: Graph): Generator<Hazard> {
  const known = new Map<KubeObject, KubeObject | undefined>();
  const claimsByCrd = new Map<string, { instance: KubeObject; claim: KubeObject }[]>();
  for (const volume of graph.ofKind(VOLUME).filter(losesDataOnRelease)) {
    const claim = claimOf(graph, volume);
    const instance = claim && instanceAbove(graph, claim, known);
    const resource = instance && graph.resource(instance);
    if (resource) append(claimsByCrd, resourceName(resource), { instance, claim });
  }
  for (const [name, all] of claimsByCrd) {
    const object = graph.find({ ...CRD, name });
    if (!object || keepMark(object)) continue;
    const exposed = all.filter(({ instance }) => !isRuleDependent(graph, object, instance, "Refuse"));
    if (exposed.length === 0) continue;
    const { instance } = exposed[0]!;
    const claims = exposed.map(({ claim }) => refOf(claim));
    yield {
      code: "CRDTakesData",
      object,
      related: claims,
      message: `one delete of it destroys the data of ${count(claims.length, "claim")} (${sample(claims.map(keyOf))}): it takes every ${instance.kind}, those own the claims, and the volumes are not retained`,
      remedy:
        "Refuse its deletion while it has instances, with a DeletionRule, or set the volumes' persistentVolumeReclaimPolicy to Retain.",
      safeguards: safeguard(object, instance, "Refuse"),
    };
  }
}

/** The nearest custom resource among a claim's owners. Undefined if the chain has a second owner or passes a pod. */
function instanceAbove(graph: Graph, claim: KubeObject, known: Map<KubeObject, KubeObject | undefined>) {
  const below = new Set<KubeObject>();
  let object: KubeObject | undefined = claim;
  while (object && isBuiltIn(object) && !known.has(object) && !below.has(object)) {
    below.add(object);
    const [only, second] = ownersOf(graph, object);
    object = only?.state === "solid" && !second && only.owner.kind !== "Pod" ? only.owner : undefined;
  }
  const instance = object && isBuiltIn(object) ? known.get(object) : object;
  for (const one of below) known.set(one, instance);
  return instance;
}
