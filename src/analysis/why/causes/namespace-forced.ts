import type { Graph } from "../../../model/graph.ts";
import { NAMESPACE } from "../../../model/kinds.ts";
import { perKey } from "../../../model/memo.ts";
import { type KubeObject } from "../../../model/object.ts";
import { count, sample, shellCommand } from "../../../model/words.ts";
import type { Finding } from "../finding.ts";
import { sweptFrom } from "./namespace.ts";

const findings = perKey<Omit<Finding, "object">>();

/** The object is stored in a namespace that no longer exists, where every update is refused. */
export function namespaceForced(graph: Graph, object: KubeObject): Finding[] {
  const name = object.metadata.namespace;
  // Files may simply leave the Namespace out.
  if (!name || graph.snapshot.origin !== "cluster") return [];
  if (graph.find({ ...NAMESPACE, name }) || !graph.isComplete(NAMESPACE)) return [];
  const finding = findings(graph, name, () => {
    const left = sweptFrom(graph, name);
    return {
      code: "NamespaceForced",
      culprit: { ...NAMESPACE, name },
      confidence: "certain",
      summary: `namespace ${name} was forced away with its contents still in it, and they can no longer be updated`,
      evidence: [
        `the Namespace does not exist, yet it holds ${count(left.length, "object")}: ${sample(
          left.slice(0, 3).map(({ kind, metadata }) => `${kind} ${metadata.name}`),
          2,
          left.length,
        )}`,
        "whoever next creates a namespace of that name inherits them",
      ],
      remedy: `Make the namespace again, let any finalizers be dealt with, then delete it normally: ${shellCommand("kubectl", "create", "namespace", name)}`,
    };
  });
  return [{ ...finding, object }];
}
