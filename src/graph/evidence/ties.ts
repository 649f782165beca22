// How other objects are tied to a custom resource. A child is made by the resource's controller, and goes with the
// resource. A user is made by somebody else, and needs the resource.
import { isSameProduct } from "../../model/conventions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isBuiltIn, type ApiResource } from "../../model/kinds.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { groupOf, isOwnedBy, isTerminating, type KubeObject } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";
import { CLAIM } from "../../model/volumes.ts";
import { writersOf } from "../controllers/names.ts";
import { boundTo, referencesOf } from "./mentions.ts";

/** `object` is at the other end of a label that carries a custom resource's name. */
interface LabelTie {
  object: KubeObject;
  label: string;
}

const kindsByLabel = perKey<ApiResource | undefined>();

/** The custom kind that a label key stands for: `example.com/cluster`, `example.com/cluster-name`, `cluster.example.com/name`. */
function kindOfLabel(graph: Graph, key: string): ApiResource | undefined {
  return kindsByLabel(graph, key, () => {
    const [domain = "", name = ""] = key.split("/");
    const word = name === "name" ? domain.split(".")[0] : name.replace(/[-_.]?name$/i, "").replace(/[-_.]/g, "");
    return graph.snapshot.resources.find(
      (resource) =>
        resource.kind.toLowerCase() === word?.toLowerCase() &&
        !isBuiltIn(resource) &&
        isSameProduct(domain, groupOf(resource.apiVersion)),
    );
  });
}

/** The custom resources whose names this object's labels carry. */
export function namedByLabels(graph: Graph, object: KubeObject): LabelTie[] {
  const { labels = {}, namespace: own } = object.metadata;
  return Object.entries(labels).flatMap(([label, name]) => {
    const resource = kindOfLabel(graph, label);
    if (!resource) return [];
    const namespace = labels[label.endsWith("name") ? `${label}space` : `${label}-namespace`] ?? own;
    const named = graph.find({ ...resource, namespace: resource.namespaced ? namespace : undefined, name });
    return named && named !== object ? { object: named, label } : [];
  });
}

const labelledByUid = perGraph((graph) => {
  const index = new Map<string, LabelTie[]>();
  for (const object of graph.snapshot.objects) {
    if (!object.metadata.labels) continue;
    for (const { object: named, label } of namedByLabels(graph, object)) {
      append(index, named.metadata.uid, { object, label });
    }
  }
  return index;
});

/** The objects with a label that carries this object's name. */
export function labelledWith(graph: Graph, object: KubeObject): readonly LabelTie[] {
  return isBuiltIn(object) ? [] : (labelledByUid(graph).get(object.metadata.uid) ?? []);
}

const KUBERNETES = /^(kube-controller-manager|kube-scheduler|kubelet)$/;

/** Whether the controller of `parent` has written `other`, and nobody else has apart from Kubernetes. */
export function isMadeByControllerOf(parent: KubeObject, other: KubeObject): boolean {
  const writers = (parent.metadata.finalizers ?? []).flatMap((finalizer) => writersOf(parent, finalizer));
  // A controller also writes the status and the finalizers of objects that others have made, so every manager counts.
  const managers = (other.metadata.managedFields ?? []).flatMap(
    ({ manager, subresource }) => (!subresource && manager) || [],
  );
  return (
    managers.length > 0 &&
    managers.every((manager) => writers.includes(manager) || KUBERNETES.test(manager)) &&
    managers.some((manager) => writers.includes(manager))
  );
}

/** The terminating objects that the object's controller is likely waiting for: its dependents, and what carries its name. */
export function departingChildren(graph: Graph, object: KubeObject): KubeObject[] {
  const labelled = labelledWith(graph, object).map((tie) => tie.object);
  // A parent can carry the name of its own child, and the child does not wait for the parent.
  const parents = new Set(labelled.length > 0 ? namedByLabels(graph, object).map((tie) => tie.object) : []);
  const tied = [...labelled, ...boundTo(graph, object)].filter((one) => !isOwnedBy(object, one) && !parents.has(one));
  return [...new Set([...graph.dependents(object.metadata.uid), ...tied])].filter(isTerminating);
}

const namersByUid = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const object of graph.snapshot.objects) {
    if (!isBuiltIn(object)) for (const { uid } of referencesOf(graph, object)) if (uid) append(index, uid, object);
  }
  // A claim needs its data source only until the claim is bound.
  for (const claim of graph.ofKind(CLAIM)) {
    const source = childAt(claim.spec, "dataSourceRef") ?? childAt(claim.spec, "dataSource");
    if (!source || childAt(childAt(claim, "status"), "phase") === "Bound") continue;
    const [group, kind = "", name = "", namespace = claim.metadata.namespace] = [
      "apiGroup",
      "kind",
      "name",
      "namespace",
    ].map((field) => textOf(childAt(source, field)) || undefined);
    const found = graph.find({ apiVersion: group ? `${group}/v1` : "v1", kind, namespace, name });
    if (found) append(index, found.metadata.uid, claim);
  }
  return index;
});

/** The custom resources whose spec names this object, and the claims that are being filled from it. Children count too. */
export function namersOf(graph: Graph, object: KubeObject): KubeObject[] {
  return [...new Set(namersByUid(graph).get(object.metadata.uid))].filter((other) => other !== object);
}

/** The objects that name this object, in their spec or by a label, and are not its children. */
export function usersOf(graph: Graph, object: KubeObject): KubeObject[] {
  const labelled = labelledWith(graph, object).flatMap((tie) => (isBuiltIn(tie.object) ? [] : tie.object));
  const bound = new Set(boundTo(graph, object));
  const isChild = (other: KubeObject) => isOwnedBy(other, object) || bound.has(other);
  const all = new Set([...namersOf(graph, object), ...labelled.filter((one) => !isMadeByControllerOf(object, one))]);
  return [...all].filter((other) => !isChild(other));
}
