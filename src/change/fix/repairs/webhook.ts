import { terminatingNamespace } from "../../../graph/timing.ts";
import { backendOf, gatesIn, isDead, type Backend, type Gate } from "../../../model/admission.ts";
import type { Graph } from "../../../model/graph.ts";
import { keyOf } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import { edit, remove, type Repair } from "../step.ts";

export const RESTORE = "Unless it was uninstalled for good, bring its server back.";

/** Whether the server behind a Service may come back by itself. */
export function mayReturn(graph: Graph, backend: Backend | undefined): boolean {
  return backend?.state !== "no-service" && !terminatingNamespace(graph, backend?.service.namespace);
}

/** Removes only the dead webhooks. The other webhooks of the same configuration stay in force. */
export const removeWebhook: Repair = (graph, { culprit, summary }) => {
  const backendFor = (gate: Gate) =>
    gate.type === "webhook" && gate.service ? backendOf(graph, gate.service) : undefined;
  const webhooks = gatesIn(graph).filter(
    ({ type, source }) => type === "webhook" && source.metadata.uid === culprit.uid,
  );
  const blocker = webhooks.find(({ name }) => summary.startsWith(`webhook ${name} `));
  if (!blocker) return ["its configuration could not be read"];
  // A webhook that is called by URL has no Service to check, so the refusal is the only evidence that it is dead.
  const server = backendFor(blocker);
  if (server && !isDead(server)) {
    return ["its server does not seem to be gone, so the fault may lie in its certificate or the network"];
  }
  const dead = webhooks.filter((gate) => {
    const backend = backendFor(gate);
    const shared = backend && server && keyOf(backend.service) === keyOf(server.service);
    return gate === blocker || shared || backend?.state === "no-service";
  });
  const { source } = blocker;
  const whole = dead.length === webhooks.length;
  const names = sample(
    dead.map(({ name }) => name),
    4,
  );
  const operations = dead.toReversed().flatMap((gate) => [
    { op: "test", path: `/webhooks/${webhooks.indexOf(gate)}/name`, value: gate.name },
    { op: "remove", path: `/webhooks/${webhooks.indexOf(gate)}` },
  ]);
  const doubt = dead.some((gate) => mayReturn(graph, backendFor(gate))) ? "; its server may only be down for now" : "";
  return [
    {
      action: "RemoveWebhook",
      summary: whole
        ? `Delete the configuration of webhook ${names}`
        : `Take webhook ${names} out of its configuration`,
      cost: `nothing checks the writes that it covered any more, anywhere in the cluster${doubt}`,
      force: true,
      better: RESTORE,
      changes: [whole ? remove(source) : edit(source, ...operations)],
    },
  ];
};
