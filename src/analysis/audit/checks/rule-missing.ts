import type { Graph } from "../../../model/graph.ts";
import { FIELD_MANAGER } from "../../../model/marks.ts";
import { MIRROR, KUBECONFIG_PREFIX } from "../../../model/mirror.ts";
import { describe, finalizerManagers, type Ref } from "../../../model/object.ts";
import { DELETION_RULE, FINALIZER_PREFIX, IN_USE_PREFIX } from "../../../model/rules/spec.ts";
import { isDeployTool } from "../../../graph/controllers/names.ts";
import type { Hazard } from "../hazard.ts";
import { rulesOn } from "../rules.ts";

const NAMED = [
  [FINALIZER_PREFIX, DELETION_RULE],
  [IN_USE_PREFIX, DELETION_RULE],
  [KUBECONFIG_PREFIX, MIRROR],
] as const;

/** A finalizer of ours whose rule or Mirror was removed before it could withdraw. */
export function* ruleMissing(graph: Graph): Generator<Hazard> {
  if (graph.snapshot.origin !== "cluster") return;
  for (const object of graph.snapshot.objects) {
    for (const finalizer of new Set(object.metadata.finalizers)) {
      const [prefix, kind] = NAMED.find(([start]) => finalizer.startsWith(start)) ?? [];
      if (!prefix || !kind || (graph.resource(kind) && !graph.isComplete(kind))) continue;
      const source: Ref = { ...kind, name: finalizer.slice(prefix.length) };
      const exists =
        kind === MIRROR ? graph.find(source) : rulesOn(graph, object).some(({ rule }) => rule.name === source.name);
      // A program on the library enforces rules that are in its code, and signs with its own name.
      const inCode = finalizerManagers(object, finalizer).some(
        (manager) => manager !== FIELD_MANAGER && !isDeployTool(manager),
      );
      if (exists || inCode) continue;
      yield {
        code: "RuleMissing",
        object,
        related: [source],
        likeness: describe(source),
        message: `nobody will remove its finalizer ${finalizer}: there is no ${describe(source)} for it`,
        remedy: `Apply the ${kind.kind} again with the operator running. If it is no longer wanted, delete it then, and it withdraws.`,
      };
    }
  }
}
