import { POLICY_KINDS } from "../../model/admission.ts";
import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import { isTerminating } from "../../model/object.ts";
import type { Protection } from "../../model/protection/protection.ts";
import { protectionPolicyName } from "../../model/protection/refuse-policy.ts";
import { binOf } from "../../model/protection/retain-marks.ts";
import { VOLUME } from "../../model/volumes.ts";
import { PROTECTION, type StoredProtection } from "../../model/protection/spec.ts";
import { kubectl } from "../commands.ts";
import { coverIn, protectionsIn } from "../protection/index.ts";
import type { Hazard } from "./hazard.ts";

/** A Protection that is invalid, that the operator cannot enforce, or that has no target. */
export function* protectionHazards(graph: Graph): Generator<Hazard> {
  const compiled = new Map(protectionsIn(graph).map(({ object, protection }) => [object, protection]));
  for (const object of graph.ofKind(PROTECTION).filter((one) => !isTerminating(one))) {
    const protection = compiled.get(object);
    const problem = protection ? whyNotReady(graph, object, protection) : "its target needs an apiVersion and a kind";
    if (problem) {
      yield {
        code: "ProtectionNotReady",
        object,
        reaches: (namespace) => Boolean(protection && graph.ofKind(protection.spec.target, namespace).length > 0),
        message: `it may not protect its targets: ${problem}`,
        remedy: "Mend what the message names, and check that the operator runs.",
      };
    } else if (protection && coversNothing(graph, protection)) {
      yield {
        code: "ProtectionCoversNothing",
        object,
        message: `it protects nothing: no live ${protection.spec.target.kind} matches its target without being released`,
        remedy: `Check its names and selectors or, if it is no longer needed: ${kubectl(graph, "delete", object)}`,
      };
    }
  }
}

function whyNotReady(graph: Graph, object: StoredProtection, protection: Protection): string | undefined {
  const ready = conditionOf(object, "Ready");
  if (protection.problem || !ready) return protection.problem;
  if (ready.status !== "True") return formatCondition(ready);
  const name = protectionPolicyName(protection.name);
  const kinds = protection.onDelete === "Refuse" && object.metadata.resourceVersion ? POLICY_KINDS : [];
  const missing = kinds.find((kind) => graph.isComplete(kind) && !graph.find({ ...kind, name }));
  return missing && `its ${missing.kind} ${name} is missing`;
}

/** Only a full list proves it, so files never do. */
function coversNothing(graph: Graph, protection: Protection): boolean {
  const isRead = [protection.spec.target, NAMESPACE].every((kind) => graph.isComplete(kind));
  const keepsVolume = binOf(graph.ofKind(VOLUME)).some(({ protections }) => protections.includes(protection.name));
  return isRead && !keepsVolume && coverIn(graph, protection).targets.size === 0;
}
