import { matchesRequest, mayMatchResource, requestsFor, usualSender } from "./admission-match.ts";
import type { Match, Operation, ResourceRule, Sender } from "./admission-match.ts";
import { append, type Graph } from "./graph.ts";
import { perGraph, perKey } from "./memo.ts";
import { defineKind, groupKind, groupOf, keyOf, refOf, type Kind, type KubeObject, type Ref } from "./object.ts";
import { isEmptiedFirst, updatedFinalizers } from "./propagation.ts";
import { PROTECTION, PROTECTION_LABEL } from "./protection/spec.ts";
import { pluralOf } from "./rbac.ts";
import { RULE_LABEL } from "./rules/spec.ts";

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
/** The two kinds that make up an admission policy in force. */
export const POLICY_KINDS: readonly Kind[] = [POLICY, POLICY_BINDING];
export const API_SERVICE = defineKind<{ spec?: { service?: ServiceReference | null } }>(
  "apiregistration.k8s.io/v1",
  "APIService",
);
export const SERVICE = defineKind<{ spec?: { type?: string } }>("v1", "Service");
const ENDPOINT_SLICE = defineKind<{ endpoints?: { conditions?: { ready?: boolean } }[] | null }>(
  "discovery.k8s.io/v1",
  "EndpointSlice",
);

/** A webhook or a policy that the API server asks before a write. All of its `matches` must hold. */
export type Gate = { name: string; matches: Match[] } & (
  | {
      type: "webhook";
      /** The Validating- or MutatingWebhookConfiguration. */
      source: KubeObject;
      failsClosed: boolean;
      /** It has `matchConditions`, which are not evaluated here, so it may not be called after all. */
      conditional: boolean;
      /** Absent for a webhook that is called by URL. */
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
    // A binding with no rules of its own takes all that its policy does.
    const resourceRules = matchResources?.resourceRules?.length ? matchResources.resourceRules : undefined;
    const ofPolicy = { resourceRules: [], ...source.spec?.matchConstraints };
    return [{ type: "policy", name, source, binding, matches: [ofPolicy, { ...matchResources, resourceRules }] }];
  });
  return [...webhooks(MUTATING_WEBHOOKS), ...policies, ...webhooks(VALIDATING_WEBHOOKS)];
});

/** The writes, after its DELETE, that let this object go. */
export function releasingWrites(object: KubeObject): Operation[] {
  const writes: Operation[] = updatedFinalizers(object).length > 0 ? ["UPDATE"] : [];
  return isEmptiedFirst(object) ? [...writes, "FINALIZE"] : writes;
}

const gatesByKind = perKey<Gate[]>();

/**
 * The gates that this write would meet, as the API server matches them. `matchConditions` are not evaluated, and a
 * namespace whose labels were not read is taken to match.
 */
export function gatesFor(
  graph: Graph,
  object: KubeObject,
  operation: Operation,
  sender = usualSender(graph, object, operation),
): Gate[] {
  const candidates = gatesByKind(graph, groupKind(object), () => gatesIn(graph).filter(mayCheck(graph, object)));
  if (candidates.length === 0) return [];
  const requests = requestsFor(graph, object, operation, sender);
  return candidates.filter((gate) => requests.some((request) => gate.matches.every((m) => matchesRequest(m, request))));
}

/** So that a broken gate can always be removed, no webhook is asked about any gate, and no policy about a policy. */
function mayCheck(graph: Graph, kind: Kind): (gate: Gate) => boolean {
  const isGate = groupOf(kind.apiVersion) === groupOf(ADMISSION);
  const plural = pluralOf(graph, kind);
  return (gate) =>
    (!isGate || (gate.type === "policy" && kind.kind.endsWith("WebhookConfiguration"))) &&
    gate.matches.every((match) => mayMatchResource(match, plural));
}

/**
 * Whether a dry run of ours, which names the object in the version that we read, meets the same gates as the write
 * that it stands for. If not, its answer says nothing about that write.
 */
export function isDryRunFaithful(graph: Graph, object: KubeObject, operation: Operation, sender?: Sender): boolean {
  const real = gatesFor(graph, object, operation, sender);
  const ours = gatesFor(graph, object, operation, "user");
  return real.length === ours.length && real.every((gate) => ours.includes(gate));
}

/** Whether a DeletionRule or a Protection made this gate. Reports then name that object, which says more than its policy. */
export function isOwnGate(graph: Graph, { type, source }: Gate): boolean {
  const { [RULE_LABEL]: rule, [PROTECTION_LABEL]: protection = "" } = source.metadata.labels ?? {};
  return type === "policy" && (rule !== undefined || graph.find({ ...PROTECTION, name: protection }) !== undefined);
}

/** The webhooks and policies, other than those of DeletionRules and Protections, that a write to this object meets. */
export function foreignGates(graph: Graph, object: KubeObject, operation: Operation, sender?: Sender): Gate[] {
  return gatesIn(graph).length > 0
    ? gatesFor(graph, object, operation, sender).filter((gate) => !isOwnGate(graph, gate))
    : [];
}

/** A Service that the API server calls, and whether any endpoint is ready to answer. */
export interface Backend {
  /** Has a uid if the Service exists. */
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
  // Manifests have no endpoints, and the Service may exist in the cluster although they lack it.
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

/** Whether this gate is a webhook that refuses every request, because its Service is missing or has no endpoints. */
export function isDeadGate(graph: Graph, gate: Gate): boolean {
  return gate.type === "webhook" && gate.failsClosed && !!gate.service && isDead(backendOf(graph, gate.service));
}

/** The webhook or policy that an error of the API server names. Undefined if the error is not from admission. */
export function refuserIn(message: string): { type: Gate["type"]; name: string; answered: boolean } | undefined {
  const unreachable = /failed calling (?:admission )?webhook \\?"([^"\\]+)/.exec(message)?.[1];
  if (unreachable) return { type: "webhook", name: unreachable, answered: false };
  const denier = /admission webhook \\?"([^"\\]+)\\?" denied/.exec(message)?.[1];
  if (denier) return { type: "webhook", name: denier, answered: true };
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1];
  return policy ? { type: "policy", name: policy, answered: true } : undefined;
}
