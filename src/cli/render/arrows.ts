// The arrows between the objects of a report.
import type { PlanReport } from "../../analysis/plan/index.ts";
import type { WhyReport } from "../../analysis/why/index.ts";
import { diagnosesBehind } from "../../analysis/why/walk.ts";
import type { Graph } from "../../model/graph.ts";
import { namespaceRef } from "../../model/kinds.ts";
import { identify, refOf, type Ref } from "../../model/object.ts";
import { gravest } from "../summary/plan.ts";
import { dataAtStake } from "../summary/undo-offer.ts";
import type { Arrows } from "./picture.ts";

/** No edge if an end is missing, or if both ends are the same object. */
function edge(from: Ref | undefined, to: Ref | undefined, label: string): Arrows["edges"] {
  return from && to && identify(from) !== identify(to) ? [{ from, to, label }] : [];
}

const along = (path: readonly Ref[], firstLabel = "waits for") =>
  path.flatMap((ref, at) => edge(ref, path[at + 1], at === 0 ? firstLabel : "waits for"));

export function arrowsOfPlan(report: PlanReport): Arrows {
  const deleted = new Set([...report.deleted, ...report.afterRelease].map(({ object }) => identify(object)));
  /** For an object that the plan does not delete, its namespace, if the plan deletes that. */
  const deletedAround = (ref: Ref) => {
    const namespace = ref.namespace && !deleted.has(identify(ref)) ? namespaceRef(ref.namespace) : undefined;
    return namespace && deleted.has(identify(namespace)) ? namespace : undefined;
  };
  return {
    roots: report.deleted.flatMap(({ object, via }) => (via ? [] : object)),
    edges: [
      ...[...report.deleted, ...report.afterRelease].flatMap(({ object, via }) => edge(via, object, "takes")),
      ...report.stuck.flatMap(({ object, causes }) =>
        // A chain that was cut has a gap before its culprit. The objects in the gap hang too, and have their own chains.
        gravest(causes).flatMap(({ chain, omitted }) => along(omitted ? [object, chain[1]!] : chain)),
      ),
      ...report.refused.flatMap(({ object, culprit }) => [
        ...edge(deletedAround(object), object, "waits for"),
        ...edge(object, culprit, "refused by"),
      ]),
      ...report.orphaned.flatMap(({ object, via }) => edge(via, object, "leaves")),
      ...report.broken.flatMap(({ object, needs }) => edge(needs, object, "breaks")),
      ...(report.dangling ?? []).flatMap(({ object, to }) => edge(deletedAround(to) ?? to, object, "named by")),
      ...(report.putBack ?? []).flatMap(({ object, by }) => edge(object, by, "put back by")),
    ],
  };
}

export function arrowsOfWhy(graph: Graph, report: WhyReport): Arrows {
  const targets = report.targets.filter(({ within }) => !within);
  const edges = targets.flatMap((target) => [
    ...target.causes.flatMap((cause) => {
      const { code, chain, held, culprit, related = [] } = cause;
      const firstHeld = chain.findIndex((ref) => identify(ref) === identify(held[0]!));
      return [
        ...along(chain.slice(0, firstHeld + 1)),
        // Only the first held object has a chain in the report, so the rest are linked directly to the target.
        ...held.slice(1).flatMap((ref) => edge(target.object, ref, "waits for")),
        ...diagnosesBehind(cause).flatMap((one) =>
          along([refOf(one.object), ...(one.via ?? []), one.culprit], one.finalizer),
        ),
        ...(code === "WaitCycle" ? edge(culprit, related[0], "waits for") : []),
      ];
    }),
    ...dataAtStake(graph, [target]).flatMap(({ object }) => edge(target.object, object, "destroys")),
  ]);
  return { roots: targets.map(({ object }) => object), edges };
}
