// The graph of deletion: from a snapshot to typed edges (edges.ts), with no I/O. Each fact is one file in sources/,
// and the functions here collect what all sources say. The analyses walk the result, and name no kind or finalizer.
import type { Graph } from "../model/graph.ts";
import { perKey } from "../model/memo.ts";
import { isTerminating, type KubeObject } from "../model/object.ts";
import {
  isHold,
  type Edge,
  type Hold,
  type Leftover,
  type Needs,
  type Pointer,
  type Source,
  type Uses,
} from "./edges.ts";
import { distinctFinalizers, removerOf } from "./finalizers.ts";
import type { Hazard } from "./hazards/hazard.ts";
import { MISCONFIGURATIONS } from "./hazards/index.ts";
import { SOURCES } from "./sources/index.ts";
import { atStakeIn, warnOfLoss, withLossFirst, type AtStake } from "./unsafe-cleanup.ts";

const implementing = <K extends keyof Source>(hook: K) =>
  SOURCES.map((source) => source[hook]).filter((found) => found !== undefined);

const EDGES = implementing("edges");
const FINALIZER = implementing("finalizer");
const CLEANUP = implementing("cleanup");
const USES = implementing("uses");
const POINTERS = implementing("pointers");
const PUT_BACK = implementing("putBack");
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
  // `plan` advises to delete a deployer while its needs are still there, and that undeploys everything.
  const deploys = edges.some((edge) => edge.type === "takes" && edge.recorded);
  for (const need of deploys ? holds.filter((hold) => hold.type === "needs") : []) {
    const { explain } = need;
    need.explain = (lost) => withLossFirst(explain(lost), atStakeIn(graph, object, finalizer, edges, edgesOf)!);
  }
  const lacking = holds.filter((hold) => hold.type === "lacks").filter(({ problem }) => problem.code !== "InProgress");
  const stake = lacking.length > 0 && atStakeOf(graph, object, finalizer, edges);
  return stake ? [...warnOfLoss(graph, object, lacking, stake), ...edges] : edges;
}

const stakes = perKey<AtStake | undefined>();

/** What is lost if the cleanup behind this finalizer of a terminating object runs. */
export function atStakeOf(graph: Graph, object: KubeObject, finalizer: string, edges?: Edge[]): AtStake | undefined {
  if (!isTerminating(object) || removerOf(graph, object, finalizer) !== "other") return undefined;
  return stakes(graph, `${object.metadata.uid} ${finalizer}`, () =>
    atStakeIn(graph, object, finalizer, edges ?? finalizerEdges(graph, object, finalizer), edgesOf),
  );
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

export function pointersOf(graph: Graph, object: KubeObject): Pointer[] {
  return POINTERS.flatMap((source) => source(graph, object));
}

export function serversOf(graph: Graph, object: KubeObject): Needs["ways"][] {
  return SERVERS.flatMap((source) => source(graph, object));
}

export function putBackOf(graph: Graph, object: KubeObject): ReturnType<NonNullable<Source["putBack"]>> {
  return PUT_BACK.map((source) => source(graph, object)).find(Boolean);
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
