import type { Graph } from "../../../model/graph.ts";
import { describe, refOf, type KubeObject } from "../../../model/object.ts";
import { blockingDependents } from "../../../model/ownership.ts";
import { sample } from "../../../model/words.ts";
import { kubectl } from "../../why/finding.ts";
import { circlesIn } from "../circles.ts";
import type { Hazard } from "../hazard.ts";
import { referencesIn } from "../owners.ts";

/** Owners that block each other. */
export function* ownerCycle(graph: Graph): Generator<Hazard> {
  const blocking = referencesIn(graph).filter(({ reference }) => reference.blockOwnerDeletion);
  const starts = blocking.map(({ object }) => object);
  for (const circle of circlesIn(starts, (owner) => blockingDependents(graph, owner))) {
    const [object, ...others] = circle as [KubeObject, ...KubeObject[]];
    const uids = new Set(circle.map(({ metadata }) => metadata.uid));
    const index = object.metadata.ownerReferences!.findIndex((ref) => ref.blockOwnerDeletion && uids.has(ref.uid));
    const patch = [{ op: "replace", path: `/metadata/ownerReferences/${index}/blockOwnerDeletion`, value: false }];
    yield {
      code: "OwnerCycle",
      object,
      related: others.map(refOf),
      likeness: String(others.length === 0),
      message:
        others.length === 0
          ? "it is its own owner, with blockOwnerDeletion, so a foreground delete waits for ever"
          : `it and ${sample(others.map(describe))} own each other with blockOwnerDeletion, so foreground deletes of them can wait for each other for ever`,
      remedy: `Let one reference stop blocking: ${kubectl(graph, "patch", object, "--type=json", "-p", JSON.stringify(patch))}`,
    };
  }
}
