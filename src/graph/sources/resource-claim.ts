import { refOf, type Stored } from "../../model/object.ts";
import { isFinished, isPod } from "../../model/volumes.ts";
import { lacks, type Source } from "../edges.ts";
import { guardedFor, hazardOnceDeleted } from "../guards.ts";
import type { Problem } from "../problem.ts";

interface ResourceClaimShape {
  status?: { reservedFor?: { apiGroup?: string; resource?: string; name?: string; uid?: string }[] };
}

/** A ResourceClaim stays while `status.reservedFor` has an entry. Kubernetes removes the entry of a pod that has ended. */
export const resourceClaim: Source = {
  reads: {
    "ResourceClaim.resource.k8s.io": ["apiGroup", "resource", "name", "uid"].map(
      (key) => `.status.reservedFor[*].${key}`,
    ),
  },

  finalizer(graph, claim: Stored<ResourceClaimShape>, finalizer) {
    if (finalizer !== "resource.kubernetes.io/delete-protection") return [];
    const reservations = claim.status?.reservedFor ?? [];
    const pods = reservations.flatMap(({ uid = "" }) => {
      const pod = graph.byUid(uid);
      return pod && isPod(pod) && !isFinished(pod) ? pod : [];
    });
    const foreign = reservations.filter(({ apiGroup, resource }) => apiGroup || resource !== "pods");
    return [
      ...guardedFor(graph, claim, pods, "has reserved the claim"),
      ...foreign.map(({ resource, name, uid = "" }) => {
        const consumer = graph.byUid(uid);
        const problem: Problem = {
          code: "InUse",
          confidence: "likely",
          culprit: consumer && refOf(consumer),
          summary: `it is reserved for ${resource}/${name}, and Kubernetes removes only the reservations of pods`,
          remedy: "Have whatever made the reservation take it out of status.reservedFor.",
        };
        return lacks(problem, { liftedBy: consumer, hazard: hazardOnceDeleted(claim) });
      }),
    ];
  },
};
