import type { Graph } from "../../../model/graph.ts";
import { refOf, type KubeObject } from "../../../model/object.ts";
import { kubectl, type Finding } from "../finding.ts";

/** Annotations that tell a controller to leave an object alone, its deletion included. */
const PAUSES: Record<string, (value: string) => boolean> = {
  "crossplane.io/paused": (value) => value === "true",
  "cluster.x-k8s.io/paused": () => true,
};

export function pausesOn({ metadata: { annotations = {} } }: KubeObject): string[] {
  return Object.keys(PAUSES).filter((key) => annotations[key] !== undefined && PAUSES[key]!(annotations[key]));
}

export function paused(graph: Graph, object: KubeObject): Finding[] {
  return pausesOn(object).flatMap((key): Finding[] => {
    return [
      {
        code: "ControllerPaused",
        object,
        culprit: refOf(object),
        confidence: "likely",
        summary: "its controller has been told to leave it alone",
        evidence: [`it is annotated ${key}`],
        remedy: `If the cleanup should run: ${kubectl(graph, "annotate", object, `${key}-`)}`,
      },
    ];
  });
}
