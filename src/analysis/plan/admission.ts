import {
  backendOf,
  foreignGates,
  gatesIn,
  isDeadGate,
  isDryRunFaithful,
  isRuleGate,
  refuserIn,
  type Gate,
  type Operation,
} from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { CRD, IMMORTAL_NAMESPACES, isNamespace, NAMESPACE } from "../../model/kinds.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { Hold, Obstacle, Surroundings } from "../../graph/simulator/types.ts";
import type { Probe } from "../../model/snapshot.ts";
import { describeBackend } from "../why/causes/admission.ts";
import { conversionOf } from "../why/causes/conversion.ts";
import { waysToAnswer } from "./backends.ts";

const NONE: Hold[] = [];

const refusing = (obstacle: Obstacle, outlook: Hold["outlook"] = "no", liftedBy?: KubeObject): Hold => ({
  outlook,
  liftedBy,
  explain: () => obstacle,
});

export function admissionIn(graph: Graph, named: ReadonlySet<KubeObject>): Surroundings["admission"] {
  const probes = new Map(graph.snapshot.probes.map((probe) => [probe.operation + probe.uid, probe]));
  const seesAll = graph.snapshot.origin === "cluster" && graph.isComplete(NAMESPACE);
  const homes = new Set(graph.ofKind(NAMESPACE).map(({ metadata }) => metadata.name));
  const swept = new Set<string | undefined>([...named].filter(isNamespace).map(({ metadata }) => metadata.name));
  const converts = graph.ofKind(CRD).some((crd) => childAt(childAt(childAt(crd, "spec"), "conversion"), "webhook"));

  return (object, operation) => {
    const { uid, name, namespace } = object.metadata;
    const sender =
      operation !== "DELETE" ? undefined : named.has(object) ? "user" : swept.has(namespace) ? "sweep" : undefined;
    const answer = probes.size > 0 ? probes.get(operation.toLowerCase() + uid) : undefined;
    const probe = answer && isDryRunFaithful(graph, object, operation, sender) ? answer : undefined;
    const gates = foreignGates(graph, object, operation, sender);
    const holds: Hold[] = [];
    for (const gate of gates) holds.push(...holdsAt(graph, gate, operation, probe !== undefined && !probe.refusal));
    if (operation === "UPDATE" && namespace && seesAll && !homes.has(namespace)) {
      const summary = `namespace ${namespace} was forced away, so nothing that is left in it can be updated`;
      const remedy = "Create the namespace again first.";
      holds.push(refusing({ code: "NamespaceForced", summary, culprit: { ...NAMESPACE, name: namespace }, remedy }));
    } else if (operation === "DELETE" && isNamespace(object) && IMMORTAL_NAMESPACES.includes(name)) {
      const summary = "the API server never lets this namespace be deleted";
      holds.push(refusing({ code: "Forbidden", summary, remedy: "Delete what is in it instead." }));
    } else if (operation === "DELETE" && converts && !probe) {
      holds.push(...conversionOf(graph, object).map((finding) => refusing(finding, "maybe")));
    }
    if (probe?.refusal) return [...answered(graph, probe.refusal, gates, named.has(object)), ...holds];
    return holds.length > 0 ? holds : NONE;
  };
}

function holdsAt(graph: Graph, gate: Gate, operation: Operation, accepted: boolean): Hold[] {
  const culprit = refOf(gate.source);
  if (gate.type === "policy") {
    if (operation !== "DELETE" || accepted) return [];
    const summary = `${describe(gate.source)} checks this delete, and may deny it`;
    const remedy = "Pass --probe to ask the server by a dry run.";
    return [refusing({ code: "PolicyDenies", summary, culprit, remedy }, "maybe", gate.binding)];
  }
  if (!gate.failsClosed || !gate.service) return [];
  const write = operation === "DELETE" ? "the delete" : "the removal of finalizers and ownerReferences";
  const backend = backendOf(graph, gate.service);
  if (isDeadGate(graph, gate)) {
    const obstacle = {
      code: "WebhookUnavailable",
      summary: `webhook ${gate.name} must approve ${write}, and nothing answers for it`,
      culprit,
      evidence: [describeBackend(graph, backend)],
      remedy: `Bring its server back first or, if that was uninstalled, delete ${describe(gate.source)}.`,
    };
    return accepted ? [] : [refusing(obstacle, gate.conditional ? "maybe" : "no", gate.source)];
  }
  const explain = (lost: KubeObject | undefined) => ({
    code: "WebhookDeleted",
    summary: `webhook ${gate.name} must approve ${write}, and this delete removes its server`,
    culprit,
    evidence: [`it fails closed, and needs ${describe(lost ?? backend.service)}`],
    remedy: `Delete these first, or ${describe(gate.source)}.`,
  });
  return [{ needs: waysToAnswer(graph, gate.service), liftedBy: gate.source, explain }];
}

/** A dry run speaks for the caller. Controllers have rights of their own, and a policy may treat them otherwise. */
function answered(graph: Graph, refusal: NonNullable<Probe["refusal"]>, gates: Gate[], named: boolean): Hold[] {
  const refuser = refuserIn(refusal.message);
  const gate = gatesIn(graph).find(({ type, name }) => type === refuser?.type && name === refuser.name);
  if (gate ? isRuleGate(gate) || (gates.includes(gate) && isDeadGate(graph, gate)) : !refuser && !named) return [];
  const denier =
    refuser?.type === "policy" ? "PolicyDenies" : refuser?.answered ? "WebhookDenies" : "WebhookUnavailable";
  const obstacle = {
    code: refuser ? denier : "Forbidden",
    summary: refuser ? `${refuser.type} ${refuser.name} refused a dry run` : "the API server refused a dry run",
    culprit: gate && refOf(gate.source),
    evidence: [refusal.message],
    remedy: "Do what its message asks first.",
  };
  return [refusing(obstacle, named ? "no" : "maybe", gate?.type === "policy" ? gate.binding : gate?.source)];
}
