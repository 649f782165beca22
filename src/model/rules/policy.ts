import { celAnnotation, celHasFinalizer, celIsReleased, celOrphans, deletePolicy } from "../admission-policy.ts";
import type { PolicyManifests } from "../admission-policy.ts";
import type { ApiResource } from "../kinds.ts";
import {
  FOREGROUND_FINALIZER,
  ORPHAN,
  ORPHAN_FINALIZER,
  orphansByDefault,
  RELEASE,
  type Propagation,
} from "../marks.ts";
import { groupKind, groupOf, hasFinalizer, isTerminating, type KubeObject, type OwnerReference } from "../object.ts";
import { childAt, elementsOf } from "../path.ts";
import { isReleased } from "./coverage.ts";
import type { Rule } from "./rule.ts";
import { RULE_LABEL } from "./spec.ts";

export function policyName(rule: { name: string }): string {
  return `lastrites-${rule.name}`;
}

/** Changes whenever the policy or its binding is edited, removed or made again. */
export function policyVersion(policy: KubeObject | undefined, binding: KubeObject | undefined): string {
  return [policy, binding].map((one) => (one ? `${one.metadata.uid}/${one.metadata.generation}` : "missing")).join(" ");
}

/** Always true. The first release deletes nothing under a policy with a match condition, and it ignores `when` and `unless`. */
const STOPS_FIRST_RELEASE = { name: "lastrites.dev/needs-when-and-unless", expression: "true" };

/** The field by which someone else has exempted deletes from our policy or binding. Applying ours would not undo that. */
export function foreignExemption(object: KubeObject | undefined): string | undefined {
  const spec = childAt(object, "spec");
  const isForeign = (condition: unknown) => childAt(condition, "name") !== STOPS_FIRST_RELEASE.name;
  if (elementsOf(childAt(spec, "matchConditions")).some(isForeign)) return "matchConditions";
  return childAt(spec, "matchResources") ? "matchResources" : undefined;
}

const inUseMessage = ({ name }: Rule) =>
  `it is in use: DeletionRule ${name} refuses its deletion while it has dependents. ` +
  `Delete those first ("kubectl lastrites plan" names them), or annotate it ${RELEASE}=${name}`;

const orphanMessage = ({ name }: Rule) =>
  `DeletionRule ${name} deletes its dependents, and could miss that this delete is to orphan them. ` +
  `To keep them, annotate it ${ORPHAN}=true and delete it again; to delete them, pass --cascade=background`;

/** What the rule's admission policy answers to a DELETE of this object, if it refuses. It must agree with `policyOf`. */
export function refusal(rule: Rule, target: KubeObject, propagation: Propagation | undefined): string | undefined {
  if (isReleased(rule, target)) return undefined;
  // The operator leaves the policy and the marks of an invalid rule as they were.
  if ((rule.refuses || rule.problem) && hasFinalizer(target, rule.mark) && !isTerminating(target))
    return inUseMessage(rule);
  const byDefault = orphansByDefault(target) && !hasFinalizer(target, FOREGROUND_FINALIZER);
  const orphans = propagation ? propagation === "Orphan" : byDefault || hasFinalizer(target, ORPHAN_FINALIZER);
  const unmarked = target.metadata.annotations?.[ORPHAN] !== "true";
  return rule.cascades && orphans && unmarked && hasFinalizer(target, rule.finalizer) ? orphanMessage(rule) : undefined;
}

/** The policy and binding that a rule with `Refuse` or `Cascade` needs. */
export function policyOf(rule: Rule, resource: ApiResource, owner?: OwnerReference): PolicyManifests {
  const refuseIf = (condition: string, message: string) => ({
    expression: `request.operation != "DELETE" || !(${condition}) || ${celIsReleased(rule.name)}`,
    message,
  });
  // A namespace's sweep of a kind stops at the first refusal, so it would never reach a dependent of the target's own kind.
  const ownKind = rule.entries.some((entry) => entry.onDelete === "Refuse" && groupKind(entry) === groupKind(resource));
  const swept =
    ownKind && resource.namespaced
      ? " && !(namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp))"
      : "";
  const inUse = `${celHasFinalizer(rule.mark)} && !has(oldObject.metadata.deletionTimestamp)${swept}`;
  const orphans = `${celHasFinalizer(rule.finalizer)} && (${celOrphans(orphansByDefault(resource))}) && ${celAnnotation(ORPHAN)} != "true"`;
  const validations = [
    ...(rule.refuses ? [refuseIf(inUse, inUseMessage(rule))] : []),
    ...(rule.cascades ? [refuseIf(orphans, orphanMessage(rule))] : []),
  ];
  const conditional = [rule.spec.target, ...(rule.spec.dependents ?? [])].some(({ when, unless }) => when ?? unless);
  return deletePolicy(
    { name: policyName(rule), labels: { [RULE_LABEL]: rule.name }, ownerReferences: owner && [owner] },
    [{ group: groupOf(resource.apiVersion), plural: resource.plural }],
    { ...(rule.cascades && conditional && { matchConditions: [STOPS_FIRST_RELEASE] }), validations },
  );
}
