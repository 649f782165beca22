import type { Graph } from "../../model/graph.ts";
import { describe, groupKind, isTerminating, refOf } from "../../model/object.ts";
import type { Hazard } from "./hazard.ts";
import { ownerReferencesIn } from "./owner-references.ts";

/** The collector looks for an owner only in the dependent's namespace. */
export function* ownerInOtherNamespace(graph: Graph): Generator<Hazard> {
  const files = graph.snapshot.origin === "manifests";
  // A manifest cannot know its owner's uid, so in manifests the owner is found by name.
  const byName = new Map(
    files ? graph.snapshot.objects.map((one) => [`${groupKind(one)}/${one.metadata.name}`, one]) : [],
  );
  for (const found of ownerReferencesIn(graph)) {
    const { object, reference } = found;
    const guess = found.state === "unknown" ? byName.get(`${groupKind(reference)}/${reference.name}`) : undefined;
    const owner = found.state === "wrong-namespace" ? found.owner : guess;
    if (!owner) continue;
    const doomed = isTerminating(object) ? "and is deleting it" : "and deletes it unless another owner keeps it";
    yield {
      code: "OwnerInOtherNamespace",
      object,
      related: [refOf(owner)],
      confidence: guess ? "likely" : "certain",
      likeness: reference.kind,
      message: `its owner ${describe(owner)} is in another namespace, so the garbage collector takes that owner for gone, ${doomed}`,
      remedy:
        "Remove the ownerReference. Label the object with its owner's uid instead, and let a DeletionRule with Cascade take it.",
    };
  }
}
