import { groupBy } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { keyOf } from "../../model/object.ts";
import { parsePath, textOf, valuesAt } from "../../model/path.ts";
import { isFinished, POD } from "../../model/volumes.ts";
import type { Source } from "../edges.ts";
import { guardedFor } from "../guards.ts";

const GROUP_FIELD = ".spec.schedulingGroup.podGroupName";
const GROUP_PATH = parsePath(GROUP_FIELD);

const membersIn = perGraph((graph) =>
  groupBy(
    graph.ofKind(POD).filter((pod) => !isFinished(pod)),
    (pod) => keyOf({ ...pod.metadata, name: textOf(valuesAt(pod, GROUP_PATH)[0]) ?? "" }),
  ),
);

/** A PodGroup, which Kubernetes has from 1.36 on, stays while a pod that has not finished belongs to it. */
export const podGroup: Source = {
  reads: { Pod: [GROUP_FIELD] },

  finalizer: (graph, group, finalizer) =>
    finalizer === "scheduling.k8s.io/podgroup-protection"
      ? guardedFor(graph, group, membersIn(graph).get(keyOf(group.metadata)) ?? [], "belongs to this group")
      : [],
};
