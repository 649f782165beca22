import { isAutoCreated } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { namedBy } from "../../model/references.ts";
import { isFinished, isPod } from "../../model/volumes.ts";
import { isJobFinished, JOB } from "../../model/workloads.ts";
import type { Source } from "../edges.ts";

/** A workload, an Ingress or a binding stops working without the objects that it names. */
export const podReferences: Source = {
  uses: (graph, object) =>
    (isIdle(object) ? [] : namedBy(object)).flatMap(({ ref, field }) => {
      const used = isAutoCreated(ref) ? undefined : graph.find(ref);
      return used ? { ways: [[used]], reason: `it is named in ${field}` } : [];
    }),
};

/** Whether the object has run its course, and starts nothing more. */
function isIdle(object: KubeObject): boolean {
  if (isPod(object)) return isFinished(object);
  if (object.kind === JOB.kind) return isJobFinished(object);
  return object.kind === "ReplicaSet" && childAt(childAt(object, "spec"), "replicas") === 0;
}
