import { append, type Graph } from "./graph.ts";
import { isNamespace, NAMESPACE } from "./kinds.ts";
import { perGraph, perKey } from "./memo.ts";
import { defineKind, groupKind, groupOf, keyOf, refOf, type KubeObject, type Ref } from "./object.ts";
import { isEmptiedFirst, updatedFinalizers } from "./propagation.ts";
import { pluralOf } from "./rbac.ts";
import { RULE_LABEL } from "./rules/spec.ts";
import { isEmptySelector, selects, type LabelSelector } from "./selector.ts";

/** `FINALIZE` is the update of a subresource by which Kubernetes lets an emptied Namespace or CRD go. */
export type Operation = "DELETE" | "UPDATE" | "FINALIZE";

interface ResourceRule {
  apiGroups?: string[];
  apiVersions?: string[];
  resources?: string[];
  resourceNames?: string[];
  operations?: string[];
  scope?: string;
}
interface Match {
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  resourceRules?: ResourceRule[];
  excludeResourceRules?: ResourceRule[];
}
export interface ServiceReference {
  namespace?: string;
  name?: string;
}
interface WebhooksShape {
  webhooks?: (Match & {
    name?: string;
    rules?: ResourceRule[];
    failurePolicy?: string;
    matchConditions?: object[];
    clientConfig?: { service?: ServiceReference };
  })[];
}

const ADMISSION = "admissionregistration.k8s.io/v1";
export const VALIDATING_WEBHOOKS = defineKind<WebhooksShape>(ADMISSION, "ValidatingWebhookConfiguration");
export const MUTATING_WEBHOOKS = defineKind<WebhooksShape>(ADMISSION, "MutatingWebhookConfiguration");
export const POLICY = defineKind<{ spec?: { matchConstraints?: Match } }>(ADMISSION, "ValidatingAdmissionPolicy");
export const POLICY_BINDING = defineKind<{
  spec?: { policyName?: string; validationActions?: string[]; matchResources?: Match };
}>(ADMISSION, "ValidatingAdmissionPolicyBinding");
export const API_SERVICE = defineKind<{ spec?: { service?: ServiceReference | null } }>(
  "apiregistration.k8s.io/v1",
  "APIService",
);
export const SERVICE = defineKind<{ spec?: { type?: string } }>("v1", "Service");
const ENDPOINT_SLICE = defineKind<{ endpoints?: { conditions?: { ready?: boolean } }[] | null }>(
  "discovery.k8s.io/v1",
  "EndpointSlice",
);

/** Something that the API server asks before a write. */
export type Gate = { name: string; matches: Match[] } & (
  | {
      type: "webhook";
      /** The Validating- or MutatingWebhookConfiguration. */
      source: KubeObject;
      failsClosed: boolean;
      /** It has `matchConditions`, which are not evaluated here, so it may not be called after all. */
      conditional: boolean;
      /** Absent for one that is called by URL. */
      service?: ServiceReference;
    }
  | { type: "policy"; source: KubeObject; binding: KubeObject }
);

/** Every webhook, and every policy that is bound to deny, in the order in which they are asked. */
export const gatesIn = perGraph((graph): Gate[] => {
  const webhooks = (kind: typeof MUTATING_WEBHOOKS) =>
    graph.ofKind(kind).flatMap((source) =>
      (source.webhooks ?? []).map((webhook): Gate => ({
        type: "webhook",
        name: webhook.name ?? "",
        source,
        matches: [{ ...webhook, resourceRules: webhook.rules ?? [] }],
        failsClosed: webhook.failurePolicy !== "Ignore",
        conditional: Boolean(webhook.matchConditions?.length),
        service: webhook.clientConfig?.service,
      })),
    );
  const policies = graph.ofKind(POLICY_BINDING).flatMap((binding): Gate[] => {
    const { policyName: name = "", validationActions, matchResources } = binding.spec ?? {};
    const source = graph.find({ ...POLICY, name });
    if (!source || !validationActions?.includes("Deny")) return [];
    const { resourceRules, ...narrowing } = matchResources ?? {};
    const matches = [{ resourceRules: [], ...source.spec?.matchConstraints }, narrowing];
    return [
      {
        type: "policy",
        name,
        source,
        binding,
        matches: resourceRules?.length ? [...matches, { resourceRules }] : matches,
      },
    ];
  });
  return [...webhooks(MUTATING_WEBHOOKS), ...policies, ...webhooks(VALIDATING_WEBHOOKS)];
});

/** The writes, after its DELETE, that let this object go. */
export function releasingWrites(object: KubeObject): Operation[] {
  const writes: Operation[] = updatedFinalizers(object).length > 0 ? ["UPDATE"] : [];
  return isEmptiedFirst(object) ? [...writes, "FINALIZE"] : writes;
}

const byKind = perKey<Gate[]>();

