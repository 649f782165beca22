import { dueWrites, isAnswerOpen } from "../../graph/due-writes.ts";
import { terminatingIn, terminatingInside } from "../../graph/namespaces.ts";
import { foreignGates, isDryRunFaithful } from "../../model/admission.ts";
import { append, type Graph } from "../../model/graph.ts";
import { groupKind, type Ref } from "../../model/object.ts";
import type { ProbeRequest } from "../../model/snapshot.ts";
import { type Subject } from "./index.ts";
import { isWait, stepsFrom, type FollowedLists } from "./trail.ts";

const PER_SORT = 3;
const IN_ALL = 40;

/**
 * The dry runs that would sharpen the answer. A dry run calls webhooks, so each one repeats a write that is already
 * due: to an object that is terminating, or that the namespace controller or the collector is trying to delete.
 */
export function probesFor(graph: Graph, subject: Subject = {}): ProbeRequest[] {
  const find = (ref: Ref) => graph.find(ref) ?? terminatingInside(graph, ref);
  const reached = new Set("length" in subject ? subject.flatMap(find) : terminatingIn(graph, subject));
  const followed: FollowedLists = new Set();
  const sorts = new Map<string, ProbeRequest[]>();
  for (const object of reached) {
    for (const { on } of stepsFrom(graph, object, followed).filter(isWait)) reached.add(on);
    for (const request of dueWrites(graph, object)) {
      const operation = request.operation === "delete" ? "DELETE" : "UPDATE";
      const gates = foreignGates(graph, request.object, operation);
      if (!isAnswerOpen(graph, gates)) continue;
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

/** A sweep stops at the first name that is refused, so that one leads. Gates often go by labels, so those vary. */
function spread(requests: ProbeRequest[]): ProbeRequest[] {
  const byLabels = new Map<string, ProbeRequest[]>();
  const byName = requests.toSorted((a, b) => (a.object.metadata.name < b.object.metadata.name ? -1 : 1));
  for (const request of byName) append(byLabels, JSON.stringify(request.object.metadata.labels ?? {}), request);
  return [...new Set([...[...byLabels.values()].map(([first]) => first!), ...byName.slice(0, PER_SORT)])];
}
