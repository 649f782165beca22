import {
  backendOf,
  gatesFor,
  gatesIn,
  isDead,
  isDeadGate,
  isRuleGate,
  MUTATING_WEBHOOKS,
  POLICY,
  refuserIn,
  type Backend,
  type Gate,
  type Operation,
} from "../../../model/admission.ts";
import { append, type Graph } from "../../../model/graph.ts";
import { perGraph } from "../../../model/memo.ts";
import { describe, groupKind, refOf, type KubeObject } from "../../../model/object.ts";
import type { Probe } from "../../../model/snapshot.ts";
import { dyingNamespace, kubectl, quote, type Finding } from "../finding.ts";

const keyFor = (operation: string, object: KubeObject) =>
  `${operation} ${groupKind(object)} ${object.metadata.namespace}`;

/** Dry runs by the object that was tried, and by its kind and namespace. */
const probesIn = perGraph((graph) => {
  const index = new Map<string, Probe[]>();
  for (const probe of graph.snapshot.probes) {
    // A caller who may not write learns nothing about admission.
    if (probe.refusal && !refuserIn(probe.refusal.message)) continue;
    const object = graph.byUid(probe.uid);
    append(index, `${probe.operation} ${probe.uid}`, probe);
    if (object) append(index, keyFor(probe.operation, object), probe);
  }
  return index;
});

/** Whether a dry run tried this write. One delete is like another, but updates differ in what they change. */
export function wasTried(graph: Graph, object: KubeObject, operation: Operation): boolean {
  return probesIn(graph).has(operation === "DELETE" ? keyFor("delete", object) : `update ${object.metadata.uid}`);
}

/** The webhooks and policies that stop this write: shown by a dry run, or by a backend that is plainly dead. */
export function refusalsOf(graph: Graph, object: KubeObject, operation: Operation): Finding[] {
  const verb = operation.toLowerCase();
  const tried = probesIn(graph).get(`${verb} ${object.metadata.uid}`);
  const refusal = tried?.find((probe) => probe.refusal)?.refusal;
  const gates = gatesFor(graph, object, operation);
  if (tried && !refusal) return tried.flatMap((probe) => restorers(object, gates, probe));
  const found = refusal ? refusalIn(graph, object, refusal.message, "a dry run was refused", operation) : [];

  const alike = tried ? [] : (probesIn(graph).get(keyFor(verb, object)) ?? []);
  const sample = alike.length > 0 && alike.every((probe) => probe.refusal) ? alike[0]!.refusal!.message : "";
  if (gates.some(({ name }) => name === refuserIn(sample)?.name)) {
    const inferred = refusalIn(graph, object, sample, "a dry run on one like it was refused", operation);
    found.push(...inferred.map((finding): Finding => ({ ...finding, confidence: "likely" })));
  }
  // The server stops at the first refusal, so a dry run hides the dead webhooks behind it.
  for (const gate of gates) {
    if (!isDeadGate(graph, gate) || found.some(({ culprit }) => culprit.uid === gate.source.metadata.uid)) continue;
    const confidence = gate.type === "webhook" && gate.conditional ? "likely" : "certain";
    found.push({ ...unavailable(graph, object, gate, operation), confidence });
  }
  return found;
}

/** The server accepted the removal of a finalizer and kept it all the same, which only a mutating webhook brings about. */
function restorers(object: KubeObject, gates: Gate[], { restored, finalizer }: Probe): Finding[] {
  const mutating = restored ? gates.filter(({ source }) => source.kind === MUTATING_WEBHOOKS.kind) : [];
  return mutating.map(({ name, source }) => ({
    code: "WebhookDenies",
    object,
    culprit: refOf(source),
    finalizer,
    confidence: mutating.length === 1 ? "certain" : "likely",
    summary: `webhook ${name} puts the finalizer back whenever it is removed`,
    evidence: ["a dry run that removed it was accepted, and the object came back with it"],
    remedy: `Have whoever owns ${describe(source)} make it skip objects that have a deletionTimestamp.`,
    forcing: "nothing changes: the webhook undoes a removal by hand too",
  }));
}

/** The webhook or policy that an error of the API server names. */
export function refusalIn(
  graph: Graph,
  object: KubeObject,
  message: string,
  source: string,
  operation?: Operation,
): Finding[] {
  const refuser = refuserIn(message);
  if (!refuser) return [];
  const named = ({ type, name }: Gate) => type === refuser.type && name === refuser.name;
  const gate = gatesFor(graph, object, operation ?? "UPDATE").find(named) ?? gatesIn(graph).find(named);
  const said = `${source}: ${quote(message)}`;
  if (gate && !refuser.answered) return [unavailable(graph, object, gate, operation, said)];
  // A message that outlived the gate that it names is history.
  if (!gate && graph.isComplete(POLICY)) return [];
  if (gate && isRuleGate(gate)) return [];
  const what = `${refuser.type} ${refuser.name}`;
  return [
    {
      code: refuser.type === "policy" ? "PolicyDenies" : refuser.answered ? "WebhookDenies" : "WebhookUnavailable",
      object,
      culprit: refOf(gate?.source ?? object),
      ...(gate?.type === "policy" && { via: [refOf(gate.binding)], related: [refOf(gate.binding)] }),
      confidence: "certain",
      summary: refuser.answered ? `${what} refuses ${writeOf(operation)}` : `${what} does not answer`,
      evidence: [said],
      remedy:
        gate?.type === "policy" && message.includes("no params found")
          ? `The parameters that ${describe(gate.binding)} names are gone. Create them again or, if the policy was uninstalled: ${kubectl(graph, "delete", gate.binding)}`
          : refuser.answered
            ? `Do what the message asks, or have whoever owns ${gate ? describe(gate.source) : what} exempt this object.`
            : `Ask an administrator to restore ${what}, or to delete its configuration if it was uninstalled.`,
      forcing: "whatever it was put there to protect is no longer protected",
    },
  ];
}

export function writeOf(operation: Operation | undefined): string {
  return operation === "DELETE"
    ? "the delete"
    : operation
      ? "the update that would release it"
      : "a write that it needs";
}

export function unavailable(
  graph: Graph,
  object: KubeObject,
  gate: Gate,
  operation?: Operation,
  said?: string,
): Finding {
  const backend = gate.type === "webhook" && gate.service ? backendOf(graph, gate.service) : undefined;
  const dead = backend && isDead(backend);
  const trapped = dyingNamespace(graph, backend?.service.namespace);
  const remove = kubectl(graph, "delete", gate.source);
  return {
    code: "WebhookUnavailable",
    object,
    culprit: refOf(gate.source),
    confidence: "certain",
    summary: `webhook ${gate.name} does not answer, and so refuses ${writeOf(operation)}`,
    evidence: [
      `${describe(gate.source)} has it with failurePolicy: Fail`,
      ...(dead ? [describeBackend(graph, backend)] : said ? [said] : []),
    ],
    remedy: trapped
      ? `Its server cannot come back in a terminating namespace. Run it elsewhere or, if it is meant to go: ${remove}`
      : `Bring its server back or, if it was uninstalled: ${remove}`,
    forcing: "without the configuration, nothing checks the writes that it covered",
    ...(backend && { related: [backend.service] }),
  };
}

export function describeBackend(graph: Graph, { service, state }: Backend): string {
  const where = dyingNamespace(graph, service.namespace) ? ", and its namespace is being deleted" : "";
  return `${describe(service)} ${state === "no-service" ? "does not exist" : "has no ready endpoints"}${where}`;
}
