import { isNamespace } from "../kinds.ts";
import { FIELD_MANAGER, RELEASE } from "../marks.ts";
import { finalizerManagers, hasFinalizer, type KubeObject } from "../object.ts";
import { isEmptySelector, selects } from "../selector.ts";
import { isUsableFinalizer, type Rule } from "./rule.ts";
import type { TargetScope } from "./spec.ts";
import { namespaceRef, Unknown, type View } from "./view.ts";

export function inScope(
  { selector, namespaceSelector, names }: TargetScope,
  object: KubeObject,
  view: View,
): boolean | Unknown {
  const { name, namespace, labels } = object.metadata;
  if (!selects(selector, labels) || (names && !names.includes(name))) return false;
  if (isEmptySelector(namespaceSelector)) return true;
  if (!namespace) return isNamespace(object) && selects(namespaceSelector, labels);
  const found = view.find(namespaceRef(namespace)) ?? new Unknown(`namespace ${namespace} was not found`);
  return found instanceof Unknown ? found : selects(namespaceSelector, found.metadata.labels);
}

/**
 * The finalizers on this object that are the rule's to remove. One that was taken over from another controller
 * is the rule's only where the rule covers the object, or did, or wrote it.
 */
export function finalizersOwned(
  rule: Rule,
  object: KubeObject,
  view: View,
  fieldManager = FIELD_MANAGER,
): string[] | Unknown {
  const present = [rule.finalizer, rule.mark].filter((finalizer) => hasFinalizer(object, finalizer));
  if (rule.spec.finalizer === undefined || !present.includes(rule.finalizer)) return present;
  if (!isUsableFinalizer(rule.finalizer)) return present.slice(1);
  if (present.length > 1 || finalizerManagers(object, rule.finalizer).includes(fieldManager)) return present;
  // A scope that never took effect, because the rule was invalid or already deleted, has covered nothing.
  const scopes = rule.problem || rule.withdrawing ? rule.covered : [rule.spec.target, ...rule.covered];
  const answers = scopes.map((scope) => inScope(scope, object, view));
  return answers.includes(true) ? present : (answers.find((answer) => answer instanceof Unknown) ?? []);
}

/**
 * Whether the rule deletes for this target. Carrying the finalizer is not enough, since anyone can write one. The
 * target's own labels are left out: they can change once it is terminating, and it must still be seen through.
 */
export function mayCascade(rule: Rule, target: KubeObject, view: View): boolean | Unknown {
  const answers = [rule.spec.target, ...rule.covered].map(({ names, namespaceSelector }) =>
    inScope({ names, namespaceSelector }, target, view),
  );
  return answers.includes(true) || (answers.find((answer) => answer instanceof Unknown) ?? false);
}

/** Whether a user has told this rule to let the object go without cleanup. */
export function isReleased(rule: Rule, object: KubeObject): boolean {
  return object.metadata.annotations?.[RELEASE]?.split(",").some((name) => name.trim() === rule.name) ?? false;
}
