// Puts into words that a cleanup lacks an object, or that it waits for the users of its own object.
import type { Graph } from "../../model/graph.ts";
import { describe, isOwnedBy, type KubeObject, type Ref } from "../../model/object.ts";
import { kubectl } from "../commands.ts";
import { waitsFor, type WaitsFor } from "../edges.ts";
import { hazardOnceDeleted } from "../guards.ts";
import type { Problem } from "../problem.ts";
import { terminatingNamespace } from "../timing.ts";

export function dependencyMissing(graph: Graph, lost: Ref, evidence: string): Problem {
  return {
    code: "DependencyMissing",
    culprit: lost,
    confidence: "likely",
    summary: `its cleanup needs ${describe(lost)}, which does not exist`,
    evidence: [evidence],
    remedy: terminatingNamespace(graph, lost.namespace)
      ? `Nothing can be created in namespace ${lost.namespace} now. Point the object at a copy elsewhere if it allows that; otherwise do its cleanup by hand, then remove the finalizer.`
      : `Create ${describe(lost)} again, and keep it until the cleanup has finished.`,
  };
}

/** A controller likely waits for these users of its object. The default `evidence` is that the user names the object. */
export function waitForUsers(graph: Graph, object: KubeObject, users: KubeObject[], evidence?: string): WaitsFor[] {
  const explain = (user: KubeObject): Problem => ({
    code: "InUse",
    confidence: "likely",
    summary: `its controller waits for ${describe(user)}, which nobody has deleted`,
    forecast: `its controller waits for a ${user.kind} that uses it, and that this delete does not remove first`,
    evidence: [
      evidence ?? `${describe(user)} names it`,
      ...(isOwnedBy(user, object)
        ? ["that is its own dependent, which the collector deletes only after the owner has gone"]
        : []),
    ],
    remedy: `Stop it from using this object or, if it is meant to go too: ${kubectl(graph, "delete", user)}`,
    forcing: `${describe(user)} loses something that it uses`,
  });
  const hazard = hazardOnceDeleted(object);
  return users.length > 0 ? [waitsFor(users, "gone", { likely: true, racy: true, explain, hazard })] : [];
}
