// Which objects a rule covers, and which of their finalizers it may remove.
import { isNamespace, namespaceRef } from "../kinds.ts";
import { FIELD_MANAGER, RELEASE } from "../marks.ts";
import { finalizerManagers, hasFinalizer, isTerminating, type KubeObject } from "../object.ts";
import { isEmptySelector, selects } from "../selector.ts";
import { parseWhenUnless, type FieldTest } from "./condition.ts";
import { isUsableFinalizer, type Rule } from "./rule.ts";
import type { TargetScope } from "./spec.ts";
import { anyOf, attempt, Unknown, type View } from "./view.ts";

const conditions = new WeakMap<TargetScope, FieldTest | Unknown>();

/** The `when` and `unless` of a scope, parsed once. */
export function conditionOfScope(scope: TargetScope): FieldTest | Unknown {
  if (!conditions.has(scope))
    conditions.set(
      scope,
      attempt(() => parseWhenUnless(scope)),
    );
  return conditions.get(scope)!;
}

export function inScope(scope: TargetScope, object: KubeObject, view: Pick<View, "find">): boolean | Unknown {
  const { selector, namespaceSelector, names } = scope;
  const { name, namespace, labels } = object.metadata;
  if (!selects(selector, labels) || (names && !names.includes(name))) return false;
  const condition = conditionOfScope(scope);
  if (condition instanceof Unknown) return condition;
  if (!condition.holds(object)) return false;
  if (isEmptySelector(namespaceSelector)) return true;
  if (!namespace) return isNamespace(object) && selects(namespaceSelector, labels);
  const found = view.find(namespaceRef(namespace)) ?? new Unknown(`namespace ${namespace} was not found`);
  return found instanceof Unknown ? found : selects(namespaceSelector, found.metadata.labels);
}

/** Whether the object is one of the rule's targets. A `removeOnly` rule covers only objects that have its finalizer. */
export function covers(rule: Rule, object: KubeObject, view: View): boolean | Unknown {
  if (rule.spec.removeOnly && !hasFinalizer(object, rule.finalizer)) return false;
  return inScope(rule.spec.target, object, view);
}

/**
 * The finalizers on this object that the rule may remove. A finalizer that was taken over from another controller
 * belongs to the rule only where the rule covers the object, once covered it, or wrote the finalizer itself.
 */
export function finalizersOwned(
  rule: Rule,
  object: KubeObject,
  view: View,
  fieldManager = FIELD_MANAGER,
): string[] | Unknown {
  if (rule.spec.dryRun) return [];
  const present = [rule.finalizer, rule.mark].filter((finalizer) => hasFinalizer(object, finalizer));
  if (rule.spec.finalizer === undefined || !present.includes(rule.finalizer)) return present;
  const markOnly = present.slice(1);
  if (!isUsableFinalizer(rule.finalizer)) return markOnly;
  // When a removeOnly rule withdraws from a live object, the finalizer stays.
  const pastCounts = !rule.spec.removeOnly || isTerminating(object);
  if (pastCounts && (markOnly.length > 0 || finalizerManagers(object, rule.finalizer).includes(fieldManager)))
    return present;
  // The scope of a rule that is invalid, or already deleted, may never have taken effect.
  const current = rule.problem || rule.withdrawing ? [] : [rule.spec.target];
  const owned = anyOf([...current, ...(pastCounts ? rule.covered : [])], (scope) => inScope(scope, object, view));
  return owned instanceof Unknown ? owned : owned ? present : markOnly;
}

/** Whether this annotation, a list of names with commas between them, names the rule or Protection. */
export function annotationNames(rule: { name: string }, object: KubeObject, annotation: string): boolean {
  return object.metadata.annotations?.[annotation]?.split(",").some((name) => name.trim() === rule.name) ?? false;
}

/** Whether a user has told this rule to let the object go without cleanup. */
export function isReleased(rule: Rule, object: KubeObject): boolean {
  return annotationNames(rule, object, RELEASE);
}
