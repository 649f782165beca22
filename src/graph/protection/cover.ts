import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { perKey } from "../../model/memo.ts";
import { groupKind, isTerminating, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { Protection } from "../../model/protection/protection.ts";
import { isEmptySelector } from "../../model/selector.ts";
import { isTarget } from "./in-graph.ts";
import { takersOf, type Taker, type TakerSearch } from "./takers.ts";

/** The live objects whose deletion a Protection refuses. */
export interface Cover {
  /** In the order of their names. */
  targets: Set<KubeObject>;
  /** The objects whose deletion would take a target, each with the first such target. A target can be among them. */
  takers: Map<KubeObject, Taker & { saves: KubeObject }>;
  /** The kinds that the answer depends on, by group and kind. */
  kinds: Map<string, Kind>;
  /** Those of the kinds that the graph does not have in full. */
  unread: Set<string>;
  /** The namespaces in which the unread kinds may hide takers. Undefined stands for the whole cluster. */
  blindIn: Set<string | undefined>;
}

/** The targets of the Protection in this graph, and all that is reached from them by following "takes" backward. */
export function coverOf(graph: Graph, protection: Protection): Cover {
  const { target, reach } = protection.spec;
  const cover: Cover = {
    targets: new Set(),
    takers: new Map(),
    kinds: new Map(),
    unread: new Set(),
    blindIn: new Set(),
  };
  const search: TakerSearch = {
    graph,
    leavesNamespace: reach === "Cluster",
    consult(kind, namespace) {
      const key = groupKind(kind);
      const isServed = graph.resource(kind) !== undefined;
      if (isServed && !cover.kinds.has(key)) cover.kinds.set(key, kind);
      if (isServed ? graph.isComplete(kind) : !graph.snapshot.unavailable.includes(kind.apiVersion)) return;
      cover.unread.add(key);
      cover.blindIn.add(namespace);
    },
  };
  search.consult(target);
  if (!isEmptySelector(target.namespaceSelector)) search.consult(NAMESPACE);
  const targets = graph
    .ofKind(target)
    .filter((object) => !isTerminating(object) && isTarget(graph, protection, object));
  cover.targets = new Set(targets.sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1)));

  // An object is followed for up to two targets. On a cycle, the first target can be a taker of the second.
  const followedFor = new Map<KubeObject, KubeObject[]>();
  for (const saves of cover.targets) {
    for (const queue = [saves]; queue.length > 0;) {
      const object = queue.pop()!;
      const earlier = followedFor.get(object) ?? [];
      if (earlier.length === 2 || earlier.includes(saves)) continue;
      followedFor.set(object, [...earlier, saves]);
      for (const taker of takersOf(search, object)) {
        // An ownership cycle can lead back to the target, whose release must not wait for the operator.
        if (isTerminating(taker.object) || taker.object === saves) continue;
        const known = cover.takers.get(taker.object);
        if (!known || (known.mayOrphan && !taker.mayOrphan)) cover.takers.set(taker.object, { ...taker, saves });
        queue.push(taker.object);
      }
    }
  }
  return cover;
}

const covers = perKey<Cover>();

/** `coverOf`, worked out once for each of the graph's own Protections. */
export const coverIn = (graph: Graph, protection: Protection) =>
  covers(graph, protection.name, () => coverOf(graph, protection));
