import type { Graph } from "../../model/graph.ts";
import { CRD, NAMESPACE } from "../../model/kinds.ts";
import { describe, groupKind } from "../../model/object.ts";
import { VOLUME } from "../../model/volumes.ts";
import { kubectl } from "../commands.ts";
import type { Hazard } from "./hazard.ts";
import { ownerRef, ownerReferencesIn } from "./owner-references.ts";
import { isRuleDependent, safeguard } from "./rules.ts";

/** Kinds whose deletion destroys much else, so no `Cascade` rule is suggested for them. */
const NEVER_CASCADED = [NAMESPACE, CRD, VOLUME].map(groupKind);

/** A cluster-scoped object has no namespace in which the collector could look its owner up. */
export function* namespacedOwner(graph: Graph): Generator<Hazard> {
  for (const found of ownerReferencesIn(graph)) {
    if (found.state !== "unresolvable" || found.problem !== "namespaced-owner") continue;
    const { object, reference, owner } = found;
    if (owner && isRuleDependent(graph, owner, object, "Cascade")) continue;
    const base = { code: "NamespacedOwner", object, related: [ownerRef(reference, owner)] } as const;
    if (!owner && graph.isComplete(reference)) {
      yield {
        ...base,
        likeness: `gone ${reference.kind}`,
        message: `it has outlived its owner, ${reference.kind} ${reference.name}: the garbage collector never collects a cluster-scoped object with a namespaced owner`,
        remedy: `If nothing else needs it: ${kubectl(graph, "delete", object)}`,
      };
      continue;
    }
    const hang = reference.blockOwnerDeletion ? ", and a foreground delete of the owner will hang" : "";
    const byUid = { fields: { ".metadata.ownerReferences[*].uid": "$(uid)" } };
    const simple =
      owner && object.metadata.ownerReferences?.length === 1 && !NEVER_CASCADED.includes(groupKind(object));
    yield {
      ...base,
      likeness: reference.kind,
      message: `it is cluster-scoped and its owner ${describe(ownerRef(reference, owner))} is namespaced, so it will never be collected${hang}`,
      remedy: "Give it a cluster-scoped owner, such as the Namespace, or let a DeletionRule with Cascade take it.",
      safeguards: simple ? safeguard(owner, object, "Cascade", byUid) : [],
    };
  }
}
