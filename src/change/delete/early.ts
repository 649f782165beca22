import type { WaitsFor } from "../../graph/edges.ts";
import { liveOwner } from "../../graph/simulator/collector.ts";
import { ASKED, FINISHES, ASKED_WITH } from "../../graph/simulator/state.ts";
import { cyclesIn } from "../../model/cycles.ts";
import { isContainer } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isPod, isVolume } from "../../model/volumes.ts";
import { controllingOwner } from "../../model/workloads.ts";
import type { DeleteScope } from "./scope.ts";

/** The objects that have to go before the rest of a delete, and how each is deleted. */
export interface EarlyDeletes {
  objects: Set<KubeObject>;
  /** The objects for which we send the DELETE. This includes the named objects, early or not. */
  direct: Set<KubeObject>;
  /** The objects that Kubernetes or a rule deletes, each with the objects whose deletion sets that off. */
  takenBy: Map<KubeObject, KubeObject[]>;
  /** For an object that we delete: its controlling owner, which would create it again unless it is deleted no later. */
  recreatedBy: Map<KubeObject, KubeObject>;
}

/** What the object waits for under the policy that it gets, and what its cleanup may be waiting for. */
export function waitsOf(scope: DeleteScope, object: KubeObject): Pick<WaitsFor, "on" | "until">[] {
  const { state, graph, users } = scope;
  const { holds, facts } = state.outcome(object);
  const waits = holds
    .filter((hold) => hold.type === "waitsFor")
    .filter(({ under, until }) => until !== "disowned" && (!under || facts & ASKED_WITH[under]))
    .map(({ on, until }) => {
      // Where any one of the objects is enough, a namespace is never chosen to go early.
      const enough = until === "anyAsked" && on.find((one) => scope.goes(one) && !isContainer(one));
      return { on: enough ? [enough] : on, until };
    });
  const on = users.get(object.metadata.uid)?.flatMap((uid) => graph.byUid(uid) ?? []);
  return on ? [...waits, { on, until: "gone" }] : waits;
}

/** Starts from the objects with a cleanup or a need, and adds what they wait for and the owners that would create them again. */
export function findEarlyDeletes(scope: DeleteScope, needs: ReadonlyMap<KubeObject, KubeObject[]>): EarlyDeletes {
  const { state, graph, named } = scope;
  const early: EarlyDeletes = {
    objects: new Set(),
    direct: new Set(named),
    takenBy: new Map(),
    recreatedBy: new Map(),
  };
  // `spared` is what has to outlast the object, and so cannot be deleted early for its sake.
  const pending: [KubeObject, spared: ReadonlySet<KubeObject>][] = [];
  const bring = (object: KubeObject, spared: ReadonlySet<KubeObject>) => {
    if (early.objects.has(object) || !state.can(object, ASKED)) return;
    early.objects.add(object);
    pending.push([object, needs.has(object) ? withSources(scope, [...spared, ...needs.get(object)!]) : spared]);
  };
  const canDelete = (object: KubeObject, spared: ReadonlySet<KubeObject>) => {
    const controller = controllingOwner(graph, object);
    const remade =
      controller &&
      !isTerminating(controller) &&
      (!scope.goes(controller) || (isPod(object) && spared.has(controller)));
    return scope.takes(object) && !remade && !scope.lastingRefusalOf(object);
  };

  for (const object of new Set([...scope.cleanups, ...needs.keys()])) {
    // A volume goes when its driver reclaims it, and a deletion that is under way may be stuck for its own reasons.
    const reclaimed = isVolume(object) && state.outcome(object).cause?.route === "reclaim";
    const underWay = scope.goes(object) && state.can(object, FINISHES);
    if (scope.takes(object) || (needs.has(object) && (reclaimed || underWay))) bring(object, new Set());
  }
  for (const target of named) {
    for (const gate of scope.refusalsOf(target))
      for (const first of scope.prerequisitesOf(gate)!) bring(first, new Set([target]));
  }

  for (const [object, spared] of pending) {
    const usable = (source: KubeObject) => scope.goes(source) && !spared.has(source) && !isContainer(source);
    if (!isTerminating(object)) {
      const deletable = named.has(object) || canDelete(object, spared);
      const sources = named.has(object) ? undefined : takersOf(scope, object, usable, deletable);
      if (sources) early.takenBy.set(object, sources);
      else if (deletable) {
        early.direct.add(object);
        const controller = controllingOwner(graph, object);
        if (controller && usable(controller)) early.recreatedBy.set(object, controller);
        for (const gate of scope.refusalsOf(object))
          for (const first of scope.prerequisitesOf(gate)!) bring(first, spared);
      }
      for (const other of sources ?? [early.recreatedBy.get(object) ?? []].flat()) bring(other, spared);
    }
    for (const { on, until } of waitsOf(scope, object)) {
      if (until !== "taken" || !isContainer(object)) for (const other of on) bring(other, spared);
    }
  }

  // Objects in an ownership cycle each expect the collector to delete them after the others, so we must delete them.
  for (const object of cyclesIn(early.takenBy.keys(), (one) => early.takenBy.get(one) ?? []).flat()) {
    early.takenBy.delete(object);
    if (canDelete(object, new Set())) early.direct.add(object);
  }
  return early;
}

/** The rule's target or the owners whose deletion takes the object, provided that they can go early themselves. */
function takersOf(
  scope: DeleteScope,
  object: KubeObject,
  usable: (source: KubeObject) => boolean,
  deletable: boolean,
): KubeObject[] | undefined {
  const { state } = scope;
  const ask = state
    .outcome(object)
    .requests.find(
      ({ source, provided, unsure }) => source && usable(source) && !(deletable && (provided || unsure === true)),
    );
  if (ask) return [ask.source!];
  const owners = state
    .owners(object)
    .filter(({ state: resolved }) => resolved !== "absent")
    .map(liveOwner);
  const takes = (owner: KubeObject | undefined): owner is KubeObject =>
    owner !== undefined && usable(owner) && !state.can(owner, ASKED_WITH.Orphan);
  return owners.length > 0 && owners.every(takes) ? owners : undefined;
}

/** These objects, and all objects whose deletion can take one of them. */
function withSources(scope: DeleteScope, objects: readonly KubeObject[]): Set<KubeObject> {
  const all = new Set(objects);
  for (const object of all) for (const source of scope.sourcesOf(object)) all.add(source);
  return all;
}
