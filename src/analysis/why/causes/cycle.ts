import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { isAwaitingDependents } from "../../../model/ownership.ts";
import { sample } from "../../../model/words.ts";
import { kubectl, type Finding, type Wait } from "../finding.ts";

/** Breaking these and asking again is quicker than reading about more. */
const MAX_CYCLES = 10;

/** The circles among the waits that lead on from `start`. Depth first, on a stack of its own, so any length will do. */
export function cyclesFrom(graph: Graph, start: KubeObject, waitsOf: (object: KubeObject) => Wait[]): Finding[] {
  const found: Finding[] = [];
  const stack = [{ object: start, waits: waitsOf(start), next: 0 }];
  const depthOf = new Map<KubeObject, number | "done">([[start, 0]]);
  const reported = new Set<KubeObject>();
  while (stack.length > 0 && found.length < MAX_CYCLES) {
    const top = stack.at(-1)!;
    const on = top.waits[top.next++]?.on;
    if (!on) {
      depthOf.set(stack.pop()!.object, "done");
      continue;
    }
    const depth = depthOf.get(on);
    if (depth === undefined) {
      depthOf.set(on, stack.length);
      stack.push({ object: on, waits: waitsOf(on), next: 0 });
    } else if (depth !== "done" && !reported.has(top.object)) {
      const circle = stack.slice(depth);
      reported.add(top.object);
      const inferred = circle.some(({ waits, next }) => waits[next - 1]!.likely);
      found.push(
        cycle(
          graph,
          circle.map(({ object }) => object),
          inferred,
        ),
      );
    }
  }
  return found;
}

/** The last member waits for the first, and that is the edge to break. */
function cycle(graph: Graph, members: KubeObject[], inferred: boolean): Finding {
  const [first, last] = [members[0]!, members.at(-1)!];
  const index =
    first.metadata.ownerReferences?.findIndex((ref) => ref.uid === last.metadata.uid && ref.blockOwnerDeletion) ?? -1;
  const reference = isAwaitingDependents(last) ? first.metadata.ownerReferences?.[index] : undefined;
  const patch = JSON.stringify([
    { op: "replace", path: `/metadata/ownerReferences/${index}/blockOwnerDeletion`, value: false },
  ]);
  return {
    code: "WaitCycle",
    object: last,
    culprit: refOf(last),
    related: members.map(refOf),
    confidence: inferred ? "likely" : "certain",
    summary:
      first === last
        ? "it waits for itself"
        : `a deadlock: ${last.kind} ${last.metadata.name} waits for ${first.kind} ${first.metadata.name} in turn`,
    evidence: [
      ...(members.length > 2
        ? [`the circle runs through ${sample(members.slice(0, 4).map(describe), 3, members.length)}`]
        : []),
      reference
        ? `${describe(first)} names ${describe(last)} as its owner with blockOwnerDeletion, and that owner is in foreground deletion`
        : `a finalizer of ${describe(last)} stays until ${describe(first)} is gone`,
    ],
    ...(reference && {
      reference,
      forcing: "removing foregroundDeletion lets an owner go ahead of its other dependents",
    }),
    remedy: reference
      ? `Let that one edge stop blocking, and the collector finishes the rest: ${kubectl(graph, "patch", first, "--type=json", "-p", patch)}`
      : "Decide which of them can safely go first, and release that one.",
  };
}
