// Puts into words that a webhook or a policy refuses a write.
import type { Operation } from "../../model/admission-match.ts";
import {
  backendOf,
  gatesFor,
  gatesIn,
  isDead,
  isOwnGate,
  POLICY,
  refuserIn,
  type Gate,
} from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { describeBackend } from "../backends.ts";
import { kubectl } from "../commands.ts";
import { lacks, type Lacks } from "../edges.ts";
import { quote, type Problem } from "../problem.ts";
import { terminatingNamespace } from "../timing.ts";

export const UNPROTECTED = "whatever it was put there to protect is no longer protected";

export function describeWrite(operation: Operation | undefined): string {
  if (!operation) return "a write that it needs";
  return operation === "DELETE" ? "the delete" : "the update that would release it";
}

/** `said` is the server's own error, for a webhook whose Service does not show the fault. */
export function webhookUnavailable(graph: Graph, gate: Gate, operation?: Operation, said?: string): Problem {
  const backend = gate.type === "webhook" && gate.service ? backendOf(graph, gate.service) : undefined;
  const remove = kubectl(graph, "delete", gate.source);
  return {
    code: "WebhookUnavailable",
    culprit: refOf(gate.source),
    summary: `webhook ${gate.name} does not answer, and so refuses ${describeWrite(operation)}`,
    evidence: [
      `${describe(gate.source)} has it with failurePolicy: Fail`,
      ...(backend && isDead(backend) ? [describeBackend(graph, backend)] : said ? [said] : []),
    ],
    remedy: terminatingNamespace(graph, backend?.service.namespace)
      ? `Its server cannot come back in a terminating namespace. Run it elsewhere or, if it is meant to go: ${remove}`
      : `Bring its server back or, if it was uninstalled: ${remove}`,
    forcing: "without the configuration, nothing checks the writes that it covered",
    ...(backend && { related: [backend.service] }),
  };
}

/** The object whose deletion takes a gate away. */
const removerOfGate = (gate: Gate) => (gate.type === "policy" ? gate.binding : gate.source);

/** The webhook or policy that an error of the API server names. `origin` says where the error was seen. */
export function refusalIn(
  graph: Graph,
  object: KubeObject,
  message: string,
  origin: string,
  operation?: Operation,
): Lacks[] {
  const refuser = refuserIn(message);
  if (!refuser) return [];
  const isNamed = ({ type, name }: Gate) => type === refuser.type && name === refuser.name;
  const gate = gatesFor(graph, object, operation ?? "UPDATE").find(isNamed) ?? gatesIn(graph).find(isNamed);
  const said = `${origin}: ${quote(message)}`;
  const rest = { outlook: "mayHang", liftedBy: gate && removerOfGate(gate) } as const;
  if (gate && !refuser.answered) return [lacks(webhookUnavailable(graph, gate, operation, said), rest)];
  // The message may have outlived the gate that it names. A policy of ours is explained by its rule or Protection.
  if (gate ? isOwnGate(graph, gate) : graph.isComplete(POLICY)) return [];
  const what = `${refuser.type} ${refuser.name}`;
  const problem: Problem = {
    code: refuser.type === "policy" ? "PolicyDenies" : refuser.answered ? "WebhookDenies" : "WebhookUnavailable",
    culprit: gate && refOf(gate.source),
    ...(gate?.type === "policy" && { via: [refOf(gate.binding)], related: [refOf(gate.binding)] }),
    summary: refuser.answered ? `${what} refuses ${describeWrite(operation)}` : `${what} does not answer`,
    evidence: [said],
    remedy:
      gate?.type === "policy" && message.includes("no params found")
        ? `The parameters that ${describe(gate.binding)} names are gone. Create them again or, if the policy was uninstalled: ${kubectl(graph, "delete", gate.binding)}`
        : refuser.answered
          ? `Do what the message asks, or have whoever owns ${gate ? describe(gate.source) : what} exempt this object.`
          : `Ask an administrator to restore ${what}, or to delete its configuration if it was uninstalled.`,
    forcing: UNPROTECTED,
  };
  return [lacks(problem, rest)];
}
