import { dueWrites, isAnswerOpen } from "../../graph/due-writes.ts";
import { terminatingIn, terminatingInside } from "../../graph/namespaces.ts";
import { foreignGates, gatesIn, isDryRunFaithful } from "../../model/admission.ts";
import { append, type Graph } from "../../model/graph.ts";
import { groupKind, type Ref } from "../../model/object.ts";
import type { ProbeRequest } from "../../model/snapshot.ts";
import { type Subject } from "./index.ts";
import { isWait, stepsFrom, type FollowedLists } from "./trail.ts";

const PROBES_PER_GROUP = 3;
const MAX_PROBES = 40;

/**
 * The dry runs that could confirm or change a cause. A dry run calls webhooks, so it only repeats a write that is
 * already due: to a terminating object, or to an object that Kubernetes is trying to delete.
 */
export function probesForWhy(graph: Graph, subject: Subject = {}): ProbeRequest[] {
  if (gatesIn(graph).length === 0 && !isAnswerOpen(graph, [])) return [];
  const find = (ref: Ref) => graph.find(ref) ?? terminatingInside(graph, ref);
  const reached = new Set("length" in subject ? subject.flatMap(find) : terminatingIn(graph, subject));
  const followed: FollowedLists = new Set();
  const groups = new Map<string, ProbeRequest[]>();
  for (const object of reached) {
    for (const { on } of stepsFrom(graph, object, followed).filter(isWait)) reached.add(on);
    for (const request of dueWrites(graph, object)) {
      const operation = request.operation === "delete" ? "DELETE" : "UPDATE";
      const gates = foreignGates(graph, request.object, operation);
      if (!isAnswerOpen(graph, gates)) continue;
      if (!isDryRunFaithful(graph, request.object, operation)) continue;
      const { namespace } = request.object.metadata;
      const groupKey = [
        operation,
        groupKind(request.object),
        namespace,
        request.finalizer,
        ...gates.map(({ name }) => name),
      ];
      append(groups, groupKey.join(" "), request);
    }
  }
  const samples = [...groups.values()].map(pickVaried);
  const rounds = Array.from({ length: PROBES_PER_GROUP }, (_, round) =>
    samples.flatMap((sample) => sample[round] ?? []),
  );
  return rounds.flat().slice(0, MAX_PROBES);
}

/**
 * Picks the requests to try. The first name comes first, because a namespace's sweep stops at the first refusal. Then
 * comes one request for each set of labels, because webhooks and policies often select by label.
 */
function pickVaried(requests: ProbeRequest[]): ProbeRequest[] {
  const byLabels = new Map<string, ProbeRequest[]>();
  const byName = requests.toSorted((a, b) => (a.object.metadata.name < b.object.metadata.name ? -1 : 1));
  for (const request of byName) append(byLabels, JSON.stringify(request.object.metadata.labels ?? {}), request);
  return [...new Set([...[...byLabels.values()].map(([first]) => first!), ...byName.slice(0, PROBES_PER_GROUP)])];
}
