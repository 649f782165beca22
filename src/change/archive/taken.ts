// What a deletion takes, or took. The facts are the graph's: this file only asks the simulator and checks its answer.
import type { DeleteRequest } from "../../graph/edges.ts";
import { simulate } from "../../graph/simulator/index.ts";
import { ASKED, CAUSED, type Outcome } from "../../graph/simulator/state.ts";
import { append, type Graph } from "../../model/graph.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import type { KubeObject } from "../../model/object.ts";
import { isCollectable } from "../../model/ownership.ts";
import { isClaim, isVolume } from "../../model/volumes.ts";

/** One way in which deleting `source` can delete an object. */
export type Route = Pick<DeleteRequest, "route" | "afterGone"> & { source: KubeObject };

export interface Taken {
  /** Absent for a root. */
  source?: KubeObject;
  /** What deleting the object destroys outside the cluster, apart from volumes. */
  destroys: string[];
}

/**
 * All that deleting the roots can take once nothing holds the deletion up, each object after its source.
 * `confirms` says whether a route is the one by which the object really went.
 */
export function takenBy(
  graph: Graph,
  roots: readonly KubeObject[],
  policy: RequestedPropagation,
  confirms: (object: KubeObject, route: Route) => boolean = () => true,
): Map<KubeObject, Taken> {
  const state = simulate(graph, roots, policy, { assumeEnds: () => true });
  const routesFrom = new Map<KubeObject, { outcome: Outcome; route: Route }[]>();
  for (const outcome of state.outcomes.values()) {
    const { object, facts, requests } = outcome;
    if (!(facts & ASKED) || !(facts & CAUSED) || !isCollectable(object)) continue;
    for (const { source, route, afterGone } of requests) {
      if (source) append(routesFrom, source, { outcome, route: { source, route, afterGone } });
    }
    for (const { uid } of object.metadata.ownerReferences ?? []) {
      const source = graph.byUid(uid);
      if (source) append(routesFrom, source, { outcome, route: { source, route: "owner" } });
    }
  }
  const taken = new Map<KubeObject, Taken>(roots.map((root) => [root, { destroys: destroyedBy(state.outcome(root)) }]));
  // A map's iterator also visits what is added on the way.
  for (const source of taken.keys()) {
    for (const { outcome, route } of routesFrom.get(source) ?? []) {
      if (!taken.has(outcome.object) && confirms(outcome.object, route))
        taken.set(outcome.object, { source, destroys: destroyedBy(outcome) });
    }
  }
  return taken;
}

function destroyedBy({ effects }: Outcome): string[] {
  return effects.flatMap((edge) =>
    edge.type === "destroys" && !isVolume(edge.object) && !isClaim(edge.object) ? edge.reason : [],
  );
}

/** The other objects that name a taken object's uid, as an owner or in a label, each with that object. */
export function survivorsOf(graph: Graph, taken: ReadonlyMap<KubeObject, Taken>): Map<KubeObject, KubeObject> {
  const survivors = new Map<KubeObject, KubeObject>();
  for (const object of graph.snapshot.objects) {
    const { ownerReferences = [], labels = {} } = object.metadata;
    const named = [...ownerReferences.map(({ uid }) => uid), ...Object.values(labels)].map((uid) => graph.byUid(uid));
    const tie = named.find((other) => other && taken.has(other));
    if (tie && !taken.has(object) && isCollectable(object)) survivors.set(object, tie);
  }
  return survivors;
}
