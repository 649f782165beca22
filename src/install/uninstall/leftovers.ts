import { isMirrorFinalizer, KUBECONFIG_PREFIX, MIRROR_FINALIZER, parseSourceFinalizer } from "../../model/mirror.ts";
import { groupKind, type KubeObject, type Stored } from "../../model/object.ts";
import { finalizersOwned } from "../../model/rules/coverage.ts";
import { compileRule } from "../../model/rules/rule.ts";
import { FINALIZER_PREFIX, IN_USE_PREFIX, RULE_FINALIZER, type DeletionRule } from "../../model/rules/spec.ts";
import { Unknown, type View } from "../../model/rules/view.ts";

/** Finalizers come off in this order, so that a run that is cut short leaves all that the next one needs. */
export type Stage = "targets" | "credentials" | "rules";

export function stageOf(finalizer: string): Stage {
  if (finalizer.startsWith(KUBECONFIG_PREFIX)) return "credentials";
  return finalizer === RULE_FINALIZER || finalizer === MIRROR_FINALIZER ? "rules" : "targets";
}

/**
 * Tells which finalizers on an object of this cluster are this installation's, whether or not their rule still exists.
 * `cluster` is the uid of `kube-system`: where this cluster is a hub, its members' finalizers are theirs.
 */
export function ownFinalizers(
  rules: readonly Stored<DeletionRule>[],
  cluster: string | undefined,
  find: View["find"],
): (object: KubeObject) => string[] | Unknown {
  const view: View = { find, dependents: () => [], targets: () => [], wasOrphaning: () => false };
  const takeovers = rules
    .filter(({ spec }) => spec.finalizer !== undefined)
    // As withdrawing, since only a scope that is on record has ever taken effect.
    .map(({ metadata: { name }, spec, status }) =>
      compileRule({ name, spec, withdrawing: true, covered: status?.covered }, () => undefined),
    );

  function hasOurName(finalizer: string): boolean {
    const source = parseSourceFinalizer(finalizer);
    if (source) return cluster?.startsWith(source.cluster) ?? false;
    if (isMirrorFinalizer(finalizer)) return stageOf(finalizer) !== "targets";
    return finalizer === RULE_FINALIZER || [FINALIZER_PREFIX, IN_USE_PREFIX].some((one) => finalizer.startsWith(one));
  }

  return (object) => {
    const ours = new Set(object.metadata.finalizers?.filter(hasOurName));
    for (const rule of takeovers.filter(({ target }) => groupKind(target) === groupKind(object))) {
      const owned = finalizersOwned(rule, object, view);
      if (owned instanceof Unknown) return owned;
      for (const finalizer of owned) ours.add(finalizer);
    }
    return [...ours];
  };
}
