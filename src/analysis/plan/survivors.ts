import { ASKED_WITH } from "../../graph/simulator/state.ts";
import type { Leaves } from "../../graph/edges.ts";
import { finalizerEdges, pointersOf, usesOf } from "../../graph/index.ts";
import { confidenceOf } from "../../graph/problem.ts";
import { hasOnlyPolicy, hasUnresolvableOwner } from "../../graph/simulator/collector.ts";
import { isAdmitted, isAskedOnlyAfter } from "../../graph/simulator/holds.ts";
import { lostNeed } from "../../graph/simulator/needs.ts";
import {
  ASKED,
  CAUSED,
  GONE,
  SURELY_ASKED,
  SURELY_GONE,
  type Outcome,
  type Simulation,
} from "../../graph/simulator/state.ts";
import { namespaceRef } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import type { PlanReport, RefOf } from "./report.ts";

const maySurvive = (state: Simulation, object: KubeObject) =>
  !state.can(object, SURELY_ASKED) && !isTerminating(object);

type LeftBehind = PlanReport["orphaned"];

/** The entries of the plan's list `orphaned`, `kept` or `leaked`: what stays after the object it belongs to is gone. */
export function findLeftBehind(
  state: Simulation,
  deleted: readonly Outcome[],
  list: Leaves["list"],
  ref: RefOf,
): LeftBehind {
  const left = new Map<KubeObject, LeftBehind[number]>();
  const add = (object: KubeObject, owner: KubeObject, reason: string, certain: boolean) => {
    if ((object !== owner && !maySurvive(state, object)) || left.get(object)?.confidence === "certain") return;
    const confidence = confidenceOf(certain && (object === owner || !state.can(object, ASKED)));
    left.set(object, { object: ref(object), reason, via: ref(owner), confidence });
  };
  for (const { object: owner, facts, effects } of deleted) {
    const gone = state.has(owner, SURELY_GONE);
    for (const dependent of list === "orphaned" ? state.dependents(owner) : []) {
      if (dependent === owner || !maySurvive(state, dependent)) continue;
      if (facts & ASKED_WITH.Orphan) {
        const sure = state.has(owner, SURELY_ASKED) && hasOnlyPolicy(state, owner, "Orphan");
        add(dependent, owner, "its owner orphans it", sure && isAdmitted(state, dependent, "UPDATE", "must"));
      } else if (facts & GONE && hasUnresolvableOwner(state.owners(dependent))) {
        add(dependent, owner, "the collector cannot look up one of its owners, and so leaves it behind", gone);
      }
    }
    for (const edge of facts & GONE ? effects : []) {
      if (edge.type !== "leaves" || edge.list !== list) continue;
      if (edge.ifLost && !lostNeed(state, owner, { ways: edge.ifLost })) continue;
      add(edge.object, owner, edge.reason, gone && !edge.likely);
    }
  }
  return [...left.values()];
}

/** The surviving objects that need a deleted object, either to work or to finish their own deletion later. */
export function findBroken(state: Simulation, ref: RefOf): PlanReport["broken"] {
  const { graph } = state;
  const broken = new Map<string, PlanReport["broken"][number]>();
  const isTaken = (need: KubeObject) => state.can(need, CAUSED);
  const add = (object: KubeObject, need: KubeObject | undefined, reason: string) => {
    if (!need || isAskedOnlyAfter(state, need, object)) return;
    // One cleanup deletes both the object and what it needs, so the object is not left broken.
    const [own, other] = [object, need].map((one) => state.outcomes.get(one)?.cause);
    if (own?.route === "follows" && other?.route === "follows" && own.source === other.source) return;
    const confidence = confidenceOf(!state.can(object, ASKED) && state.has(need, SURELY_GONE));
    broken.set(object.metadata.uid + need.metadata.uid, { object: ref(object), needs: ref(need), reason, confidence });
  };
  const lostFor = (object: KubeObject, finalizer: string) => {
    const edges = finalizerEdges(graph, object, finalizer);
    return edges.map((edge) => edge.type === "needs" && lostNeed(state, object, edge)).find(Boolean) || undefined;
  };
  for (const object of graph.snapshot.objects) {
    const survives = maySurvive(state, object);
    for (const { ways, reason } of survives ? usesOf(graph, object) : []) {
      if (ways.every((way) => way.some(isTaken))) add(object, ways[0]?.find(isTaken), reason);
    }
    // The cleanup of an object that is already terminating may finish before this delete. Afterwards it never will.
    const underWay = isTerminating(object) && !state.can(object, CAUSED);
    for (const finalizer of (survives || underWay) && object.metadata.finalizers ? object.metadata.finalizers : []) {
      const reason = underWay
        ? `it is being deleted, and without that, finalizer ${finalizer} stays`
        : `without that, finalizer ${finalizer} stays when it is deleted`;
      add(object, lostFor(object, finalizer), reason);
    }
  }
  return [...broken.values()];
}

/** The surviving objects that name a deleted object, or any object of a deleted namespace. */
export function findDangling(state: Simulation, deleted: readonly Outcome[], ref: RefOf): Pick<PlanReport, "dangling"> {
  const { graph } = state;
  const going = new Set<KubeObject | undefined>(deleted.map(({ object }) => object));
  const dangling = graph.snapshot.objects.flatMap((object) =>
    (going.has(object) || isTerminating(object) ? [] : pointersOf(graph, object)).flatMap(({ to, reason }) => {
      const named = graph.find(to);
      const gone = [named, to.namespace ? graph.find(namespaceRef(to.namespace)) : undefined].find((one) =>
        going.has(one),
      );
      if (!gone) return [];
      return {
        object: ref(object),
        to: named ? ref(named) : to,
        reason,
        confidence: confidenceOf(state.has(gone, SURELY_GONE)),
      };
    }),
  );
  return dangling.length > 0 ? { dangling } : {};
}
