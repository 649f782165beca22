import type { WaitsFor } from "../../graph/edges.ts";
import { liveOwner } from "../../graph/simulator/collector.ts";
import { ASKED, FINISHES, POLICY } from "../../graph/simulator/state.ts";
import { append } from "../../model/graph.ts";
import { isContainer } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isPod, isVolume } from "../../model/volumes.ts";
import { controllingOwner } from "../../model/workloads.ts";
import type { Reach } from "./reach.ts";

/** How the objects that have to go early are made to. */
export interface Early {
  /** All of them. */
  objects: Set<KubeObject>;
  /** Those that we delete, and the named ones. */
  direct: Set<KubeObject>;
  /** Those that Kubernetes or a rule deletes, once these others have been. */
  through: Map<KubeObject, KubeObject[]>;
  /** For one that we delete, the controlling owner that has to be deleted no later, or it would make it again. */
  makers: Map<KubeObject, KubeObject>;
}

/** What the object waits for under the policy that it gets, and what its cleanup may be waiting for. */
export function holdsOn(reach: Reach, object: KubeObject): Pick<WaitsFor, "on" | "until">[] {
  const { state, graph, users } = reach;
  const { holds, facts } = state.outcome(object);
  const waits = holds
    .filter((hold) => hold.type === "waitsFor")
    .filter(({ under, until }) => until !== "disowned" && (!under || facts & POLICY[under]))
    .map(({ on, until }) => {
      // Where any one will do, that is no reason to take a namespace early.
      const enough = until === "anyAsked" && on.find((one) => reach.goes(one) && !isContainer(one));
      return { on: enough ? [enough] : on, until };
    });
  const on = users.get(object.metadata.uid)?.flatMap((uid) => graph.byUid(uid) ?? []);
  return on ? [...waits, { on, until: "gone" }] : waits;
}

/** Starts from the objects with a cleanup or a need, and adds what they wait for and what would bring them back. */
export function bringForward(reach: Reach, needs: ReadonlyMap<KubeObject, KubeObject[]>): Early {
  const { state, graph, named } = reach;
  const early: Early = { objects: new Set(), direct: new Set(named), through: new Map(), makers: new Map() };
  const pending: [KubeObject, spared: ReadonlySet<KubeObject>][] = [];
  const bring = (object: KubeObject, spared: ReadonlySet<KubeObject>) => {
    if (early.objects.has(object) || !state.can(object, ASKED)) return;
    early.objects.add(object);
    pending.push([object, needs.has(object) ? withSources(reach, [...spared, ...needs.get(object)!]) : spared]);
  };
  const canDelete = (object: KubeObject, spared: ReadonlySet<KubeObject>) => {
    const maker = controllingOwner(graph, object);
    const remade = maker && !isTerminating(maker) && (!reach.goes(maker) || (isPod(object) && spared.has(maker)));
    return reach.takes(object) && !remade && !reach.refusalOf(object);
  };

  for (const object of new Set([...reach.cleanups, ...needs.keys()])) {
    // A volume goes when its driver reclaims it, and a deletion that is under way may be stuck for its own reasons.
    const reclaimed = isVolume(object) && state.outcome(object).cause?.route === "reclaim";
    const underWay = reach.goes(object) && state.can(object, FINISHES);
    if (reach.takes(object) || (needs.has(object) && (reclaimed || underWay))) bring(object, new Set());
  }
  for (const target of named) {
    for (const gate of reach.gatesOf(target)) for (const key of reach.keysTo(gate)!) bring(key, new Set([target]));
  }

  for (const [object, spared] of pending) {
    const usable = (source: KubeObject) => reach.goes(source) && !spared.has(source) && !isContainer(source);
    if (!isTerminating(object)) {
      const deletable = named.has(object) || canDelete(object, spared);
      const sources = named.has(object) ? undefined : takersOf(reach, object, usable, deletable);
      if (sources) early.through.set(object, sources);
      else if (deletable) {
        early.direct.add(object);
        const maker = controllingOwner(graph, object);
        if (maker && usable(maker)) early.makers.set(object, maker);
        for (const gate of reach.gatesOf(object)) for (const key of reach.keysTo(gate)!) bring(key, spared);
      }
      for (const other of sources ?? [early.makers.get(object) ?? []].flat()) bring(other, spared);
    }
    for (const { on, until } of holdsOn(reach, object)) {
      if (until !== "taken" || !isContainer(object)) for (const other of on) bring(other, spared);
    }
  }

  for (const object of inCircles(early.through)) {
    early.through.delete(object);
    if (canDelete(object, new Set())) early.direct.add(object);
  }
  return early;
}

/** The rule's target or the owners that take the object in their own order, if they can go early themselves. */
function takersOf(
  reach: Reach,
  object: KubeObject,
  usable: (source: KubeObject) => boolean,
  deletable: boolean,
): KubeObject[] | undefined {
  const { state } = reach;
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
    owner !== undefined && usable(owner) && !state.can(owner, POLICY.Orphan);
  return owners.length > 0 && owners.every(takes) ? owners : undefined;
}

function withSources(reach: Reach, objects: readonly KubeObject[]): Set<KubeObject> {
  const all = new Set(objects);
  for (const object of all) for (const source of reach.sourcesOf(object)) all.add(source);
  return all;
}

/** Those that would be left to each other for ever, as in a cycle of owners. */
function inCircles(through: Early["through"]): KubeObject[] {
  const followers = new Map<KubeObject, KubeObject[]>();
  const unmet = new Map<KubeObject, number>();
  for (const [object, sources] of through) {
    const left = sources.filter((source) => through.has(source));
    for (const source of left) append(followers, source, object);
    unmet.set(object, left.length);
  }
  const free = new Set([...unmet.keys()].filter((object) => unmet.get(object) === 0));
  for (const source of free) {
    for (const object of followers.get(source) ?? []) {
      if (unmet.set(object, unmet.get(object)! - 1).get(object) === 0) free.add(object);
    }
  }
  return [...through.keys()].filter((object) => !free.has(object));
}
