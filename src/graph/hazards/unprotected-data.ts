import type { Graph } from "../../model/graph.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isPod, isVolume } from "../../model/volumes.ts";
import { controllingOwner } from "../../model/workloads.ts";
import { edgesOf } from "../index.ts";
import { coverIn, protectionsIn } from "../protection/index.ts";
import { deployerKindOf } from "../sources/inventories/index.ts";
import { terminatingNamespace } from "../timing.ts";

/** The live objects whose own deletion destroys data, and that no Protection covers. */
export function unprotectedData(graph: Graph, namespace: string | undefined): KubeObject[] {
  const covered = new Set(
    protectionsIn(graph).flatMap(({ protection }) => {
      const { targets, takers } = coverIn(graph, protection);
      const refused =
        protection.onDelete === "Refuse" ? [...takers.values()].filter(({ mayOrphan }) => !mayOrphan) : [];
      return [...targets, ...refused.map(({ object }) => object)];
    }),
  );
  return (namespace ? graph.contents(namespace) : graph.snapshot.objects).filter((object) => {
    if (covered.has(object) || isTerminating(object) || terminatingNamespace(graph, object.metadata.namespace))
      return false;
    // A volume's data goes with its claim, a deployer's is in what it deployed, and a pod's own claim is meant to go.
    const owner = controllingOwner(graph, object);
    if (isVolume(object) || deployerKindOf(object) || (owner && isPod(owner))) return false;
    return edgesOf(graph, object).some(({ type }) => type === "destroys");
  });
}
