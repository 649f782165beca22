import type { Graph } from "../../../model/graph.ts";
import { describe, isTerminating, type KubeObject } from "../../../model/object.ts";
import { ownersOf, resolveOwner } from "../../../model/ownership.ts";
import { mayHoldData, irreplaceableTakenWith } from "../data.ts";
import { edit, remove, swap, type Repair, type RepairStep } from "../step.ts";

/**
 * The collector ignores an object that has one ownerReference which it cannot resolve. Once that is mended it acts on
 * all of the references, so the repair is judged by the whole list as it will be afterwards.
 */
export const mendReferences: Repair = (graph, { object }) => {
  const owners = ownersOf(graph, object);
  const unseen = owners.find(
    (one) =>
      one.state === "unknown" ||
      (one.state === "unresolvable" &&
        one.problem === "namespaced-owner" &&
        !one.owner &&
        !graph.isComplete(one.reference)),
  );
  if (unseen) return [`it cannot be seen whether its owner ${describe(unseen.reference)} exists`];

  const dropped = owners.filter((one) => one.state === "unresolvable" && !isOnlyOutdated(graph, object, one));
  const references = owners
    .filter((one) => !dropped.includes(one))
    .map(({ state, reference }) =>
      state === "unresolvable" ? { ...reference, apiVersion: graph.resource(reference)!.apiVersion } : reference,
    );
  const mended = references.map((reference) => resolveOwner(graph, object, reference));
  const mend = (cost: string, force: boolean): RepairStep => ({
    action: "MendReference",
    summary:
      dropped.length > 0 ? "Drop the ownerReference that cannot work" : "Name the owner in a version that is served",
    cost,
    force,
    changes: [edit(object, ...swap("/metadata/ownerReferences", object.metadata.ownerReferences, references))],
  });
  if (mended.some((one) => one.state === "solid" && !isTerminating(one.owner))) {
    return [mend("nothing: it stays, with an owner that is not being deleted", false)];
  }
  const misnamed = mended.some(
    (one) =>
      one.state === "wrong-namespace" ||
      one.state === "unknown" ||
      (one.state === "absent" && (one.namesake ?? one.renamed)),
  );
  const living = dropped.some((one) => "owner" in one && one.owner && !isTerminating(one.owner));
  if (misnamed || living)
    return ["once mended, the collector would delete it, though an owner of it may still need it"];
  const irreplaceable = irreplaceableTakenWith(graph, object);
  if (irreplaceable) return [`it could only be deleted, and that would take ${describe(irreplaceable)}`];

  if (dropped.length === 0 && mended.every(({ state }) => state !== "absent")) {
    return [mend("the collector then deletes it, as the deletion of its owner asked", mayHoldData(graph, object))];
  }
  return [
    {
      action: "DeleteDependent",
      summary: "Delete what has outlived its owner, since the collector never will",
      cost: "whatever still relies on it loses it",
      force: true,
      changes: [remove(object)],
    },
  ];
};

function isOnlyOutdated(graph: Graph, dependent: KubeObject, one: ReturnType<typeof ownersOf>[number]): boolean {
  if (one.state !== "unresolvable" || one.problem !== "unserved-version") return false;
  return Boolean(dependent.metadata.namespace) || !graph.resource(one.reference)?.namespaced;
}
