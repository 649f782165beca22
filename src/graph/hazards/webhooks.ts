import type { Sender } from "../../model/admission-match.ts";
import { backendOf, gatesFor, gatesIn, isDeadGate, releasingWrites, type Gate } from "../../model/admission.ts";
import { append, groupBy, type Graph } from "../../model/graph.ts";
import { homeNamespace } from "../../model/kinds.ts";
import { describeSome, refOf, type KubeObject } from "../../model/object.ts";
import { sweptFrom } from "../../model/ownership.ts";
import { selects } from "../../model/selector.ts";
import { sample } from "../../model/words.ts";
import { describeBackend } from "../backends.ts";
import { webhookUnavailable } from "../evidence/refusals.ts";
import { confidenceOf } from "../problem.ts";
import { namespaceCalled } from "../rules.ts";
import { canBeDeleted } from "../sources/undeletable.ts";
import type { Hazard } from "./hazard.ts";
import { blocksNamespaceDelete } from "./rules.ts";

type Webhook = Extract<Gate, { type: "webhook" }>;

/** The webhooks that check deletes or updates, and that refuse them when the webhook's Service does not answer. */
function strictWebhooksIn(graph: Graph): Webhook[] {
  return gatesIn(graph).filter(
    (gate): gate is Webhook =>
      gate.type === "webhook" &&
      gate.failsClosed &&
      gate.service !== undefined &&
      gate.matches.some(({ resourceRules }) =>
        resourceRules?.some(({ operations }) => operations?.some((one) => ["DELETE", "UPDATE", "*"].includes(one))),
      ),
  );
}

/** The webhooks of one configuration that share a Service fail together, and are mended together. */
function byServer(webhooks: readonly Webhook[]): Iterable<Webhook[]> {
  return groupBy(
    webhooks,
    ({ source, service }) => `${source.metadata.uid} ${service?.namespace}/${service?.name}`,
  ).values();
}

/** For each gate, the objects whose deletion has to pass it: by the DELETE, or by the update that removes a finalizer. */
function checkedByGates(graph: Graph, objects: readonly KubeObject[], deleter: Sender): Map<Gate, KubeObject[]> {
  const checked = new Map<Gate, KubeObject[]>();
  for (const object of objects) {
    const updates = releasingWrites(object).flatMap((write) => gatesFor(graph, object, write));
    for (const gate of new Set([...gatesFor(graph, object, "DELETE", deleter), ...updates]))
      append(checked, gate, object);
  }
  return checked;
}

const namesOfWebhooks = (webhooks: Webhook[]) =>
  sample(
    webhooks.map(({ name }) => name),
    1,
  );

/** Webhooks that fail closed and have no running server behind their Service. */
export function* deadWebhooks(graph: Graph): Generator<Hazard> {
  const dead = strictWebhooksIn(graph).filter((webhook) => isDeadGate(graph, webhook));
  if (dead.length === 0) return;
  const checked = checkedByGates(graph, graph.snapshot.objects, "user");
  for (const webhooks of byServer(dead)) {
    const { source, service } = webhooks[0]!;
    const { related, remedy } = webhookUnavailable(graph, webhooks[0]!);
    const objects = [...new Set(webhooks.flatMap((webhook) => checked.get(webhook) ?? []))];
    const effect =
      objects.length > 0
        ? `${describeSome(objects)} cannot be deleted`
        : "whatever needs its consent to go, or to lose a finalizer, will hang";
    yield {
      code: "WebhookUnavailable",
      object: source,
      related,
      confidence: confidenceOf(webhooks.some((webhook) => !webhook.conditional && checked.has(webhook))),
      reaches: (namespace) => objects.some((one) => homeNamespace(refOf(one)) === namespace),
      message: `it fails closed (${namesOfWebhooks(webhooks)}) and ${describeBackend(graph, backendOf(graph, service!))}, so ${effect}`,
      remedy,
    };
  }
}

/** Webhooks that are asked about objects in the namespace where their own server runs. */
export function* webhookGuardsItself(graph: Graph): Generator<Hazard> {
  // Conditions are how a webhook usually exempts itself, and they are not evaluated here.
  const alive = strictWebhooksIn(graph).filter((webhook) => !webhook.conditional && !isDeadGate(graph, webhook));
  for (const webhooks of byServer(alive)) {
    const { source, service } = webhooks[0]!;
    const namespace = service?.namespace;
    if (!canBeDeleted(namespace)) continue;
    const { labels } = namespaceCalled(graph, namespace).metadata;
    const checked = checkedByGates(graph, sweptFrom(graph, namespace), "sweep");
    const asked = webhooks.filter(
      (webhook) =>
        checked.has(webhook) && webhook.matches.every(({ namespaceSelector }) => selects(namespaceSelector, labels)),
    );
    const objects = [...new Set(asked.flatMap((webhook) => checked.get(webhook)!))];
    if (objects.length === 0 || objects.some((object) => blocksNamespaceDelete(graph, object))) continue;
    yield {
      code: "WebhookGuardsItself",
      object: source,
      related: [backendOf(graph, service!).service],
      message: `deleting namespace ${namespace} will hang: that stops its server, and it fails closed (${namesOfWebhooks(asked)}) on ${describeSome(objects)}`,
      remedy: `Leave ${namespace} out with a namespaceSelector, or delete this configuration before the namespace.`,
    };
  }
}
