// What `protect` lists: the Protections with what they cover, and the volumes that wait to be reclaimed.
import { coverIn, protectionsIn } from "../graph/protection/index.ts";
import { conditionOf } from "../model/conditions.ts";
import type { Graph } from "../model/graph.ts";
import { homeNamespace, type Unread } from "../model/kinds.ts";
import { isTerminating, refOf, type KubeObject, type Ref } from "../model/object.ts";
import { binOf } from "../model/protection/retain-marks.ts";
import { VOLUME } from "../model/volumes.ts";

export interface ProtectedReport {
  protections: {
    name: string;
    onDelete: "Refuse" | "Retain";
    retainFor?: string;
    ready: boolean;
    /** Why the Protection is not ready. */
    problem?: string;
    targets: Ref[];
    /** Under `Refuse`: the other objects whose delete is refused, each with a target that it would take. */
    covered: { object: Ref; saves: Ref }[];
  }[];
  /** The volumes whose claims have gone, the soonest to be reclaimed first. */
  bin: { volume: Ref; claim: Ref; size?: string; protections: string[]; expiry?: string }[];
  unread: Unread[];
}

/** With a namespace: only the Protections that cover something in that namespace, and the volumes of its claims. */
export function listProtected(graph: Graph, namespace: string | undefined): ProtectedReport {
  const isHere = (object: KubeObject) => !namespace || homeNamespace(refOf(object)) === namespace;
  const protections = protectionsIn(graph).map(({ object, protection }) => {
    const { name, onDelete, spec } = protection;
    const { targets, takers } = coverIn(graph, protection);
    const others = onDelete === "Refuse" ? [...takers.values()].filter((taker) => !targets.has(taker.object)) : [];
    const condition = object.status?.observedGeneration === object.metadata.generation && conditionOf(object, "Ready");
    const reported = condition ? condition.status !== "True" && condition.message : "no operator has reported on it";
    const problem = (isTerminating(object) && "it is being deleted") || protection.problem || reported || undefined;
    return {
      name,
      onDelete,
      retainFor: spec.retainFor,
      ready: !problem,
      problem,
      targets: [...targets].filter(isHere).map(refOf),
      covered: others
        .filter((taker) => isHere(taker.object) || isHere(taker.saves))
        .map((taker) => ({ object: refOf(taker.object), saves: refOf(taker.saves) })),
    };
  });
  return {
    protections: protections.filter(({ targets, covered }) => !namespace || targets.length + covered.length > 0),
    bin: binOf(graph.ofKind(VOLUME))
      .filter(({ claim }) => !namespace || claim.namespace === namespace)
      .map((entry) => ({ ...entry, volume: refOf(entry.volume) })),
    unread: graph.snapshot.unread,
  };
}
