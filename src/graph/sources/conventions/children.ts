import { groupBy } from "../../../model/graph.ts";
import { isGuard } from "../../finalizers.ts";
import { takes, type Edge, type Source } from "../../edges.ts";
import { boundTo } from "../../evidence/mentions.ts";
import { isMadeByControllerOf, labelledWith } from "../../evidence/ties.ts";
import { policyOf } from "./deletion-policy.ts";

/** A cleanup likely deletes the children that have no ownerReference, since the garbage collector cannot find those. */
export const children = {
  cleanup(graph, object, finalizer): Edge[] {
    const policy = policyOf(graph, object);
    if (policy && !policy.deletes) return [];
    // A guard only waits, so it has no cleanup that would look for labels.
    const labelled = (isGuard(graph, object, finalizer) ? [] : labelledWith(graph, object))
      .filter((tie) => isMadeByControllerOf(object, tie.object))
      .map((tie) => ({
        child: tie.object,
        reason: `its label ${tie.label} names a ${object.kind} whose controller made it`,
      }));
    const bound = boundTo(graph, object).map((child) => ({ child, reason: `it is bound to its ${object.kind}` }));
    const unowned = [...labelled, ...bound].filter(({ child }) => !child.metadata.ownerReferences);
    return [...groupBy(unowned, ({ reason }) => reason)].map(([reason, group]) =>
      takes(
        object,
        group.map(({ child }) => child),
        { route: "controller", unsure: true, reason, keep: policy?.keep },
      ),
    );
  },
} satisfies Source;