/** The gates that this write would meet. A namespace whose labels were not read is taken to match. */
export function gatesFor(graph: Graph, object: KubeObject, operation: Operation): Gate[] {
  // So that a broken gate can always be removed, no webhook is asked about any gate, and no policy about a policy.
  const isGate = groupOf(object.apiVersion) === groupOf(ADMISSION);
  if (isGate && !object.kind.endsWith("WebhookConfiguration")) return [];
  const { name, namespace, labels } = object.metadata;
  const covers = (rule: ResourceRule) => coversKind(graph, rule, object, operation);
  const coversName = (rule: ResourceRule) =>
    covers(rule) && (!rule.resourceNames?.length || rule.resourceNames.includes(name));
  const candidates = byKind(graph, `${operation} ${groupKind(object)}`, () =>
    gatesIn(graph).filter(
      ({ type, matches }) =>
        (!isGate || type === "policy") && matches.every(({ resourceRules }) => resourceRules?.some(covers) ?? true),
    ),
  );
  if (candidates.length === 0) return [];
  const home = isNamespace(object) ? object : namespace ? graph.find({ ...NAMESPACE, name: namespace }) : undefined;
  const homeLabels = home && { "kubernetes.io/metadata.name": home.metadata.name, ...home.metadata.labels };
  return candidates.filter(({ matches }) =>
    matches.every(
      (match) =>
        (match.resourceRules?.some(coversName) ?? true) &&
        !match.excludeResourceRules?.some(coversName) &&
        selects(match.objectSelector, labels) &&
        (!home || isEmptySelector(match.namespaceSelector) || selects(match.namespaceSelector, homeLabels)),
    ),
  );
}

function coversKind(graph: Graph, rule: ResourceRule, object: KubeObject, operation: Operation): boolean {
  const is = (pattern: string, value: string) => pattern === "*" || pattern === value;
  const any = (patterns: string[] | undefined, value: string) => patterns?.some((one) => is(one, value)) ?? false;
  const subresource = operation !== "FINALIZE" ? "" : isNamespace(object) ? "finalize" : "status";
  const coversPath = ([resource = "", below = ""]: string[]) =>
    is(resource, pluralOf(graph, object)) && is(below, subresource);
  // Under the default matchPolicy the server converts a request to any served version that the rule lists.
  const isServed = (version: string) =>
    version === "*" || graph.serves({ kind: object.kind, apiVersion: object.apiVersion.replace(/[^/]+$/, version) });
  return (
    any(rule.operations, operation === "DELETE" ? operation : "UPDATE") &&
    any(rule.apiGroups, groupOf(object.apiVersion)) &&
    (rule.resources ?? []).some((path) => coversPath(path.split("/"))) &&
    (graph.snapshot.origin !== "cluster" || !graph.resource(object) || (rule.apiVersions?.some(isServed) ?? true)) &&
    is(rule.scope ?? "*", object.metadata.namespace ? "Namespaced" : "Cluster")
  );
}

/** Whether a DeletionRule made this gate. The rule says more than its policy does. */
export function isRuleGate({ type, source }: Gate): boolean {
  return type === "policy" && source.metadata.labels?.[RULE_LABEL] !== undefined;
}

/** The webhooks and policies, other than those of DeletionRules, that a write to this object meets. */
export function foreignGates(graph: Graph, object: KubeObject, operation: Operation): Gate[] {
  return gatesIn(graph).length > 0 ? gatesFor(graph, object, operation).filter((gate) => !isRuleGate(gate)) : [];
}

/** What stands behind a Service that the API server calls. */
export interface Backend {
  /** With a uid if it exists. */
  service: Ref;
  state: "ready" | "no-service" | "no-endpoints" | "unknown";
}

const readiness = perGraph((graph) => {
  const ready = new Map<string, boolean[]>();
  for (const { metadata, endpoints } of graph.ofKind(ENDPOINT_SLICE)) {
    const key = keyOf({ namespace: metadata.namespace, name: metadata.labels?.["kubernetes.io/service-name"] ?? "" });
    append(ready, key, endpoints?.some(({ conditions }) => conditions?.ready !== false) ?? false);
  }
  return ready;
});

export function backendOf(graph: Graph, { namespace, name = "" }: ServiceReference): Backend {
  const ref = { ...SERVICE, namespace, name };
  const found = graph.find(ref);
  // Manifests show neither endpoints nor what a cluster has already.
  if (graph.snapshot.origin === "manifests") return { service: found ? refOf(found) : ref, state: "unknown" };
  if (!found) return { service: ref, state: graph.isComplete(SERVICE, namespace) ? "no-service" : "unknown" };
  const service = refOf(found);
  if (readiness(graph).get(keyOf(ref))?.includes(true)) return { service, state: "ready" };
  const known = found.spec?.type !== "ExternalName" && graph.isComplete(ENDPOINT_SLICE, namespace);
  return { service, state: known ? "no-endpoints" : "unknown" };
}

export function isDead({ state }: Backend): boolean {
  return state === "no-service" || state === "no-endpoints";
}

/** Whether this gate refuses everything that it is asked, because nobody answers for it. */
export function isDeadGate(graph: Graph, gate: Gate): boolean {
  return gate.type === "webhook" && gate.failsClosed && !!gate.service && isDead(backendOf(graph, gate.service));
}

/** Who an error of the API server says refused the write. Undefined if it was not admission. */
export function refuserIn(message: string): { type: Gate["type"]; name: string; answered: boolean } | undefined {
  const unreachable = /failed calling (?:admission )?webhook \\?"([^"\\]+)/.exec(message)?.[1];
  if (unreachable) return { type: "webhook", name: unreachable, answered: false };
  const denier = /admission webhook \\?"([^"\\]+)\\?" denied/.exec(message)?.[1];
  if (denier) return { type: "webhook", name: denier, answered: true };
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1];
  return policy ? { type: "policy", name: policy, answered: true } : undefined;
}
