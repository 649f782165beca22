import { definitionOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { kubectl } from "../commands.ts";
import type { Hazard } from "./hazard.ts";
import { ownerRef, ownerReferencesIn } from "./owner-references.ts";

/** The collector asks for an owner in the very version that the reference names. */
export function* ownerNotServed(graph: Graph): Generator<Hazard> {
  for (const found of ownerReferencesIn(graph)) {
    const { object, reference } = found;
    const served = graph.resource(reference);
    // Files say what is served only of the kinds that they define.
    const defined =
      served && !graph.serves(reference) && graph.snapshot.origin !== "cluster" && definitionOf(graph, served);
    if (!defined && (found.state !== "unresolvable" || found.problem === "namespaced-owner")) continue;
    const index = object.metadata.ownerReferences!.indexOf(reference);
    const patch = (change: object) => {
      const test = { op: "test", path: `/metadata/ownerReferences/${index}/uid`, value: reference.uid };
      return kubectl(graph, "patch", object, "--type=json", "-p", JSON.stringify([test, change]));
    };
    const owner = graph.byUid(reference.uid);
    const consequence = owner ? "" : ", and with no other owner it is then collected";
    yield {
      code: "OwnerNotServed",
      object,
      related: [ownerRef(reference, owner)],
      message: `it names an owner of kind ${reference.kind} in ${reference.apiVersion}, ${served ? "a version" : "a kind"} that is not served, so it is never collected, whatever other owners it has`,
      remedy: served
        ? `Name the version that is served${consequence}: ${patch({ op: "replace", path: `/metadata/ownerReferences/${index}/apiVersion`, value: served.apiVersion })}`
        : `Delete it if it is a leftover. To keep it, drop the reference: ${patch({ op: "remove", path: `/metadata/ownerReferences/${index}` })}`,
    };
  }
}
