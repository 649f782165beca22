import { keepMark } from "../../../model/marks.ts";
import { describe, isTerminating } from "../../../model/object.ts";
import { allTakenWith, isIrreplaceable } from "../data.ts";
import { remove, type Repair } from "../step.ts";

/** The pod is all that holds the claim. Its Job stays, as the record that the work was done. */
export const deleteFinishedPod: Repair = (graph, { via = [] }) => {
  const pod = graph.find(via[0]!)!;
  const mark = keepMark(pod);
  // Such as the claim of an ephemeral volume.
  const taken = allTakenWith(graph, [pod]).find((one) => one !== pod && !isTerminating(one) && isIrreplaceable(one));
  return [
    {
      action: "DeleteFinishedPod",
      summary: "Delete the finished pod that still names the claim",
      cost: `its logs go with it${taken ? `, as does ${describe(taken)}` : ""}${mark ? `, and it is marked ${mark}` : ""}`,
      force: mark !== undefined || taken !== undefined,
      changes: [remove(pod)],
    },
  ];
};
