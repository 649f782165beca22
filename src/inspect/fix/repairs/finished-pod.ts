import { keepMark } from "../../../model/marks.ts";
import { remove, type Repair } from "../step.ts";

/** The pod is all that holds the claim. Its Job stays, as the record that the work was done. */
export const deleteFinishedPod: Repair = (graph, { via = [] }) => {
  const pod = graph.find(via[0]!)!;
  const mark = keepMark(pod);
  return [
    {
      action: "DeleteFinishedPod",
      summary: "Delete the finished pod that still names the claim",
      cost: `its logs go with it${mark ? `, and it is marked ${mark}` : ""}`,
      force: mark !== undefined,
      changes: [remove(pod)],
    },
  ];
};
