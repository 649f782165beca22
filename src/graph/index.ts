// The graph of deletion: from a snapshot to typed edges (edges.ts), with no I/O. Each fact is one file in sources/,
// and the functions here collect what all sources say. The analyses walk the result, and name no kind or finalizer.
import type { Graph } from "../model/graph.ts";
import { isTerminating, type KubeObject } from "../model/object.ts";
import { isHold, type Edge, type Hold, type Leftover, type Needs, type Source, type Uses } from "./edges.ts";
import { distinctFinalizers, removerOf } from "./finalizers.ts";
import type { Hazard } from "./hazards/hazard.ts";
import { MISCONFIGURATIONS } from "./hazards/index.ts";
import { dataAtStake } from "./profiles/at-stake.ts";
import { SOURCES } from "./sources/index.ts";

const implementing = <K extends keyof Source>(hook: K) =>
  SOURCES.map((source) => source[hook]).filter((found) => found !== undefined);

const EDGES = implementing("edges");
const FINALIZER = implementing("finalizer");
const CLEANUP = implementing("cleanup");
const USES = implementing("uses");
const SERVERS = implementing("servers");

/** All that follows from asking this object to go, apart from the writes that release it. */
export function edgesOf(graph: Graph, object: KubeObject): Edge[] {
  let edges: Edge[] = [];
  for (const source of EDGES) {
    const found = source(graph, object);
    if (found.length > 0) edges = edges.concat(found);
  }
  for (const finalizer of distinctFinalizers(graph, object))
    edges = edges.concat(finalizerEdges(graph, object, finalizer));
  return edges;
}

export function finalizerEdges(graph: Graph, object: KubeObject, finalizer: string): Edge[] {
  const sources = removerOf(graph, object, finalizer) === "other" ? [...FINALIZER, ...CLEANUP] : FINALIZER;
  const edges = sources.flatMap((source) => source(graph, object, finalizer));
  const holds = edges.filter(isHold);
  for (const hold of holds) hold.finalizer ??= finalizer;
  // A controller deletes nothing unless it has what it needs.
  const prerequisites = holds.filter(({ type }) => type !== "waitsFor");
  for (const edge of edges) if (edge.type === "takes") edge.after = [...prerequisites, ...(edge.after ?? [])];
  const lacking = holds.filter((hold) => hold.type === "lacks");
  const stake = lacking.length > 0 && isTerminating(object) && dataAtStake(graph, object, finalizer);
  // A remedy lets the cleanup run, so it has to say first what the cleanup destroys.
  const warning = stake && [`Finishing this cleanup destroys ${stake.what}.`, stake.keep ?? []].flat().join(" ");
  for (const hold of warning ? lacking : []) {
    if (hold.problem.code !== "InProgress")
      hold.problem = { ...hold.problem, remedy: `${warning} ${hold.problem.remedy}` };
  }
  return edges;
}

/** What holds up the DELETE of a live object that should have been deleted. Empty for any other live object. */
export function overdueHolds(graph: Graph, object: KubeObject): Hold[] {
  for (const source of SOURCES) {
    const holds = source.overdue?.(graph, object);
    if (holds?.length) return holds;
  }
  return [];
}

export function usesOf(graph: Graph, object: KubeObject): Uses[] {
  return USES.flatMap((source) => source(graph, object));
}

export function serversOf(graph: Graph, object: KubeObject): Needs["ways"][] {
  return SERVERS.flatMap((source) => source(graph, object));
}

export function leftoversIn(graph: Graph): Leftover[] {
  return implementing("leftovers").flatMap((source) => source(graph));
}

export function notesOn(graph: Graph, object: KubeObject): string[] {
  return implementing("notes").flatMap((source) => source(graph, object).flatMap((note) => note || []));
}

export function assumptionsFor(graph: Graph, deleted: ReadonlySet<KubeObject>): string[] {
  return implementing("assumptions").flatMap((source) => source(graph, deleted).flatMap((note) => note || []));
}

export function standingHazards(graph: Graph): Hazard[] {
  return [...implementing("hazards"), ...MISCONFIGURATIONS].flatMap((check) => [...check(graph)]);
}
