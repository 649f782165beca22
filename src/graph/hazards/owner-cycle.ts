import { cyclesIn } from "../../model/cycles.ts";
import type { Graph } from "../../model/graph.ts";
import { describeSome, refOf, type KubeObject } from "../../model/object.ts";
import { blockingDependents } from "../../model/ownership.ts";
import { unblocking } from "../sources/garbage-collector.ts";
import type { Hazard } from "./hazard.ts";
import { ownerReferencesIn } from "./owner-references.ts";

/** Owners that block each other. */
export function* ownerCycle(graph: Graph): Generator<Hazard> {
  const blocking = ownerReferencesIn(graph).filter(({ reference }) => reference.blockOwnerDeletion);
  const starts = blocking.map(({ object }) => object);
  for (const cycle of cyclesIn(starts, (owner) => blockingDependents(graph, owner))) {
    const [object, ...others] = cycle as [KubeObject, ...KubeObject[]];
    const members = new Map(cycle.map((one) => [one.metadata.uid, one]));
    const reference = object.metadata.ownerReferences!.find((one) => one.blockOwnerDeletion && members.has(one.uid))!;
    const owner = members.get(reference.uid)!;
    yield {
      code: "OwnerCycle",
      object,
      related: others.map(refOf),
      likeness: String(others.length === 0),
      message:
        others.length === 0
          ? "it is its own owner, with blockOwnerDeletion, so a foreground delete waits for ever"
          : `it and ${describeSome(others)} own each other with blockOwnerDeletion, so foreground deletes of them can wait for each other for ever`,
      remedy: unblocking(graph, object, owner).remedy,
    };
  }
}
