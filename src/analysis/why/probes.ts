import type { ProbeRequest } from "../../model/snapshot.ts";
import {
  backendOf,
  foreignGates,
  isDryRunFaithful,
  POLICY,
  VALIDATING_WEBHOOKS,
  type Gate,
} from "../../model/admission.ts";
import { conditionOf } from "../../model/conditions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { groupKind, hasFinalizer, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { blockingDependents, isCollectable, ownersOf } from "../../model/ownership.ts";
import { updatedFinalizers } from "../../model/propagation.ts";
import { collectorWrite } from "./causes/collector.ts";
import { sweptFrom } from "./causes/namespace.ts";
import { awaitsKubelet } from "./causes/pod.ts";
import { dyingNamespace, isWait, PATIENCE, since } from "./finding.ts";
import { holdsOf } from "./holds.ts";
import { terminatingIn, type Subject } from "./index.ts";

const PER_SORT = 3;
const IN_ALL = 40;

/**
 * The dry runs that would sharpen the answer. A dry run calls webhooks, so each one repeats a write that is already
 * due: to an object that is terminating, or that the namespace controller or the collector is trying to delete.
 */
export function probesFor(graph: Graph, subject: Subject = {}): ProbeRequest[] {
  const find = (ref: Ref) => graph.find(ref) ?? (isNamespace(ref) ? terminatingIn(graph, { namespace: ref.name }) : []);
  const reached = new Set("length" in subject ? subject.flatMap(find) : terminatingIn(graph, subject));
  const blind = !graph.isComplete(VALIDATING_WEBHOOKS) || !graph.isComplete(POLICY);
  const sorts = new Map<string, ProbeRequest[]>();
  for (const object of reached) {
    for (const { on } of holdsOf(graph, object).filter(isWait)) reached.add(on);
    for (const request of dueFor(graph, object)) {
      const operation = request.operation === "delete" ? "DELETE" : "UPDATE";
      const gates = foreignGates(graph, request.object, operation);
      if ((gates.length === 0 && !blind) || gates.some((gate) => isForegone(graph, gate))) continue;
      if (!isDryRunFaithful(graph, request.object, operation)) continue;
      const { namespace } = request.object.metadata;
      const sort = [
        operation,
        groupKind(request.object),
        namespace,
        request.finalizer,
        ...gates.map(({ name }) => name),
      ];
      append(sorts, sort.join(" "), request);
    }
  }
  const samples = [...sorts.values()].map(spread);
  const rounds = Array.from({ length: PER_SORT }, (_, round) => samples.flatMap((sample) => sample[round] ?? []));
  return rounds.flat().slice(0, IN_ALL);
}

/** A webhook with no Service refuses for certain, and the server asks nobody after it. */
function isForegone(graph: Graph, gate: Gate): boolean {
  if (gate.type !== "webhook" || !gate.failsClosed || gate.conditional || !gate.service) return false;
  return backendOf(graph, gate.service).state === "no-service";
}

/** A sweep stops at the first name that is refused, so that one leads. Gates often go by labels, so those vary. */
function spread(requests: ProbeRequest[]): ProbeRequest[] {
  const byLabels = new Map<string, ProbeRequest[]>();
  const byName = requests.toSorted((a, b) => (a.object.metadata.name < b.object.metadata.name ? -1 : 1));
  for (const request of byName) append(byLabels, JSON.stringify(request.object.metadata.labels ?? {}), request);
  return [...new Set([...[...byLabels.values()].map(([first]) => first!), ...byName.slice(0, PER_SORT)])];
}

function dueFor(graph: Graph, object: KubeObject): ProbeRequest[] {
  const remove = (one: KubeObject): ProbeRequest => ({ object: one, operation: "delete" });
  const touch = (one: KubeObject): ProbeRequest => ({ object: one, operation: "update" });
  const isLive = (one: KubeObject) => !isTerminating(one);
  const sweepFailed = (namespace: KubeObject | undefined) =>
    namespace && conditionOf(namespace, "NamespaceDeletionContentFailure")?.status === "True";

  if (isLive(object)) {
    const owners = ownersOf(graph, object);
    const abandoned = owners.length > 0 && owners.every(({ state }) => state === "absent" || state === "waiting");
    return abandoned || sweepFailed(dyingNamespace(graph, object.metadata.namespace)) ? [remove(object)] : [];
  }
  const blockers = hasFinalizer(object, "foregroundDeletion") ? blockingDependents(graph, object).filter(isLive) : [];
  const orphans = hasFinalizer(object, "orphan") ? graph.dependents(object.metadata.uid).filter(isCollectable) : [];
  return [
    ...updatedFinalizers(object).map((finalizer) => ({ ...touch(object), finalizer })),
    ...(awaitsKubelet(object) && since(graph, object.metadata.deletionTimestamp) > PATIENCE ? [remove(object)] : []),
    ...(isNamespace(object) && sweepFailed(object)
      ? sweptFrom(graph, object.metadata.name).filter(isLive).map(remove)
      : []),
    ...blockers.filter((dependent) => collectorWrite(graph, dependent) === "DELETE").map(remove),
    ...orphans.filter(isTerminating).map(touch),
  ];
}
