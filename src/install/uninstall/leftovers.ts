import { isMirrorFinalizer, KUBECONFIG_PREFIX, MIRROR_FINALIZER, parseSourceFinalizer } from "../../model/mirror.ts";
import { groupKind, type KubeObject, type Stored } from "../../model/object.ts";
import { finalizersOwned } from "../../model/rules/coverage.ts";
import { compileRule } from "../../model/rules/rule.ts";
import { FINALIZER_PREFIX, IN_USE_PREFIX, RULE_FINALIZER, type DeletionRule } from "../../model/rules/spec.ts";
import { Unknown, type View } from "../../model/rules/view.ts";

/** Finalizers are removed in this order, so that an interrupted run leaves everything that the next run needs. */
export type FinalizerStage = "targets" | "credentials" | "rules";

export function stageOf(finalizer: string): FinalizerStage {
  if (finalizer.startsWith(KUBECONFIG_PREFIX)) return "credentials";
  return finalizer === RULE_FINALIZER || finalizer === MIRROR_FINALIZER ? "rules" : "targets";
}

/**
 * Tells which finalizers on an object of this cluster are this installation's, whether or not their rule still exists.
 * `cluster` is the uid of `kube-system`. If this cluster is a hub, finalizers that name another cluster are not ours.
 */
export function ownFinalizers(
  rules: readonly Stored<DeletionRule>[],
  cluster: string | undefined,
  find: View["find"],
): (object: KubeObject) => string[] | Unknown {
  const view: View = { find, dependents: () => [], targets: () => [] };
  const takeovers = rules
    .filter(({ spec }) => spec.finalizer !== undefined)
    // Compiled as withdrawing, so that only the scopes in `status.covered` count: no other scope has taken effect.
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
