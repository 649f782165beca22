import { backendOf, isDeadGate } from "../../../model/admission.ts";
import type { Graph } from "../../../model/graph.ts";
import { describe } from "../../../model/object.ts";
import { selects } from "../../../model/selector.ts";
import { sample } from "../../../model/words.ts";
import { sweptFrom } from "../../why/causes/namespace.ts";
import { canBeDeleted } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";
import { namespaceCalled, pinsNamespace } from "../rules.ts";
import { byServer, heldByGates, strictWebhooksIn } from "../webhooks.ts";

/** Webhooks that are asked about objects in the namespace where their own server runs. */
export function* webhookGuardsItself(graph: Graph): Generator<Hazard> {
  // Conditions are how a webhook usually exempts itself, and they are not evaluated here.
  const alive = strictWebhooksIn(graph).filter((webhook) => !webhook.conditional && !isDeadGate(graph, webhook));
  for (const webhooks of byServer(alive)) {
    const { source, service } = webhooks[0]!;
    const namespace = service?.namespace;
    if (!canBeDeleted(namespace)) continue;
    const { labels } = namespaceCalled(graph, namespace).metadata;
    const held = heldByGates(graph, sweptFrom(graph, namespace));
    const asked = webhooks.filter(
      (webhook) =>
        held.has(webhook) && webhook.matches.every(({ namespaceSelector }) => selects(namespaceSelector, labels)),
    );
    const objects = [...new Set(asked.flatMap((webhook) => held.get(webhook)!))];
    if (objects.length === 0 || objects.some((object) => pinsNamespace(graph, object))) continue;
    yield {
      code: "WebhookGuardsItself",
      object: source,
      related: [backendOf(graph, service!).service],
      message: `deleting namespace ${namespace} will hang: that stops its server, and it fails closed (${sample(
        asked.map(({ name }) => name),
        1,
      )}) on ${sample(objects.slice(0, 3).map(describe), 2, objects.length)}`,
      remedy: `Leave ${namespace} out with a namespaceSelector, or delete this configuration before the namespace.`,
    };
  }
}
