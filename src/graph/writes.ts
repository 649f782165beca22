// Sources ask what a write needs, so the sources that answer have a list of their own.
import type { Graph } from "../model/graph.ts";
import type { KubeObject } from "../model/object.ts";
import { isEmptiedFirst, updatedFinalizers } from "../model/propagation.ts";
import type { Hold, Write } from "./edges.ts";
import { isCollectorFinalizer } from "./finalizers.ts";
import { admission } from "./sources/admission.ts";
import { conversionWebhook } from "./sources/conversion-webhook.ts";
import { forcedNamespace } from "./sources/forced-namespace.ts";
import { protections } from "./sources/protections.ts";
import { rulePolicies } from "./sources/rule-policies.ts";
import { undeletableObjects } from "./sources/undeletable.ts";

const WRITE_SOURCES = [protections, rulePolicies, undeletableObjects, forcedNamespace, conversionWebhook, admission];

/** What the API server requires before it accepts this write. */
export function writeHolds(graph: Graph, object: KubeObject, write: Write): Hold[] {
  let holds: Hold[] = [];
  for (const source of WRITE_SOURCES) {
    const found = source.write(graph, object, write);
    if (found.length > 0) holds = holds.concat(found);
  }
  return holds;
}

/** What the writes that let a terminating object go need: taking a finalizer off is an update, which can be refused. */
export function releaseHolds(graph: Graph, object: KubeObject): Hold[] {
  const last = isEmptiedFirst(object) ? writeHolds(graph, object, { operation: "FINALIZE" }) : [];
  const update = writeHolds(graph, object, { operation: "UPDATE" });
  if (update.length === 0) return last;
  if (updatedFinalizers(object).some((name) => !isCollectorFinalizer(name))) return [...update, ...last];
  const policies = ["Foreground", "Orphan"] as const;
  return [...policies.flatMap((under) => update.map((hold) => ({ ...hold, under }))), ...last];
}

/** What keeps Kubernetes from so much as marking a live object that it is trying to delete. */
export function deleteHolds(graph: Graph, object: KubeObject): Hold[] {
  return writeHolds(graph, object, { operation: "DELETE" }).filter(isEvident);
}

/** Whether a hold is in effect for all that can be seen, as opposed to a need that is met or a mere suspicion. */
export function isEvident(hold: Hold): boolean {
  return hold.type !== "needs" && !hold.lastResort && !hold.later;
}
