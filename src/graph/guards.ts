import type { Graph } from "../model/graph.ts";
import { describe, isTerminating, type KubeObject } from "../model/object.ts";
import { isPod } from "../model/volumes.ts";
import { controllingOwner, JOB, workloadOf } from "../model/workloads.ts";
import { kubectl } from "./commands.ts";
import { waitsFor, type Hold } from "./edges.ts";
import type { FindingCode } from "./hazards/codes.ts";
import type { Problem } from "./problem.ts";

/** A wait of Kubernetes' own for the `users` of an object. `verb` completes "Pod a/b …": `uses this class`. */
export function guardedFor(graph: Graph, object: KubeObject, users: readonly KubeObject[], verb: string): Hold[] {
  if (users.length === 0) return [];
  const explain = (user: KubeObject): Problem => ({
    code: "InUse",
    summary: `Kubernetes keeps it for ${describe(user)}, which nobody has deleted`,
    forecast: `Kubernetes keeps it while a ${user.kind} ${verb}`,
    evidence: [`${describe(user)} ${verb}`],
    remedy: `If that is meant to go too: ${kubectl(graph, "delete", isPod(user) ? workloadToStop(graph, user) : user)}`,
  });
  return [waitsFor(users, "gone", { explain, hazard: hazardOnceDeleted(object) })];
}

/** A guard that has users is doing its job. It becomes a finding when someone has deleted the guarded object. */
export function hazardOnceDeleted(object: KubeObject): FindingCode | undefined {
  return isTerminating(object) ? "InUse" : undefined;
}

/** What to delete or scale in order to stop a pod for good. Deleting a pod that a workload keeps only makes another. */
export function workloadToStop(graph: Graph, pod: KubeObject): KubeObject {
  const owner = controllingOwner(graph, pod);
  return owner?.kind === JOB.kind ? owner : workloadOf(graph, pod);
}
