import type { Graph } from "../../../model/graph.ts";
import { refOf, type KubeObject } from "../../../model/object.ts";
import type { Finding } from "../finding.ts";

/** The trail leads to objects that are not in the snapshot. `what` names them: `the pods of its namespace`. */
export function unreadable(graph: Graph, object: KubeObject, what: string, ...evidence: string[]): Finding {
  return {
    code: "Unreadable",
    object,
    culprit: refOf(object),
    confidence: "likely",
    summary: `what holds it is out of sight: ${what} could not be read`,
    evidence,
    remedy:
      graph.snapshot.origin === "cluster"
        ? "Ask again as someone who may list them."
        : "Ask the cluster itself, or add them to the files.",
  };
}
