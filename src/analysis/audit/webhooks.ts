import { gatesFor, gatesIn, releasingWrites, type Gate } from "../../model/admission.ts";
import { append, type Graph } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import type { KubeObject } from "../../model/object.ts";

export type Webhook = Extract<Gate, { type: "webhook" }>;

/** The webhooks that a deletion can meet, and that refuse it when their Service does not answer. */
export const strictWebhooksIn: (graph: Graph) => Webhook[] = perGraph((graph) =>
  gatesIn(graph).filter(
    (gate): gate is Webhook =>
      gate.type === "webhook" &&
      gate.failsClosed &&
      gate.service !== undefined &&
      gate.matches.some(({ resourceRules }) =>
        resourceRules?.some(({ operations }) => operations?.some((one) => ["DELETE", "UPDATE", "*"].includes(one))),
      ),
  ),
);

/** The webhooks of one configuration that share a Service fail together, and are mended together. */
export function byServer(webhooks: readonly Webhook[]): Webhook[][] {
  const groups = new Map<string, Webhook[]>();
  for (const one of webhooks)
    append(groups, JSON.stringify([one.source.metadata.uid, one.service?.namespace, one.service?.name]), one);
  return [...groups.values()];
}

/** For each gate, the objects whose deletion has to pass it: by the DELETE, or by the update that removes a finalizer. */
export function heldByGates(graph: Graph, objects: readonly KubeObject[]): Map<Gate, KubeObject[]> {
  const held = new Map<Gate, KubeObject[]>();
  for (const object of objects) {
    const updates = releasingWrites(object).flatMap((write) => gatesFor(graph, object, write));
    for (const gate of new Set([...gatesFor(graph, object, "DELETE"), ...updates])) append(held, gate, object);
  }
  return held;
}
