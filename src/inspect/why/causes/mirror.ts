import { refOf } from "../../../model/object.ts";
import { PATIENCE, terminatingFor, type FinalizerCheck } from "../finding.ts";
import { inProgress } from "./in-progress.ts";

/** On a hub, a source waits for the cluster that pulls from it, of which nothing can be seen from here. */
export const mirrorHolds: FinalizerCheck = (graph, source, finalizer) => {
  if (!finalizer.startsWith("mirror.lastrites.dev/")) return [];
  if (terminatingFor(graph, source) < PATIENCE) return [inProgress(source, "another cluster is deleting its copy")];
  return [
    {
      code: "MirrorHolds",
      object: source,
      culprit: refOf(source),
      confidence: "certain",
      summary: "a Mirror in another cluster has not yet seen its copy go",
      evidence: [
        "that cluster's operator removes the finalizer once the copy, and the companions that only it needs, are gone",
      ],
      remedy:
        "Ask why about the copy in that cluster, and check there that the Mirror is Ready and its operator is running.",
    },
  ];
};
