// What the dry runs in a snapshot show about a write.
import { isDryRunFaithful, MUTATING_WEBHOOKS, refuserIn, type Gate } from "../../model/admission.ts";
import { append, type Graph } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, groupKind, refOf, type KubeObject } from "../../model/object.ts";
import type { Probe } from "../../model/snapshot.ts";
import { lacks, type Hold, type Lacks, type Write } from "../edges.ts";
import { confidenceOf } from "../problem.ts";
import { refusalIn } from "./refusals.ts";

const keyOfLikes = (operation: string, object: KubeObject) =>
  `${operation} ${groupKind(object)} ${object.metadata.namespace}`;

/** Dry runs by the object that was tried, and by that object's kind and namespace. */
const probesIn = perGraph((graph) => {
  const index = new Map<string, Probe[]>();
  for (const probe of graph.snapshot.probes) {
    const object = graph.byUid(probe.uid);
    append(index, `${probe.operation} ${probe.uid}`, probe);
    if (object) append(index, keyOfLikes(probe.operation, object), probe);
  }
  return index;
});

/** A caller who may not write learns nothing about admission. */
const reachedAdmission = ({ refusal }: Probe) => !refusal || refuserIn(refusal.message) !== undefined;

interface DryRunResult {
  holds: Hold[];
  /** Whether the server accepted this very write. */
  accepted: boolean;
  /** Whether admission was asked about this write, or about the DELETE of an object of the same kind and namespace. */
  tried: boolean;
}

const UNTRIED: DryRunResult = { holds: [], accepted: false, tried: false };

export function dryRunsOf(graph: Graph, object: KubeObject, { operation, sender }: Write, gates: Gate[]): DryRunResult {
  if (graph.snapshot.probes.length === 0 || !isDryRunFaithful(graph, object, operation, sender)) return UNTRIED;
  const verb = operation.toLowerCase();
  const own = probesIn(graph).get(`${verb} ${object.metadata.uid}`) ?? [];
  const answered = own.filter(reachedAdmission);
  const refusal = answered.find((probe) => probe.refusal)?.refusal;
  if (refusal) {
    // A dry run is sent as the caller, and a policy may treat a controller differently.
    const outlook = sender === "user" ? "hangs" : "mayHang";
    const holds = refusalIn(graph, object, refusal.message, "a dry run was refused", operation);
    return { holds: holds.map((hold) => ({ ...hold, outlook })), accepted: false, tried: true };
  }
  if (answered.length > 0) {
    return { holds: answered.flatMap((probe) => finalizerRestored(gates, probe)), accepted: true, tried: true };
  }
  if (own[0]?.refusal && sender === "user") return { ...UNTRIED, holds: [forbidden(own[0].refusal.message)] };

  const likes = (probesIn(graph).get(keyOfLikes(verb, object)) ?? []).filter(reachedAdmission);
  const message = likes.every((probe) => probe.refusal) ? (likes[0]?.refusal?.message ?? "") : "";
  const inferred = gates.some(({ name }) => name === refuserIn(message)?.name)
    ? refusalIn(graph, object, message, "a dry run on one like it was refused", operation)
    : [];
  return {
    holds: inferred.map((hold) => ({ ...hold, problem: { ...hold.problem, confidence: "likely" } })),
    accepted: false,
    // Updates differ in what they change, so a dry run on one object says nothing about another object.
    tried: operation === "DELETE" && likes.length > 0,
  };
}

function forbidden(message: string): Lacks {
  const summary = "the API server refused a dry run";
  const remedy = /User ".*" cannot delete/.test(message)
    ? "Ask an administrator to delete it, or for the right to delete it."
    : "Do what its message asks first.";
  return lacks({ code: "Forbidden", summary, evidence: [message], remedy });
}

/** The server accepted the removal of a finalizer and kept it all the same, which only a mutating webhook brings about. */
function finalizerRestored(gates: Gate[], { restored, finalizer }: Probe): Lacks[] {
  const mutating = restored ? gates.filter(({ source }) => source.kind === MUTATING_WEBHOOKS.kind) : [];
  return mutating.map(({ name, source }) =>
    lacks(
      {
        code: "WebhookDenies",
        culprit: refOf(source),
        finalizer,
        confidence: confidenceOf(mutating.length === 1),
        summary: `webhook ${name} puts the finalizer back whenever it is removed`,
        evidence: ["a dry run that removed it was accepted, and the object came back with it"],
        remedy: `Have whoever owns ${describe(source)} make it skip objects that have a deletionTimestamp.`,
        forcing: "nothing changes: the webhook undoes a removal by hand too",
      },
      { liftedBy: source },
    ),
  );
}
