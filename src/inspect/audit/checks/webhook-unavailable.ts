import { backendOf, isDeadGate, type Gate } from "../../../model/admission.ts";
import { append, type Graph } from "../../../model/graph.ts";
import { isNamespace } from "../../../model/kinds.ts";
import { describe, keyOf, type KubeObject } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import { describeBackend } from "../../why/causes/admission.ts";
import { kubectl } from "../../why/finding.ts";
import type { Hazard } from "../hazard.ts";
import { gatesOfDeletion, strictWebhooksIn } from "../webhooks.ts";

/** A webhook that fails closed, with nobody behind its Service. */
export function* webhookUnavailable(graph: Graph): Generator<Hazard> {
  const dead = strictWebhooksIn(graph).filter((webhook) => isDeadGate(graph, webhook));
  if (dead.length === 0) return;
  const held = new Map<Gate, KubeObject[]>();
  for (const object of graph.snapshot.objects)
    for (const gate of gatesOfDeletion(graph, object)) append(held, gate, object);
  for (const webhook of dead) {
    const backend = backendOf(graph, webhook.service!);
    const objects = held.get(webhook) ?? [];
    const names = sample(objects.slice(0, 3).map(describe), 2, objects.length);
    const effect = names
      ? `${names} cannot be deleted`
      : "it will refuse to delete, or to take a finalizer off, what it covers";
    yield {
      code: "WebhookUnavailable",
      object: webhook.source,
      related: [backend.service],
      confidence: webhook.conditional || !names ? "likely" : "certain",
      likeness: `${webhook.source.metadata.uid} ${keyOf(backend.service)} ${Boolean(names)}`,
      reaches: (namespace) =>
        objects.some((one) => (isNamespace(one) ? one.metadata.name : one.metadata.namespace) === namespace),
      message: `its webhook ${webhook.name} fails closed and ${describeBackend(graph, backend)}, so ${effect}`,
      remedy: `Bring its server back or, if it was uninstalled: ${kubectl(graph, "delete", webhook.source)}`,
    };
  }
}
