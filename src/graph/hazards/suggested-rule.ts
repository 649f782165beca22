import { sha256 } from "../../model/digest.ts";
import { NAMESPACE_NAME_LABEL } from "../../model/kinds.ts";
import type { Ref } from "../../model/object.ts";
import { DELETION_RULE, type DependentSpec, type RuleSpec } from "../../model/rules/spec.ts";

export interface SuggestedRule {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: RuleSpec;
}

/** A DeletionRule for exactly these targets. They are of one kind and, if they are namespaced, have one name. */
export function ruleFor(targets: Ref[], dependent: DependentSpec): SuggestedRule {
  const { apiVersion, kind, namespace, name } = targets[0]!;
  const values = targets.map((target) => target.namespace ?? target.name);
  const scope = namespace
    ? {
        names: [name],
        namespaceSelector: { matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: "In" as const, values }] },
      }
    : { names: values };
  const spec = { target: { apiVersion, kind, ...scope }, dependents: [dependent] };
  // A later suggestion for other objects must not replace this rule, so the name has a hash of the whole spec.
  const digest = sha256(JSON.stringify(spec)).slice(0, 8);
  const words = `${kind}-${dependent.onDelete === "Cascade" ? "takes" : "outlives"}-${dependent.kind}`;
  const readable = words.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return { ...DELETION_RULE, metadata: { name: `${readable.slice(0, 54)}-${digest}` }, spec };
}
