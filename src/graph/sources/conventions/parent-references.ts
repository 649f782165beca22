import { describe, groupOf, refOf } from "../../../model/object.ts";
import { DELETE_IN_ORDER } from "../../controllers/needs.ts";
import { lacks, needs, type Hold, type Source } from "../../edges.ts";
import { dependencyMissing } from "../../evidence/dependencies.ts";
import { inputsOf } from "../../evidence/mentions.ts";
import { namedByLabels } from "../../evidence/ties.ts";
import type { Problem } from "../../problem.ts";

/**
 * A plug-in's object often finds its settings through a parent in another API group: a label names the parent, and the
 * parent's spec names an object in the plug-in's own group. The plug-in's cleanup likely needs that object.
 */
export const parentReferences = {
  cleanup(graph, object): Hold[] {
    const group = groupOf(object.apiVersion);
    return namedByLabels(graph, object).flatMap(({ object: parent, label }) => {
      const inputs = groupOf(parent.apiVersion) === group ? [] : inputsOf(graph, parent);
      return inputs.flatMap(({ ref, explicit }): Hold[] => {
        if (!explicit || groupOf(ref.apiVersion) !== group || ref.kind === object.kind) return [];
        const evidence = `its label ${label} names ${describe(parent)}, whose spec names ${describe(ref)}`;
        const needed = graph.find(ref);
        if (!needed) {
          const problem = { ...dependencyMissing(graph, ref, evidence), via: [refOf(parent)] };
          return graph.isComplete(ref, ref.namespace) ? [lacks(problem)] : [];
        }
        const summary = `its cleanup may need the ${ref.kind} that this delete removes at the same time`;
        const problem: Problem = { code: "DependencyDeleted", summary, evidence: [evidence], remedy: DELETE_IN_ORDER };
        return [needs([[needed]], () => problem, { orderedByOwner: true })];
      });
    });
  },
} satisfies Source;
