import { instancesOf, kindDefinedBy } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import { isAutoCreated, isContainer, isNamespace, resourceName } from "../../../model/kinds.ts";
import { keepMark } from "../../../model/marks.ts";
import { describe, groupKind, identify, refOf, type KubeObject } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import { bundleOf } from "../applyset.ts";
import type { PruneHold, HoldRound } from "./holds.ts";

/** A Namespace or CRD is deleted only if all that it contains would go without that, and all of it could be read. */
export function containerHolds({ sync, items, graph, targets, planFor }: HoldRound): PruneHold[] {
  const containers = targets.filter(isContainer);
  if (containers.length === 0) return [];
  const contentsOf = (container: KubeObject) =>
    isNamespace(container) ? graph.contents(container.metadata.name) : instancesOf(graph, container);
  const garbage = containers.flatMap(contentsOf).filter((object) => isGarbage(graph, object));
  const others = [...targets.filter((target) => !isContainer(target)), ...garbage].map(refOf);
  const going = new Set([...others, ...planFor(others).deleted.map(({ object }) => object)].map(({ uid }) => uid));
  const shipped = new Set(items.shipped.map(({ ref }) => identify(ref)));
  const names = (objects: KubeObject[]) => sample(objects.map(describe).sort());

  function reasonToHold(container: KubeObject): string | undefined {
    const wanted = contentsOf(container).filter((object) => shipped.has(identify(object)));
    if (wanted.length > 0) return `it holds ${names(wanted)}, which the bundle still ships`;
    if (isNamespace(container) && container.metadata.name === sync.parent.namespace) {
      return `it holds ${describe(sync.parent)}, which records the bundle`;
    }
    const staying = contentsOf(container).filter((one) => !going.has(one.metadata.uid) && !isMadeByKubernetes(one));
    if (staying.length > 0) return `it still holds ${names(staying)}`;
    const unread = unreadIn(graph, container);
    return unread.length > 0 ? `it may hold ${sample(unread.sort())}, which could not be read` : undefined;
  }
  return containers.flatMap((container): PruneHold[] => {
    const reason = reasonToHold(container);
    return reason ? [[container.metadata.uid, reason]] : [];
  });
}

function isMadeByKubernetes(object: KubeObject): boolean {
  return groupKind(object) === "Event" || (isAutoCreated(refOf(object)) && !bundleOf(object) && !keepMark(object));
}

/** Whether Kubernetes is about to remove this object, because what it belonged to has just been deleted. */
function isGarbage(graph: Graph, object: KubeObject): boolean {
  const { namespace, labels, ownerReferences } = object.metadata;
  if (ownerReferences) {
    return ownerReferences.every((owner) => !graph.byUid(owner.uid) && graph.isComplete(owner, namespace));
  }
  const isAutomatic = labels?.["endpoints.kubernetes.io/managed-by"] ?? labels?.["applyset.kubernetes.io/part-of"];
  const hasService = graph.find({ ...refOf(object), kind: "Service" });
  return groupKind(object) === "Endpoints" && isAutomatic !== undefined && !bundleOf(object) && !hasService;
}

/** The kinds whose objects may be in this Namespace or CRD without being in the graph. */
function unreadIn(graph: Graph, container: KubeObject): string[] {
  const { resources, unavailable, unread } = graph.snapshot;
  if (!isNamespace(container)) {
    return graph.isComplete(kindDefinedBy(container)) ? [] : [groupKind(kindDefinedBy(container))];
  }
  const failed = new Set(unread.map(({ resource }) => resource));
  const missed = resources.filter(
    (kind) => kind.namespaced && failed.has(resourceName(kind)) && !graph.isComplete(kind, container.metadata.name),
  );
  return [...new Set([...unavailable, ...missed.filter(({ kind }) => kind !== "Event").map(resourceName)])];
}
