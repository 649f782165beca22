import type { Graph } from "../../model/graph.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { selects, type LabelSelector } from "../../model/selector.ts";
import { newInVerdict, type Obstacle } from "../verdict.ts";
import type { DeletePlan } from "./report.ts";
import { describeSchedule, schedule, type DeleteSchedule } from "./schedule.ts";

const uidOf = ({ metadata }: KubeObject) => metadata.uid;

/** The ways in which going on from wave `at`, in the cluster as it is now, would not be what was shown. */
export function changesIn(
  graph: Graph,
  shown: DeleteSchedule,
  report: DeletePlan,
  at: number,
  selector?: LabelSelector,
): Obstacle[] {
  const changes = new Map<KubeObject, string>();
  const targets = [...shown.scope.named, ...shown.scope.refused.keys()].flatMap((one) => graph.byUid(uidOf(one)) ?? []);
  const fresh = schedule(graph, targets.map(refOf), shown.cascade, shown.scope.users);
  const { scope, waves } = fresh;

  const shownCleanups = new Set(
    shown.waves.flatMap(({ awaits }) => awaits.filter((object) => shown.scope.cleanups.has(object))).map(uidOf),
  );
  const sending = new Set(shown.waves[at]!.steps.map(({ object }) => uidOf(object)));
  const due = waves.findLastIndex(({ steps }) => steps.some(({ object }) => sending.has(uidOf(object))));
  for (const object of waves.slice(0, Math.max(due, 0)).flatMap(({ awaits }) => awaits)) {
    if (scope.cleanups.has(object) && !shownCleanups.has(uidOf(object))) {
      changes.set(object, "it has a new cleanup to do first");
    }
  }

  for (const [wave, { steps }] of shown.waves.entries()) {
    for (const { object } of steps) {
      const now = graph.find(refOf(object));
      if (!now || isTerminating(now)) continue;
      if (uidOf(now) !== uidOf(object)) {
        if (wave >= at) changes.set(now, "a new object has taken its name");
        else if (shown.scope.cleanups.has(object)) changes.set(now, "it was deleted, and something has made it again");
      } else if (wave < at || shown.scope.refused.has(object)) {
        continue;
      } else if (!scope.takes(now)) {
        changes.set(now, scope.refused.has(now) ? "its deletion is now refused" : "this delete no longer takes it");
      } else if (scope.named.has(now) && !selects(selector, now.metadata.labels)) {
        changes.set(now, "the selector no longer matches it");
      }
    }
  }

  const explained = new Set<string | undefined>([...changes.keys()].map(uidOf));
  const news = newInVerdict({ graph: shown.scope.graph, report }, { graph, report: describeSchedule(fresh) });
  return [
    ...[...changes].map(([object, reason]) => ({ object: refOf(object), reason })),
    ...news.filter(({ object }) => !explained.has(object?.uid)),
  ];
}
