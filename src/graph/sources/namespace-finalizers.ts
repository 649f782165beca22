import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { describeSome, isTerminating, type KubeObject } from "../../model/object.ts";
import { sweptFrom } from "../../model/ownership.ts";
import { childAt } from "../../model/path.ts";
import { isEmptiedFirst, namespaceFinalizers, SWEEP_FINALIZER } from "../../model/propagation.ts";
import { count } from "../../model/words.ts";
import { DEPLOYMENT } from "../../model/workloads.ts";
import { kubectlCommand } from "../commands.ts";
import { controllerOf } from "../controllers/find.ts";
import { controllerNeeds } from "../controllers/needs.ts";
import { lacks, type Hold, type Lacks, type Source } from "../edges.ts";
import { isHosted } from "../finalizers.ts";
import type { Problem } from "../problem.ts";

export const STRANDED = "what is in the namespace stays in storage, and whoever next uses the name inherits it";

/** A Namespace has a second list, `spec.finalizers`. Kubernetes removes only its own entry, and only from that list. */
export const namespaceFinalizerList: Source = {
  edges(graph, namespace) {
    if (!isNamespace(namespace)) return [];
    const foreign = namespaceFinalizers(namespace).filter((name) => name !== SWEEP_FINALIZER);
    return [...notSwept(graph, namespace), ...foreign.flatMap((name) => foreignEntry(graph, namespace, name))];
  },

  // Validation accepts the name in any object's `metadata.finalizers` too.
  finalizer(_, __, finalizer) {
    if (finalizer !== SWEEP_FINALIZER) return [];
    const problem: Problem = {
      code: "ControllerMissing",
      summary: "Kubernetes removes it only from a Namespace's spec.finalizers, and this one is in metadata.finalizers",
      remedy: "Remove it from metadata.finalizers, and from the manifest that put it there.",
    };
    return [lacks(problem, { hazard: "ControllerUnknown" })];
  },
};

function foreignEntry(graph: Graph, namespace: KubeObject, finalizer: string): Hold[] {
  const controller = controllerOf(graph, namespace, finalizer);
  const problem: Problem = {
    code: "NamespaceFinalizer",
    summary: "it stands in spec.finalizers, where Kubernetes removes only its own entry",
    evidence: ["that list changes only through the finalize subresource: a patch or an edit is accepted and ignored"],
    remedy:
      "Run the controller that added it. If that is gone for good, remove this one entry through the finalize subresource.",
  };
  const runs = controller.state === "running" || controller.state === "outside";
  const hazard = !runs && !isHosted(finalizer) && graph.isComplete(DEPLOYMENT) ? "ControllerUnknown" : undefined;
  return [
    ...controllerNeeds(graph, namespace, finalizer, controller),
    lacks(problem, { finalizer, outlook: runs ? "passes" : "mayHang", hazard }),
  ];
}

function notSwept(graph: Graph, namespace: KubeObject): Lacks[] {
  if (isEmptiedFirst(namespace) || graph.snapshot.origin === "manifests") return [];
  const { name, finalizers = [] } = namespace.metadata;
  const left = sweptFrom(graph, name);
  const terminating = isTerminating(namespace);
  if (terminating && left.length === 0 && finalizers.length + namespaceFinalizers(namespace).length > 0) return [];
  const finalize = kubectlCommand(
    graph,
    "replace",
    "--raw",
    `/api/v1/namespaces/${name}/finalize`,
    "-f",
    "namespace.json",
  );
  const problem: Problem = {
    code: "NamespaceNotSwept",
    summary: `"${SWEEP_FINALIZER}" was taken out of spec.finalizers, so nothing empties or removes the namespace`,
    evidence: left.length > 0 ? [`it still holds ${count(left.length, "object")}: ${describeSome(left)}`] : [],
    remedy: !terminating
      ? `Save it as JSON, put "${SWEEP_FINALIZER}" back in spec.finalizers, and then: ${finalize}`
      : left.length > 0
        ? `Put "${SWEEP_FINALIZER}" back through the finalize subresource. Do not delete the namespace again: that would strand its contents.`
        : "It is empty: delete it again.",
    ...(left.length > 0 && { forcing: STRANDED }),
  };
  // A second DELETE removes the namespace. A dump that was saved without `status` may have lost `spec.finalizers` too.
  const hazard = childAt(childAt(namespace, "status"), "phase") === "Active" ? "NamespaceNotSwept" : undefined;
  return [lacks(problem, { outlook: terminating ? "passes" : "mayHang", hazard })];
}
