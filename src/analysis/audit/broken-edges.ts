// The findings that come from the edges of each object: needs that are not met, and waits that nobody is going to end.
import { isHold, type Lacks, type WaitsFor } from "../../graph/edges.ts";
import type { FindingCode } from "../../graph/hazards/codes.ts";
import type { Hazard } from "../../graph/hazards/hazard.ts";
import { edgesOf } from "../../graph/index.ts";
import { confidenceOf, type Problem } from "../../graph/problem.ts";
import { terminatingNamespace } from "../../graph/timing.ts";
import type { Graph } from "../../model/graph.ts";
import { describeSome, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { needsInNamespace } from "./needs-in-namespace.ts";

/** Findings that are reported once, on the culprit. Any other finding is reported on each held object. */
const REPORTED_ON_CULPRIT: readonly FindingCode[] = ["NodeLost"];

/** Findings that are not about a hang, so the problem's summary is the whole message. */
const NOT_HANGS: readonly FindingCode[] = ["CleanupUnsafe"];

const MAX_RELATED = 20;

export function brokenEdges(graph: Graph): Hazard[] {
  const hazards: Hazard[] = [];
  const byCulprit = new Map<KubeObject, { hold: Lacks; objects: Set<KubeObject> }>();
  for (const object of graph.snapshot.objects) {
    const holds = edgesOf(graph, object).filter(isHold);
    if (holds.length === 0) continue;
    hazards.push(...needsInNamespace(graph, object, holds));
    for (const hold of holds) {
      if (hold.type === "needs" || !hold.hazard) continue;
      const culprit =
        hold.type === "lacks" && REPORTED_ON_CULPRIT.includes(hold.hazard) && graph.find(hold.problem.culprit!);
      if (hold.type === "waitsFor") hazards.push(...endlessWait(graph, object, hold));
      else if (!culprit) hazards.push(hazardOf(object, hold, hold.problem));
      else if (byCulprit.has(culprit)) byCulprit.get(culprit)!.objects.add(object);
      else byCulprit.set(culprit, { hold, objects: new Set([object]) });
    }
  }
  for (const [culprit, { hold, objects }] of byCulprit) {
    const { summary, forecast = summary, remedy } = hold.problem;
    hazards.push({
      code: hold.hazard!,
      object: culprit,
      related: [...objects].map(refOf),
      confidence: confidenceOf(hold.outlook === "hangs"),
      likeness: "",
      message: `deleting ${describeSome([...objects])} will hang, since ${forecast}`,
      remedy,
    });
  }
  return hazards;
}

function hazardOf(object: KubeObject, { hazard, finalizer }: Lacks | WaitsFor, problem: Problem): Hazard {
  const { code, summary, evidence = [], via = [], culprit, confidence, remedy } = problem;
  const effect = finalizer ? `its finalizer ${finalizer} will hold it` : "deleting it will hang";
  return {
    code: hazard!,
    object,
    related: [...via, ...(culprit ? [culprit] : [])],
    confidence,
    likeness: `${code} ${finalizer}`,
    message: `${NOT_HANGS.includes(hazard!) ? "" : `${effect}, since `}${summary}${evidence[0] ? `: ${evidence[0]}` : ""}`,
    remedy,
  };
}

function endlessWait(graph: Graph, object: KubeObject, wait: WaitsFor): Hazard[] {
  // A blocker in a terminating namespace is about to be deleted.
  const blockers = wait.on.filter((one) => !isTerminating(one) && !terminatingNamespace(graph, one.metadata.namespace));
  if (blockers.length === 0) return [];
  return [
    { ...hazardOf(object, wait, wait.explain!(blockers[0]!)), related: blockers.slice(0, MAX_RELATED).map(refOf) },
  ];
}
