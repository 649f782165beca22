import type { KubeObject } from "../../model/object.ts";
import { kubectl } from "../commands.ts";
import { lacks, type Source } from "../edges.ts";
import type { Problem } from "../problem.ts";

/** Annotations that tell a controller to leave an object alone, its deletion included. */
const PAUSES: Record<string, (value: string) => boolean> = {
  "crossplane.io/paused": (value) => value === "true",
  "cluster.x-k8s.io/paused": () => true,
};

export function pausesOn({ metadata: { annotations = {} } }: KubeObject): string[] {
  return Object.keys(PAUSES).filter((key) => annotations[key] !== undefined && PAUSES[key]!(annotations[key]));
}

/** A paused controller does not run its cleanup. */
export const pausedController: Source = {
  cleanup: (graph, object) =>
    pausesOn(object).map((key) => {
      const problem: Problem = {
        code: "ControllerPaused",
        confidence: "likely",
        summary: "its controller has been told to leave it alone",
        evidence: [`it is annotated ${key}`],
        remedy: `If the cleanup should run: ${kubectl(graph, "annotate", object, `${key}-`)}`,
      };
      return lacks(problem, { hazard: "ControllerPaused" });
    }),
};
