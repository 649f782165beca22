import type { Graph } from "../../model/graph.ts";
import { groupKind, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { selects, type LabelSelector } from "../../model/selector.ts";
import { ASKED, CAUSED } from "../../graph/simulator/state.ts";
import { controllingOwner } from "../../model/workloads.ts";
import { reportOn } from "../../analysis/plan/index.ts";
import type { DeletePlan, Result } from "./report.ts";
import { schedule, type Schedule } from "./schedule.ts";

/** A running cluster makes these all the time, and they hold nothing that anyone chose. */
const PASSING = new Set(["Event", "Lease.coordination.k8s.io", "Endpoints", "EndpointSlice.discovery.k8s.io"]);

const uidOf = ({ metadata }: KubeObject) => metadata.uid;

/** The ways in which going on from this wave, in the cluster as it is now, would not be what was shown. */
export function changesIn(
  graph: Graph,
  shown: Schedule,
  report: DeletePlan,
  at: number,
  selector?: LabelSelector,
): Result["obstacles"] {
  const before = shown.reach.graph;
  const changes = new Map<string, Result["obstacles"][number]>();
  const add = (object: Ref, reason: string) => changes.has(object.uid!) || changes.set(object.uid!, { object, reason });
  const present = (object: KubeObject) => graph.byUid(uidOf(object)) ?? [];
  const targets = [...shown.reach.named, ...shown.reach.refused.keys()].flatMap(present);
  const { reach, waves } = schedule(graph, targets.map(refOf), shown.cascade, shown.reach.users);

  for (const [wave, { steps }] of shown.waves.entries()) {
    for (const { object } of steps) {
      const now = graph.find(refOf(object));
      if (!now || isTerminating(now)) continue;
      if (uidOf(now) !== uidOf(object)) {
        if (wave >= at) add(refOf(now), "a new object has taken its name");
        else if (shown.reach.cleanups.has(object)) add(refOf(now), "it was deleted, and something has made it again");
      } else if (wave < at || shown.reach.refused.has(object)) {
        continue;
      } else if (!reach.takes(now)) {
        add(refOf(now), reach.refused.has(now) ? "its deletion is now refused" : "this delete no longer takes it");
      } else if (reach.named.has(now) && !selects(selector, now.metadata.labels)) {
        add(refOf(now), "the selector no longer matches it");
      }
    }
  }

  const wasShown = (object: KubeObject) => {
    const old = before.byUid(uidOf(object));
    return old !== undefined && shown.reach.state.can(old, ASKED);
  };
  // A pod that replaces another is what its Deployment was shown to have.
  const isChurn = (object: KubeObject) => {
    const chain = new Set<KubeObject | undefined>([object]);
    for (const link of chain) if (link && !before.byUid(uidOf(link))) chain.add(controllingOwner(graph, link));
    const top = [...chain].at(-1);
    return PASSING.has(groupKind(object)) || (top !== undefined && top !== object && wasShown(top));
  };
  for (const { object, facts } of reach.state.fates.values()) {
    if (!(facts & CAUSED) || isTerminating(object) || wasShown(object) || isChurn(object)) continue;
    add(refOf(object), "it was not in the plan, and would be deleted too");
  }

  const fresh = reportOn(reach.state, []);
  const losses = new Set(report.dataLoss.map(({ object }) => object.uid));
  for (const { object, reason } of fresh.dataLoss) if (!losses.has(object.uid)) add(object, reason);
  for (const { object, reason } of fresh.broken) {
    const now = graph.byUid(object.uid!)!;
    const isNew = !before.byUid(uidOf(now)) && !controllingOwner(graph, now);
    if (isNew) add(object, `it is new, and would break: ${reason}`);
  }

  const planned = new Set(
    shown.waves.flatMap(({ awaits }) => awaits.filter((o) => shown.reach.cleanups.has(o))).map(uidOf),
  );
  const sending = new Set(shown.waves[at]!.steps.map(({ object }) => uidOf(object)));
  const due = waves.findLastIndex(({ steps }) => steps.some(({ object }) => sending.has(uidOf(object))));
  for (const object of waves.slice(0, Math.max(due, 0)).flatMap(({ awaits }) => awaits)) {
    if (reach.cleanups.has(object) && !planned.has(uidOf(object)))
      add(refOf(object), "it has a new cleanup to do first");
  }

  const blind = new Set(before.snapshot.unread.map(({ resource }) => resource));
  const unread = graph.snapshot.unread.filter(({ resource }) => !blind.has(resource));
  return [
    ...changes.values(),
    ...unread.map(({ resource, reason }) => ({ reason: `${resource} can no longer be read: ${reason}` })),
  ];
}
