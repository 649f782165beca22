import { describe } from "../../../model/object.ts";
import { isAwaitingDependents } from "../../../model/ownership.ts";
import { edit, swap, type Repair } from "../step.ts";

/** Each member waits for the next, and the last for the first. Only a wait for a dependent is free to drop. */
export const breakCycle: Repair = (graph, { related = [] }) => {
  const members = related.flatMap((ref) => graph.find(ref) ?? []);
  for (const [position, dependent] of members.entries()) {
    const owner = members.at(position - 1)!;
    const { uid } = owner.metadata;
    const blocking = [...(dependent.metadata.ownerReferences ?? []).entries()].filter(
      ([, reference]) => reference.uid === uid && reference.blockOwnerDeletion,
    );
    if (!isAwaitingDependents(owner) || blocking.length === 0) continue;
    const operations = blocking.flatMap(([index]) => [
      { op: "test", path: `/metadata/ownerReferences/${index}/uid`, value: uid },
      ...swap(`/metadata/ownerReferences/${index}/blockOwnerDeletion`, true, false),
    ]);
    return [
      {
        action: "BreakCycle",
        summary: `Break one edge of the cycle: stop blocking the deletion of ${describe(owner)}`,
        cost: "nothing: that owner still waits for its other dependents",
        force: false,
        changes: [edit(dependent, ...operations)],
      },
    ];
  }
  return ["every edge of the cycle is a guard, and which to give up is for a person to decide"];
};
