import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { topController } from "../../../model/ownership.ts";
import { duration } from "../../../model/words.ts";
import { controllingOwner } from "../../../model/workloads.ts";
import { since, type Finding } from "../finding.ts";

const RECENT = 10 * 60_000;
/** Timestamps are whole seconds, so a dependent made together with its owner can look one second younger. */
const TOGETHER = 1000;

/** A young dependent of an older controller is what a delete that "did nothing" leaves behind. */
export function recreated(graph: Graph, object: KubeObject): Finding[] {
  const owner = controllingOwner(graph, object);
  const age = since(graph, object.metadata.creationTimestamp);
  const ownerAge = since(graph, owner?.metadata.creationTimestamp);
  if (!owner || !(age < RECENT && ownerAge - age > TOGETHER)) return [];
  const top = topController(graph, object);
  return [
    {
      code: "Recreated",
      object,
      via: [refOf(owner)],
      culprit: refOf(top),
      confidence: "likely",
      summary: `if you deleted it, this is a new one: ${describe(top)} makes it again`,
      evidence: [`it is ${duration(age)} old, and its controller ${describe(owner)} is ${duration(ownerAge)} old`],
      remedy: `To be rid of it, change or delete ${describe(top)}.`,
    },
  ];
}
