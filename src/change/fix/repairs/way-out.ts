import type { Diagnosis } from "../../../analysis/why/trail.ts";
import { controllerOf } from "../../../graph/controllers/find.ts";
import { profilesIn } from "../../../graph/profiles/index.ts";
import type { Graph } from "../../../model/graph.ts";
import { isRecord, refOf } from "../../../model/object.ts";
import { childAt } from "../../../model/path.ts";
import { judged, type RepairStep } from "../step.ts";

/**
 * The operator's own way to let go without its cleanup, if its profile has one and its controller is there to take it.
 * A string is a way that only a person can take. Undefined too once the object has been changed to no effect.
 */
export function wayOut(
  graph: Graph,
  { object, remedy }: Diagnosis,
  finalizer: string,
): RepairStep | string | undefined {
  const way = profilesIn(graph).forFinalizer(object, finalizer)?.spec.wayOut;
  if (!way || !["running", "outside"].includes(controllerOf(graph, object, finalizer).state)) return undefined;
  const { how, cost, patch } = way;
  if (!patch) return `Its operator has a way out: ${how}. Then ${cost}.`;
  if (isPatched(object, patch)) return undefined;
  const metadata = { ...(patch.metadata as object | undefined), uid: object.metadata.uid };
  return {
    action: "UseWayOut",
    summary: `Take its operator's way out: ${how}`,
    cost,
    force: true,
    better: remedy,
    changes: [{ ...judged(object), verb: "patch", patch: { merge: { ...patch, metadata } } }],
    waits: [{ object: refOf(object), finalizer }],
  };
}

function isPatched(value: unknown, patch: unknown): boolean {
  if (!isRecord(patch)) return JSON.stringify(value ?? null) === JSON.stringify(patch);
  return Object.entries(patch).every(([field, wanted]) => isPatched(childAt(value, field), wanted));
}
