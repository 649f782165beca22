import { backendOf, isDeadGate } from "../../../model/admission.ts";
import type { Graph } from "../../../model/graph.ts";
import { isNamespace } from "../../../model/kinds.ts";
import { describe } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import { describeBackend } from "../../why/causes/admission.ts";
import { kubectl } from "../../why/finding.ts";
import type { Hazard } from "../hazard.ts";
import { byServer, heldByGates, strictWebhooksIn } from "../webhooks.ts";

/** Webhooks that fail closed, with nobody behind their Service. */
export function* webhookUnavailable(graph: Graph): Generator<Hazard> {
  const dead = strictWebhooksIn(graph).filter((webhook) => isDeadGate(graph, webhook));
  if (dead.length === 0) return;
  const held = heldByGates(graph, graph.snapshot.objects);
  for (const webhooks of byServer(dead)) {
    const { source, service } = webhooks[0]!;
    const backend = backendOf(graph, service!);
    const objects = [...new Set(webhooks.flatMap((webhook) => held.get(webhook) ?? []))];
    const names = sample(objects.slice(0, 3).map(describe), 2, objects.length);
    const effect = names
      ? `${names} cannot be deleted`
      : "whatever needs its consent to go, or to lose a finalizer, will hang";
    yield {
      code: "WebhookUnavailable",
      object: source,
      related: [backend.service],
      confidence: webhooks.some((webhook) => !webhook.conditional && held.has(webhook)) ? "certain" : "likely",
      reaches: (namespace) =>
        objects.some((one) => (isNamespace(one) ? one.metadata.name : one.metadata.namespace) === namespace),
      message: `it fails closed (${sample(
        webhooks.map(({ name }) => name),
        1,
      )}) and ${describeBackend(graph, backend)}, so ${effect}`,
      remedy: `Bring its server back or, if it was uninstalled: ${kubectl(graph, "delete", source)}`,
    };
  }
}
