import { backendOf, isDeadGate, type Gate } from "../../../model/admission.ts";
import { append, type Graph } from "../../../model/graph.ts";
import { describe, type KubeObject } from "../../../model/object.ts";
import { selects } from "../../../model/selector.ts";
import { sample } from "../../../model/words.ts";
import { sweptFrom } from "../../why/causes/namespace.ts";
import { canBeDeleted } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";
import { namespaceCalled, pinsNamespace } from "../rules.ts";
import { gatesOfDeletion, strictWebhooksIn } from "../webhooks.ts";

/** A webhook that is asked about objects in the namespace where its own server runs. */
export function* webhookGuardsItself(graph: Graph): Generator<Hazard> {
  const heldIn = new Map<string, Map<Gate, KubeObject[]>>();
  for (const webhook of strictWebhooksIn(graph)) {
    const { namespace } = webhook.service!;
    if (!canBeDeleted(namespace) || isDeadGate(graph, webhook)) continue;
    // Conditions are how a webhook usually exempts itself, and they are not evaluated here.
    if (webhook.conditional) continue;
    const home = namespaceCalled(graph, namespace);
    const labels = home.metadata.labels;
    if (!webhook.matches.every(({ namespaceSelector }) => selects(namespaceSelector, labels))) continue;
    if (!heldIn.has(namespace)) heldIn.set(namespace, heldByGates(graph, namespace));
    const objects = heldIn.get(namespace)!.get(webhook) ?? [];
    if (objects.length === 0 || objects.some((object) => pinsNamespace(graph, object))) continue;
    yield {
      code: "WebhookGuardsItself",
      object: webhook.source,
      related: [backendOf(graph, webhook.service!).service],
      likeness: `${webhook.source.metadata.uid} ${namespace}`,
      message: `deleting namespace ${namespace} will hang: that stops the server of its webhook ${webhook.name}, which fails closed and is asked about ${sample(objects.slice(0, 3).map(describe), 2, objects.length)}`,
      remedy: `Leave ${namespace} out with a namespaceSelector, or delete this configuration before the namespace.`,
    };
  }
}

function heldByGates(graph: Graph, namespace: string): Map<Gate, KubeObject[]> {
  const held = new Map<Gate, KubeObject[]>();
  for (const object of sweptFrom(graph, namespace))
    for (const gate of gatesOfDeletion(graph, object)) append(held, gate, object);
  return held;
}
