import { inventoryEntries } from "../../model/conventions.ts";
import { homeNamespace, isBuiltIn, isNamespace, type ApiResource } from "../../model/kinds.ts";
import { JOB_TRACKING } from "../../model/known-finalizers.ts";
import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER, policyOfFinalizers } from "../../model/marks.ts";
import { groupKind, identify, isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { SWEEP_FINALIZER } from "../../model/propagation.ts";
import { CLAIM_PROTECTION } from "../../model/volumes.ts";
import { FIELDS } from "./fields.ts";
import type { RuleNeeds } from "./rule-fields.ts";

/** A kind to list, in one namespace or everywhere. */
export interface WantedList {
  resource: ApiResource;
  namespace?: string;
}

/** The kinds that show which controller removes a finalizer, whether it runs, and whether it has rights and credentials. */
const CONTROLLER_KINDS = [
  ..."Pod ServiceAccount Secret ConfigMap Service EndpointSlice.discovery.k8s.io Lease.coordination.k8s.io".split(" "),
  ..."Deployment.apps ReplicaSet.apps StatefulSet.apps DaemonSet.apps".split(" "),
  ..."Role.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io".split(" "),
];
const BACKEND_KINDS = "Service EndpointSlice.discovery.k8s.io Pod Deployment.apps ReplicaSet.apps".split(" ");
const BACKEND_PATHS: Record<string, string> = {
  APIService: ".spec.service.namespace",
  CustomResourceDefinition: ".spec.conversion.webhook.clientConfig.service.namespace",
  MutatingWebhookConfiguration: ".webhooks[*].clientConfig.service.namespace",
  ValidatingWebhookConfiguration: ".webhooks[*].clientConfig.service.namespace",
};
/** The control plane removes these finalizers, so there is no controller to look for. */
const BUILT_IN = new Set([FOREGROUND_FINALIZER, ORPHAN_FINALIZER, CLAIM_PROTECTION, JOB_TRACKING]);

export function namespacesOf(focus: readonly Ref[]): Set<string> {
  return new Set(focus.flatMap((ref) => homeNamespace(ref) ?? []));
}

/**
 * The lists that can matter to the focus, given the objects read so far. The caller reads them and asks again, until
 * no list is new. Without a focus, the whole cluster matters.
 */
export function snapshotScopeOf(
  focus: readonly Ref[] | undefined,
  resources: readonly ApiResource[],
  seen: readonly KubeObject[],
  { rules }: RuleNeeds,
  preview = true,
): WantedList[] {
  const everything = resources.map((resource) => ({ resource }));
  // A cluster-scoped object can own objects in any namespace.
  if (!focus || focus.some((ref) => !ref.namespace && !isNamespace(ref))) return everything;
  const homes = namespacesOf(focus);
  const asked = new Set(focus.map(identify));
  const near = seen.filter((o) => homes.has(o.metadata.namespace ?? (isNamespace(o) ? o.metadata.name : "")));
  const names = new Set(focus.map(({ name }) => name));
  const targets = near.filter((object) => names.has(object.metadata.name) && asked.has(identify(object)));
  const previewed = preview ? targets.filter((target) => !isTerminating(target)) : [];
  // What a Namespace owns can be anywhere too.
  if ([...previewed, ...targets.filter(awaitsCollector)].some(isNamespace)) return everything;
  if (previewed.length > 0 && hostsController(homes, seen)) return everything;
  // A cleanup may delete what its object's status lists, in any namespace.
  const isAbroad = ({ namespace = "" }: { namespace?: string }) => !homes.has(namespace);
  const mayGo = near.filter((one) => one.metadata.finalizers && (previewed.length > 0 || isTerminating(one)));
  if (mayGo.some((one) => inventoryEntries(one).some(isAbroad))) return everything;

  const kindsNear = new Set(near.map(groupKind));
  const everywhere = new Set<string>();
  const owners = new Set<string>();
  for (const { target, others, cascades } of rules) {
    if (!kindsNear.has(target) && !others.some((kind) => kindsNear.has(kind))) continue;
    if (cascades && kindsNear.has(target)) return everything;
    for (const kind of [target, ...others]) everywhere.add(kind);
  }
  if (near.some(needsController)) {
    for (const kind of CONTROLLER_KINDS) everywhere.add(kind);
    // A controller that is started again finishes the deletions of its kind in other namespaces too.
    const held = seen.some(isScaledDown) ? near.filter((one) => isTerminating(one) && !isBuiltIn(one)) : [];
    for (const one of held) everywhere.add(groupKind(one));
  }
  // Kinds such as PriorityClass matter only as owners, or as dependents while the collector has work to do.
  for (const { metadata } of near) for (const owner of metadata.ownerReferences ?? []) owners.add(groupKind(owner));
  const collecting = previewed.length > 0 || near.some(awaitsCollector);
  const backends = new Set(seen.flatMap(backendNamespaces));
  return resources.flatMap((resource): WantedList[] => {
    const kind = groupKind(resource);
    if (everywhere.has(kind)) return [{ resource }];
    if (!resource.namespaced) {
      const minor = isBuiltIn(resource) && !Object.hasOwn(FIELDS, kind);
      return !minor || collecting || owners.has(kind) ? [{ resource }] : [];
    }
    const namespaces = new Set([...homes, ...(BACKEND_KINDS.includes(kind) ? backends : [])]);
    // Events about cluster-scoped objects are stored in `default`.
    if (kind === "Event") namespaces.add("default");
    return namespaces.size > 8 ? [{ resource }] : [...namespaces].map((namespace) => ({ resource, namespace }));
  });
}

/** Whether the object has a finalizer whose controller has to be looked for, in every namespace. */
export function needsController(object: KubeObject): boolean {
  return object.metadata.finalizers?.some((name) => !BUILT_IN.has(name)) || hasOwnSweeper(object);
}

export function isControllerKind(resource: ApiResource): boolean {
  return CONTROLLER_KINDS.includes(groupKind(resource));
}

function awaitsCollector(object: KubeObject): boolean {
  return policyOfFinalizers(object) !== undefined;
}

function isScaledDown(object: KubeObject): boolean {
  return ["Deployment", "StatefulSet"].includes(object.kind) && valuesAt(object, ["spec", "replicas"])[0] === 0;
}

function hasOwnSweeper(object: KubeObject): boolean {
  return (
    isNamespace(object) &&
    valuesAt(object, ["spec", "finalizers"])
      .flat()
      .some((name) => name !== SWEEP_FINALIZER)
  );
}

/** Whether something here has rights across the cluster, so that objects anywhere may rely on it. */
function hostsController(homes: ReadonlySet<string>, seen: readonly KubeObject[]): boolean {
  const path = parsePath(".subjects[*].namespace");
  return seen.some(
    (object) =>
      object.kind === "ClusterRoleBinding" && valuesAt(object, path).some((name) => homes.has(name as string)),
  );
}

function backendNamespaces(object: KubeObject): string[] {
  if (!Object.hasOwn(BACKEND_PATHS, object.kind)) return [];
  return valuesAt(object, parsePath(BACKEND_PATHS[object.kind]!)) as string[];
}
