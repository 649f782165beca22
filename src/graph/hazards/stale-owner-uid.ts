import type { Graph } from "../../model/graph.ts";
import { describe, isTerminating, refOf } from "../../model/object.ts";
import { kubectl } from "../commands.ts";
import { unintended } from "../sources/unintended-deletion.ts";
import type { Hazard } from "./hazard.ts";
import { ownerReferencesIn } from "./owner-references.ts";

/** ownerReferences that match an existing owner by name but not by uid, or by uid but not by name. */
export function* staleOwnerUid(graph: Graph): Generator<Hazard> {
  for (const found of ownerReferencesIn(graph)) {
    const owner = found.state === "absent" && (found.renamed ?? found.namesake);
    if (!owner) continue;
    const { object, reference } = found;
    const base = { code: "StaleOwnerUID", object, related: [refOf(owner)], likeness: reference.kind } as const;
    if (isTerminating(object)) {
      const problem = unintended(graph, object);
      if (problem?.reference !== reference) continue;
      const message = `the garbage collector is deleting it: ${problem.evidence!.join("; ")}`;
      yield { ...base, likeness: object.kind, confidence: "likely", message, remedy: problem.remedy };
    } else if (graph.snapshot.origin === "manifests") {
      yield {
        ...base,
        message: `its ownerReference has a fixed uid, and ${describe(owner)} gets a new one when it is created, so the garbage collector will delete it`,
        remedy: "Take the ownerReference out of the manifest: only a program that has read the owner can know its uid.",
      };
    } else {
      const fault = found.renamed
        ? `says ${reference.kind} ${reference.name}, but that uid belongs to ${describe(owner)}`
        : `has uid ${reference.uid}, but ${describe(owner)} has ${owner.metadata.uid}`;
      yield {
        ...base,
        message: `its ownerReference ${fault}, so the garbage collector takes that owner for gone`,
        remedy: `Correct the reference or remove it, before the collector deletes the object: ${kubectl(graph, "edit", object)}`,
      };
    }
  }
}
