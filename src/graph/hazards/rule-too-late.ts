import type { Graph } from "../../model/graph.ts";
import { isCrd, isNamespace, resourceName } from "../../model/kinds.ts";
import { groupKind } from "../../model/object.ts";
import { isMeta } from "../../model/rules/clause.ts";
import type { DependentEntry, Rule } from "../../model/rules/rule.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { enforcedIn } from "../rules.ts";
import type { Hazard } from "./hazard.ts";

/** What is lost as soon as the delete is accepted, which no finalizer can put off. */
function lossOf({ target, spec }: Rule, entry: DependentEntry, graph: Graph): string | undefined {
  if (groupKind(target) === groupKind(SERVICE_ACCOUNT)) return "a deleted ServiceAccount's tokens die within a minute";
  const inside =
    entry.namespaced && entry.clauses.every(({ namespace }) => namespace?.length === 1 && isMeta(namespace[0], "name"));
  if (isNamespace(target) && inside) return "a deleted Namespace loses its contents at once";
  const resource = graph.resource(entry);
  const own = isCrd(target) && resource && spec.target.names?.includes(resourceName(resource));
  return own ? "a deleted CRD loses its instances at once" : undefined;
}

/** Rules with `Wait` on a target whose deletion does its harm at once, whatever finalizer the target has. */
export function* ruleTooLate(graph: Graph): Generator<Hazard> {
  for (const { rule, object } of enforcedIn(graph)) {
    // Ahead of a Cascade, a Wait states an order and is not meant to protect.
    if (rule.cascades || rule.withdrawing) continue;
    for (const [index, entry] of rule.entries.entries()) {
      const loss = entry.onDelete === "Wait" && lossOf(rule, entry, graph);
      if (!loss) continue;
      yield {
        code: "RuleTooLate",
        object,
        message: `its Wait for each ${entry.kind} protects nothing: ${loss}, whatever finalizer holds it`,
        remedy: `Set dependents[${index}].onDelete to Refuse.`,
      };
    }
  }
}
