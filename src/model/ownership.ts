import type { Graph } from "./graph.ts";
import type { ApiResource } from "./kinds.ts";
import { FOREGROUND_FINALIZER } from "./marks.ts";
import { groupKind, hasFinalizer, isTerminating, type Kind, type KubeObject, type OwnerReference } from "./object.ts";
import { controllingOwner } from "./workloads.ts";

/** How the garbage collector resolves one ownerReference. */
type Ownership =
  /** The owner exists and keeps the dependent, even while it is terminating. */
  | { state: "solid"; owner: KubeObject }
  /** The owner is in foreground deletion: it no longer keeps the dependent, and may be waiting for it. */
  | { state: "waiting"; owner: KubeObject }
  /** No object has both the reference's name and its uid. `namesake` has only the name, and `renamed` only the uid. */
  | { state: "absent"; namesake?: KubeObject; renamed?: KubeObject }
  /** The owner lives in another namespace, where the collector does not look: it counts as absent. */
  | { state: "wrong-namespace"; owner: KubeObject }
  /** The collector cannot look the owner up, and so leaves the dependent alone whatever its other owners do. */
  | { state: "unresolvable"; problem: "namespaced-owner" | "unserved-kind" | "unserved-version"; owner?: KubeObject }
  /** The snapshot does not show whether the owner exists. */
  | { state: "unknown" };

/** Resolves a reference as the collector does: by version, kind and name in the dependent's namespace, then by uid. */
export function resolveOwner(graph: Graph, dependent: KubeObject, reference: OwnerReference): Ownership {
  const byUid = graph.byUid(reference.uid);
  if (byUid && matchesExactly(byUid, dependent, reference)) return found(byUid);
  const resource = graph.resource(reference);
  const meant = resource ? undefined : resourceOfOwner(graph, reference);
  if (meant) return resolveOwner(graph, dependent, { ...reference, kind: meant.kind });
  // Only a cluster's own discovery proves that something is not served.
  if (graph.snapshot.origin === "cluster" && !graph.serves(reference)) {
    if (graph.snapshot.unavailable.includes(reference.apiVersion)) return { state: "unknown" };
    return { state: "unresolvable", problem: resource ? "unserved-version" : "unserved-kind", owner: byUid };
  }
  if (!resource && !byUid) return { state: "unknown" };

  const namespaced = resource?.namespaced ?? Boolean(byUid?.metadata.namespace);
  if (namespaced && !dependent.metadata.namespace) {
    return { state: "unresolvable", problem: "namespaced-owner", owner: byUid };
  }
  const namespace = namespaced ? dependent.metadata.namespace : undefined;
  const { apiVersion, kind, name } = reference;
  const named = graph.find({ apiVersion, kind, namespace, name });
  if (named && named === byUid) return found(named);
  if (byUid && byUid.metadata.name === name && groupKind(byUid) === groupKind(reference)) {
    return { state: "wrong-namespace", owner: byUid };
  }
  if (named || byUid || graph.isComplete(reference, namespace)) {
    return { state: "absent", namesake: named, renamed: byUid };
  }
  return { state: "unknown" };
}

/** Whether the reference matches the owner exactly. The owner was read in that version, so the version is served. */
function matchesExactly(owner: KubeObject, dependent: KubeObject, { apiVersion, kind, name }: OwnerReference): boolean {
  const { namespace } = owner.metadata;
  const reachable = !namespace || namespace === dependent.metadata.namespace;
  return reachable && owner.metadata.name === name && owner.kind === kind && owner.apiVersion === apiVersion;
}

/** The kind that an ownerReference names. The collector knows each kind in lower case too. */
export function resourceOfOwner(graph: Graph, reference: Kind): ApiResource | undefined {
  const isInLowerCase = ({ apiVersion, kind }: Kind) =>
    apiVersion === reference.apiVersion && kind.toLowerCase() === reference.kind;
  return graph.resource(reference) ?? graph.snapshot.resources.find(isInLowerCase);
}

function found(owner: KubeObject): Ownership {
  return { state: isAwaitingDependents(owner) ? "waiting" : "solid", owner };
}

/** Each of the object's ownerReferences, resolved. */
export function ownersOf(graph: Graph, dependent: KubeObject): (Ownership & { reference: OwnerReference })[] {
  return (dependent.metadata.ownerReferences ?? []).map((reference) =>
    Object.assign(resolveOwner(graph, dependent, reference), { reference }),
  );
}

export function isAwaitingDependents(object: KubeObject): boolean {
  return isTerminating(object) && hasFinalizer(object, FOREGROUND_FINALIZER);
}

/** The collector does not watch Events, so they are never collected and never block. */
export function isCollectable({ apiVersion, kind }: KubeObject): boolean {
  return kind !== "Event" || (apiVersion !== "v1" && !apiVersion.startsWith("events.k8s.io/"));
}

/**
 * The dependents that a foreground deletion of this owner waits for. Only uids count, so broken references block too.
 */
export function blockingDependents(graph: Graph, owner: KubeObject): KubeObject[] {
  const { uid } = owner.metadata;
  return graph
    .dependents(uid)
    .filter(
      (dependent) =>
        isCollectable(dependent) &&
        dependent.metadata.ownerReferences?.some((reference) => reference.uid === uid && reference.blockOwnerDeletion),
    );
}

/** The top of the object's chain of controllers: a Pod's Deployment, or the object itself. */
export function topController(graph: Graph, object: KubeObject): KubeObject {
  const seen = new Set<KubeObject>();
  let top = object;
  while (!seen.has(top)) {
    seen.add(top);
    top = controllingOwner(graph, top) ?? top;
  }
  return top;
}

/** What the namespace controller deletes and waits for. Events are left out, since they hold nothing up. */
export function sweptFrom(graph: Graph, namespace: string): KubeObject[] {
  return graph
    .contents(namespace)
    .filter((object) => isCollectable(object) && (graph.resource(object)?.verbs.includes("delete") ?? true));
}
