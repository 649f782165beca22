import type { Graph } from "../../model/graph.ts";
import { isAutoCreated, NAMESPACE } from "../../model/kinds.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { isCollectable, sweptFrom } from "../../model/ownership.ts";
import { count, sample } from "../../model/words.ts";
import { kubectlCommand } from "../commands.ts";
import { lacks, remark, type Lacks, type WriteSource } from "../edges.ts";
import type { Problem } from "../problem.ts";

/** An object that is stored in a namespace which no longer exists cannot be updated. */
export const forcedNamespace: WriteSource = {
  write: (graph, object, { operation }) => (operation === "UPDATE" ? holdsOn(graph, object) : []),

  // With a finalizer, the update that would remove it says the same.
  edges: (graph, object) =>
    isTerminating(object) && !object.metadata.finalizers?.length
      ? holdsOn(graph, object).map(({ problem }) => remark(problem))
      : [],

  overdue: holdsOn,

  *hazards(graph) {
    // Events expire by themselves.
    for (const object of graph.snapshot.objects.filter(isCollectable)) {
      for (const { problem } of holdsOn(graph, object)) {
        yield {
          code: "NamespaceLeftover",
          object,
          related: [problem.culprit!],
          message: `namespace ${object.metadata.namespace} was forced away, and it is still stored: it cannot be updated, and whoever next creates that namespace inherits it`,
          remedy: problem.remedy,
        };
      }
    }
  },
};

/** The namespaces that exist. Undefined where absence proves nothing: files may simply leave a Namespace out. */
const namespacesIn = perGraph((graph) =>
  graph.snapshot.origin === "cluster" && graph.isComplete(NAMESPACE)
    ? new Set(graph.ofKind(NAMESPACE).map(({ metadata }) => metadata.name))
    : undefined,
);

const problems = perKey<Problem>();

function holdsOn(graph: Graph, { metadata: { namespace: name } }: KubeObject): Lacks[] {
  if (!name || (namespacesIn(graph)?.has(name) ?? true)) return [];
  const problem = problems(graph, name, () => {
    const left = sweptFrom(graph, name).sort(
      (a, b) => Number(isAutoCreated(refOf(a))) - Number(isAutoCreated(refOf(b))),
    );
    const names = left.slice(0, 3).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    return {
      code: "NamespaceForced",
      culprit: { ...NAMESPACE, name },
      summary: `namespace ${name} was forced away with its contents still in it, and they can no longer be updated`,
      evidence: [
        `the Namespace does not exist, yet it holds ${count(left.length, "object")}: ${sample(names, 2, left.length)}`,
        "whoever next creates a namespace of that name inherits them",
      ],
      remedy: `Make the namespace again, let any finalizers be dealt with, then delete it normally: ${kubectlCommand(graph, "create", "namespace", name)}`,
    };
  });
  return [lacks(problem)];
}
