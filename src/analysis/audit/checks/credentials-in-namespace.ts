import type { Graph } from "../../../model/graph.ts";
import { describe, groupKind } from "../../../model/object.ts";
import { credentialsIn } from "../credentials.ts";
import { canBeDeleted, isHeldByOthers } from "../finalized.ts";
import type { Hazard } from "../hazard.ts";
import { isKeptFor, pinsNamespace, safeguard } from "../rules.ts";

/** A namespace deletes its Secrets along with the objects whose cleanup needs them. */
export function* credentialsInNamespace(graph: Graph): Generator<Hazard> {
  for (const { object, secret: ref, path } of credentialsIn(graph)) {
    const { namespace } = object.metadata;
    const secret = graph.find(ref);
    if (!secret || !canBeDeleted(namespace) || ref.namespace !== namespace) continue;
    const isOutput = secret.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid);
    if (isOutput || isHeldByOthers(secret) || isKeptFor(graph, secret, object) || pinsNamespace(graph, object))
      continue;
    yield {
      code: "CredentialsInNamespace",
      object,
      related: [ref],
      confidence: "likely",
      likeness: `${groupKind(object)} ${path}`,
      message: `deleting namespace ${namespace} can hang: it takes ${describe(ref)} at once, which ${path} names and its cleanup may need`,
      remedy: "Keep the Secret until such objects are gone, with a DeletionRule, or delete them before the namespace.",
      safeguards: safeguard(secret, object, "Wait", { fields: { [path]: "$(name)" } }),
    };
  }
}
