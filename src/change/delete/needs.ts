import type { Needs } from "../../graph/edges.ts";
import { serversOf } from "../../graph/index.ts";
import { ASKED, CAUSED } from "../../graph/simulator/state.ts";
import { writeHolds } from "../../graph/writes.ts";
import { append } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import type { DeleteScope } from "./scope.ts";

/** For each object that goes: the objects that the delete also takes, and has to keep until that object is gone. */
export function needsIn(scope: DeleteScope): Map<KubeObject, KubeObject[]> {
  const { graph, state } = scope;
  const needs = new Map<KubeObject, KubeObject[]>();
  const isTaken = (object: KubeObject) => state.can(object, CAUSED);

  for (const { object, facts, holds, effects } of state.outcomes.values()) {
    if (!(facts & ASKED)) continue;
    const edges = [...(scope.needsEdges.get(object) ?? []), ...needsOfWrites(scope, object)];
    const lists: Needs["ways"][] = [
      ...edges.filter(({ liftedBy }) => !liftedBy || !scope.takes(liftedBy)).map(({ ways }) => ways),
      // Without these the cleanup would not hang, but be skipped.
      ...effects.flatMap((edge) => (edge.type === "leaves" && edge.ifLost ? [edge.ifLost] : [])),
      ...serversOf(graph, object),
      // A rule that is deleted first withdraws from its targets.
      ...holds.flatMap(({ liftedBy }) => (liftedBy?.kind === DELETION_RULE.kind ? [[[liftedBy]]] : [])),
    ];
    // One way that the delete does not touch is enough.
    for (const ways of lists.filter((list) => list.every((way) => way.some(isTaken)))) {
      for (const need of new Set(ways.flat().filter(isTaken))) append(needs, object, need);
    }
  }
  return needs;
}

/** What the DELETE of the object needs, and what the removal of its finalizers needs. */
function needsOfWrites({ graph, named, cleanups }: DeleteScope, object: KubeObject): Needs[] {
  // Kubernetes creates many of its own objects again, so deleting those early would not get them past a webhook.
  if (isBuiltIn(object) && !named.has(object) && !cleanups.has(object)) return [];
  return [
    ...(isTerminating(object) ? [] : writeHolds(graph, object, { operation: "DELETE" })),
    ...(object.metadata.finalizers?.length ? writeHolds(graph, object, { operation: "UPDATE" }) : []),
  ].filter((hold) => hold.type === "needs");
}
