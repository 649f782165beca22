import { gatesFor, gatesIn, type Gate } from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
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

/** The gates that deleting the object has to pass: those of the DELETE, and of the update that removes a finalizer. */
export function gatesOfDeletion(graph: Graph, object: KubeObject): Set<Gate> {
  const updates = object.metadata.finalizers?.length ? gatesFor(graph, object, "UPDATE") : [];
  return new Set([...gatesFor(graph, object, "DELETE"), ...updates]);
}
