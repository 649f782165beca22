// How the API server decides whether a webhook or a policy applies to a request.
import type { Graph } from "./graph.ts";
import { CRD, isBuiltIn, isNamespace, NAMESPACE, NAMESPACE_NAME_LABEL, resourceName } from "./kinds.ts";
import { perKey } from "./memo.ts";
import { finalizerWrites, groupKind, groupOf, isTerminating, type Kind, type KubeObject } from "./object.ts";
import { valuesAt, parsePath } from "./path.ts";
import { updatedFinalizers } from "./propagation.ts";
import { pluralOf } from "./rbac.ts";
import { selects, type LabelSelector } from "./selector.ts";

/** `FINALIZE` is the update of a subresource by which Kubernetes lets an emptied Namespace or CRD go. */
export type Operation = "DELETE" | "UPDATE" | "FINALIZE";

/**
 * Who sends a write. That decides the API version of the request, and whether it names the object.
 * - `user`: a person or a command of ours, by name, in the version of the object given.
 * - `collector`: the garbage collector, by name, in the preferred version.
 * - `sweep`: the namespace controller, in the preferred version, by a deletecollection that has no name.
 * - `controller`: whoever removes a finalizer, in the version in which that finalizer was added.
 */
export type Sender = "user" | "collector" | "sweep" | "controller";

export interface ResourceRule {
  apiGroups?: string[];
  apiVersions?: string[];
  resources?: string[];
  resourceNames?: string[];
  operations?: string[];
  scope?: string;
}

/** The fields that a webhook, a policy's `matchConstraints` and a binding's `matchResources` have in common. */
export interface Match {
  matchPolicy?: string;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  /** Default: every request. */
  resourceRules?: ResourceRule[];
  excludeResourceRules?: ResourceRule[];
}

interface AdmissionRequest {
  operation: "DELETE" | "UPDATE";
  apiVersion: string;
  /** The API versions that `matchPolicy: Equivalent` also accepts. A version of `*` stands for any. */
  equivalents: string[];
  resource: string;
  subresource: string;
  scope: "Namespaced" | "Cluster";
  /** Empty in a deletecollection. */
  name: string;
  labels: Record<string, string> | undefined;
  /** Undefined where a `namespaceSelector` does not apply, or the Namespace was not read. */
  namespaceLabels: Record<string, string> | undefined;
}

/** Who makes this write as the cluster stands, if no user does. */
export function usualSender(graph: Graph, { metadata }: KubeObject, operation: Operation): Sender {
  if (operation !== "DELETE") return "controller";
  const namespace = metadata.namespace && graph.find({ ...NAMESPACE, name: metadata.namespace });
  return namespace && isTerminating(namespace) ? "sweep" : "collector";
}

/** The requests that make this write: several if the object's finalizers were added in different versions. */
export function requestsFor(
  graph: Graph,
  object: KubeObject,
  operation: Operation,
  sender: Sender,
): AdmissionRequest[] {
  const { name, namespace, labels } = object.metadata;
  const home = isNamespace(object) ? object : namespace ? graph.find({ ...NAMESPACE, name: namespace }) : undefined;
  // The namespace controller deletes one by one only the kinds that lack deletecollection.
  const unnamed =
    sender === "sweep" &&
    operation === "DELETE" &&
    (graph.resource(object)?.verbs.includes("deletecollection") ?? true);
  return versionsUsed(graph, object, operation, sender).map((apiVersion) => ({
    operation: operation === "DELETE" ? operation : "UPDATE",
    apiVersion,
    equivalents: equivalentsByKind(graph, groupKind(object), () => equivalentVersions(graph, object)),
    resource: pluralOf(graph, object),
    subresource: operation !== "FINALIZE" ? "" : isNamespace(object) ? "finalize" : "status",
    scope: namespace ? "Namespaced" : "Cluster",
    name: unnamed ? "" : name,
    labels,
    namespaceLabels: home && { [NAMESPACE_NAME_LABEL]: home.metadata.name, ...home.metadata.labels },
  }));
}

