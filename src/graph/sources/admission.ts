import type { Operation } from "../../model/admission-match.ts";
import { backendOf, foreignGates, gatesIn, isDead, isDeadGate, SERVICE, type Gate } from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { waysToAnswer } from "../backends.ts";
import { kubectl } from "../commands.ts";
import { lacks, needs, type Hold, type Lacks, type Write, type WriteSource } from "../edges.ts";
import { dryRunsOf } from "../evidence/dry-runs.ts";
import { describeWrite, UNPROTECTED, webhookUnavailable } from "../evidence/refusals.ts";
import { confidenceOf, type Problem } from "../problem.ts";

/** A write needs the consent of every webhook and policy that matches it. */
export const admission: WriteSource = {
  write: admissionHolds,

  // A user's own DELETE may have been refused.
  overdue: (graph, object) =>
    admissionHolds(graph, object, { operation: "DELETE", sender: "user" }).filter(
      (hold) => hold.type === "lacks" && !hold.lastResort && !hold.later,
    ),

  uses(graph, object) {
    if (!object.kind.endsWith("WebhookConfiguration")) return [];
    return gatesIn(graph).flatMap((gate) => {
      if (gate.source !== object || gate.type !== "webhook" || !gate.service) return [];
      const outcome = gate.failsClosed ? "every write that it checks is then refused" : "it then checks nothing";
      return { ways: waysToAnswer(graph, gate.service), reason: `it serves webhook ${gate.name}: ${outcome}` };
    });
  },

  // A configuration that outlives its server refuses the writes of other objects.
  servers: (graph, object) => admission.uses!(graph, object).map(({ ways }) => ways),

  notes(graph, object) {
    const gates = foreignGates(graph, object, "DELETE", "user").filter((gate) => !isDeadGate(graph, gate));
    const names = sample(gates.map(({ type, name }) => `${type} ${name}`));
    return [gates.length > 0 && `A delete has to pass ${names}; plan --probe tries it.`];
  },

  assumptions(graph, deleted) {
    const probed = new Set(graph.snapshot.probes.map(({ uid }) => uid));
    const webhooks = new Set<string>();
    for (const object of deleted) {
      if (probed.has(object.metadata.uid)) continue;
      for (const { type, name } of foreignGates(graph, object, "DELETE")) if (type === "webhook") webhooks.add(name);
    }
    const names = sample([...webhooks]);
    return [webhooks.size > 0 && `Webhooks are taken to approve (${names}); --probe asks them by dry runs.`];
  },
};

function admissionHolds(graph: Graph, object: KubeObject, write: Write): Hold[] {
  const gates = foreignGates(graph, object, write.operation, write.sender);
  if (gates.length === 0 && graph.snapshot.probes.length === 0) return [];
  const dryRuns = dryRunsOf(graph, object, write, gates);
  const blamed = new Set(dryRuns.holds.map(({ liftedBy }) => liftedBy));
  // The server stops at the first refusal, so a dry run hides the dead webhooks behind that one.
  const others = gates.flatMap((gate): Hold[] => {
    if (gate.type === "webhook") return webhookHolds(graph, gate, write.operation, dryRuns.accepted);
    return dryRuns.accepted || blamed.has(gate.binding) ? [] : [untriedPolicy(graph, gate, write, dryRuns.tried)];
  });
  const dead = new Set(others.flatMap((hold) => (hold.type === "lacks" && !hold.lastResort ? hold.liftedBy : [])));
  return [...dryRuns.holds.filter(({ liftedBy }) => !liftedBy || !dead.has(liftedBy)), ...others];
}

function webhookHolds(graph: Graph, gate: Gate & { type: "webhook" }, operation: Operation, accepted: boolean): Hold[] {
  if (!gate.failsClosed || !gate.service) return [];
  const backend = backendOf(graph, gate.service);
  const liftedBy = gate.source;
  if (isDead(backend)) {
    const problem = { ...webhookUnavailable(graph, gate, operation), confidence: confidenceOf(!gate.conditional) };
    return accepted ? [] : [lacks(problem, { liftedBy })];
  }
  if (!backend.service.uid && hasAllServices(graph)) {
    const said = `the files have other Services, but no ${describe(backend.service)}`;
    return [lacks({ ...webhookUnavailable(graph, gate, operation, said), confidence: "likely" }, { liftedBy })];
  }
  const write = operation === "DELETE" ? "the delete" : "the removal of finalizers and ownerReferences";
  const explain = (lost: KubeObject): Problem => ({
    code: "WebhookDeleted",
    summary: `webhook ${gate.name} must approve ${write}, and this delete removes its server`,
    culprit: refOf(gate.source),
    evidence: [`it fails closed, and needs ${describe(lost)}`],
    remedy: `Delete these first, or ${describe(gate.source)}.`,
  });
  return [needs(waysToAnswer(graph, gate.service), explain, { liftedBy })];
}

/** A policy's expressions are not evaluated, so without a dry run a refusal can only be suspected. */
function untriedPolicy(
  graph: Graph,
  gate: Gate & { type: "policy" },
  { operation }: Write,
  likesTried: boolean,
): Lacks {
  const { name, source, binding } = gate;
  const problem: Problem = {
    code: "PolicyDenies",
    culprit: refOf(source),
    via: [refOf(binding)],
    related: [refOf(binding)],
    confidence: "likely",
    summary: `policy ${name} checks ${describeWrite(operation)}, and may be refusing it`,
    forecast: `${describe(source)} checks this delete, and may deny it (--probe asks the server by a dry run)`,
    evidence: [`${describe(binding)} denies what fails the check`],
    remedy: `If it refuses, have its owner exempt this object. To see what it asks: ${kubectl(graph, "get", source, "-o", "yaml")}`,
    forcing: UNPROTECTED,
  };
  // Most policies that check updates are about the spec, and let a finalizer come off.
  const outlook = operation === "DELETE" ? "mayHang" : "passes";
  return lacks(problem, { outlook, liftedBy: binding, lastResort: true, later: likesTried });
}

/** Every cluster has this Service, so a dump that holds it, and other namespaces too, was probably asked for all. */
const hasAllServices = perGraph(
  (graph) =>
    graph.snapshot.origin === "dump" &&
    graph.find({ ...SERVICE, namespace: "default", name: "kubernetes" }) !== undefined &&
    graph.snapshot.objects.some(({ metadata }) => metadata.namespace && metadata.namespace !== "default"),
);
