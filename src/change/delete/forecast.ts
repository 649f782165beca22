import { findRefused } from "../../analysis/plan/refused.ts";
import type { PlanReport } from "../../analysis/plan/report.ts";
import { findStuck } from "../../analysis/plan/stuck.ts";
import { simulate } from "../../graph/simulator/index.ts";
import { CAUSED, ASKED_WITH } from "../../graph/simulator/state.ts";
import { Graph } from "../../model/graph.ts";
import { FOREGROUND_FINALIZER, propagationFor } from "../../model/marks.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import type { Wave } from "./order.ts";

type Trouble = Pick<PlanReport, "stuck" | "refused">;

const edited = (object: KubeObject, metadata: Partial<KubeObject["metadata"]>): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, ...metadata },
});

export const isInUseMark = (finalizer: string) => finalizer.startsWith(IN_USE_PREFIX);

/** What hangs or is refused even in this order: each wave is simulated on what the earlier waves leave. */
export function forecast(start: Graph, waves: readonly Wave[]): Trouble {
  const dueIn = new Map(waves.flatMap(({ awaits }, at) => awaits.map(({ metadata }) => [metadata.uid, at] as const)));
  const stuck: Trouble["stuck"] = [];
  let refused: Trouble["refused"] = [];
  let graph = start;
  let stillTerminating = new Set<string>();

  for (const [at, { steps, awaits }] of waves.entries()) {
    const policies = new Map(steps.map(({ object, propagation }) => [object.metadata.uid, propagation]));
    const waiting = awaits.filter(isTerminating).map(({ metadata }) => metadata.uid);
    const targets = [...new Set([...policies.keys(), ...waiting, ...stillTerminating])].flatMap(
      (uid) => graph.byUid(uid) ?? [],
    );
    const state = simulate(graph, targets, "Background", {
      policyOf: (target) => (isTerminating(target) ? propagationFor(target) : policies.get(target.metadata.uid)!),
    });
    const deleted = [...state.outcomes.values()].filter(({ facts }) => facts & CAUSED);
    const isDue = (uid = "") => (dueIn.get(uid) ?? waves.length - 1) <= at;
    const unfinished = findStuck(state, deleted, refOf);
    for (const entry of unfinished) if (isDue(entry.object.uid)) stuck.push(entry);
    // A controller that is refused tries again, so a later wave can still clear its way.
    const isFinal = ({ object: { uid = "" } }: Trouble["refused"][number]) => policies.has(uid) || isDue(uid);
    refused = refused.concat(findRefused(state, refOf).filter(isFinal));

    const next = waves[at + 1];
    if (!next) break;
    stillTerminating = new Set(unfinished.map(({ object }) => object.uid!).filter((uid) => !isDue(uid)));
    const ended = new Set([...deleted.map(({ object }) => object), ...awaits].map(({ metadata }) => metadata.uid));
    const unblocked = new Set(next.steps.filter(({ gated }) => gated).map(({ object }) => object.metadata.uid));
    const objects = graph.snapshot.objects.flatMap((object) => {
      const { uid, finalizers = [], ownerReferences, deletionTimestamp = graph.snapshot.takenAt } = object.metadata;
      if (stillTerminating.has(uid)) {
        const waits = state.can(object, ASKED_WITH.Foreground) ? [FOREGROUND_FINALIZER] : [];
        return edited(object, { deletionTimestamp, finalizers: [...new Set([...finalizers, ...waits])] });
      }
      if (ended.has(uid)) return [];
      const owners = ownerReferences?.filter((owner) => !ended.has(owner.uid) || stillTerminating.has(owner.uid));
      if (!unblocked.has(uid) && owners?.length === ownerReferences?.length) return object;
      return edited(object, {
        ownerReferences: owners,
        finalizers: finalizers.filter((name) => !(unblocked.has(uid) && isInUseMark(name))),
      });
    });
    const probes = graph.snapshot.probes.filter(({ uid }) => !unblocked.has(uid));
    graph = new Graph({ ...graph.snapshot, objects, probes });
  }
  return { stuck, refused };
}