function versionsUsed(graph: Graph, object: KubeObject, operation: Operation, sender: Sender): string[] {
  if (sender === "user") return [object.apiVersion];
  const preferred = graph.resource(object)?.apiVersion ?? object.apiVersion;
  const finalizers = sender === "controller" && operation === "UPDATE" ? updatedFinalizers(object) : [];
  const versions = finalizers.map((finalizer) => {
    const apiVersion = finalizerWrites(object, finalizer)[0]?.apiVersion;
    return apiVersion && graph.serves({ kind: object.kind, apiVersion }) ? apiVersion : preferred;
  });
  return versions.length > 0 ? [...new Set(versions)] : [preferred];
}

const equivalentsByKind = perKey<string[]>();
const VERSION_NAMES = parsePath(".spec.versions[*].name");
/** The only kind that two API groups serve from the same storage. */
const EVENT_VERSIONS = ["v1", "events.k8s.io/v1"];

/** For a custom kind, every version that its CRD lists, served or not. For a built-in kind, the served versions. */
function equivalentVersions(graph: Graph, kind: Kind): string[] {
  if (kind.kind === "Event" && EVENT_VERSIONS.includes(kind.apiVersion)) return EVENT_VERSIONS;
  const group = groupOf(kind.apiVersion);
  const resource = graph.resource(kind);
  const definition = resource && graph.find({ ...CRD, name: resourceName(resource) });
  const listed = definition ? valuesAt(definition, VERSION_NAMES) : [];
  if (listed.length > 0) return listed.map((version) => `${group}/${String(version)}`);
  const isKnown = resource && graph.snapshot.origin === "cluster" && (isBuiltIn(kind) || graph.isComplete(CRD));
  if (!isKnown) return [`${group}/*`];
  const served = graph.snapshot.resources.filter((other) => groupKind(other) === groupKind(kind));
  return served.map(({ apiVersion }) => apiVersion);
}

export function matchesRequest(match: Match, request: AdmissionRequest): boolean {
  const apiVersions = [request.apiVersion, ...(match.matchPolicy === "Exact" ? [] : request.equivalents)];
  const applies = (rule: ResourceRule) =>
    ruleMatches(rule, request) && apiVersions.some((apiVersion) => listsVersion(rule, apiVersion));
  return (
    (match.resourceRules?.some(applies) ?? true) &&
    !match.excludeResourceRules?.some(applies) &&
    selects(match.objectSelector, request.labels) &&
    (!request.namespaceLabels || selects(match.namespaceSelector, request.namespaceLabels))
  );
}

/** False if no request for this resource can match, whatever its other attributes. */
export function mayMatchResource({ resourceRules }: Match, resource: string): boolean {
  const names = (rule: ResourceRule) => rule.resources?.map((path) => path.split("/")[0]!);
  return resourceRules?.some((rule) => lists(names(rule), resource)) ?? true;
}

function ruleMatches(rule: ResourceRule, request: AdmissionRequest): boolean {
  const isPath = ([resource = "", subresource = ""]: string[]) =>
    lists([resource], request.resource) && lists([subresource], request.subresource);
  return (
    lists(rule.operations, request.operation) &&
    lists([rule.scope ?? "*"], request.scope) &&
    (rule.resources ?? []).some((path) => isPath(path.split("/"))) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(request.name))
  );
}

function listsVersion(rule: ResourceRule, apiVersion: string): boolean {
  const version = apiVersion.slice(apiVersion.indexOf("/") + 1);
  return lists(rule.apiGroups, groupOf(apiVersion)) && (version === "*" || lists(rule.apiVersions ?? ["*"], version));
}

function lists(patterns: string[] | undefined, value: string): boolean {
  return patterns?.some((pattern) => pattern === "*" || pattern === value) ?? false;
}
