import { API_SERVICE, backendOf, isDead } from "../../../model/admission.ts";
import { conditionOf, formatCondition } from "../../../model/conditions.ts";
import type { Graph } from "../../../model/graph.ts";
import { perGraph } from "../../../model/memo.ts";
import { groupOf, refOf, type KubeObject } from "../../../model/object.ts";
import { kubectl, quote, type Finding } from "../finding.ts";
import { describeBackend } from "./admission.ts";

const apiServiceName = (groupVersion: string) => groupVersion.split("/").reverse().join(".");

const down = perGraph((graph) => [
  ...graph.snapshot.unavailable.map(apiServiceName),
  ...graph
    .ofKind(API_SERVICE)
    .filter((service) => conditionOf(service, "Available")?.status === "False")
    .map(({ metadata }) => metadata.name),
]);

/** The namespace controller must list every kind before it calls a namespace empty, so one dead API holds them all. */
export function apisHolding(graph: Graph, namespace: KubeObject): Finding[] {
  const failure = conditionOf(namespace, "NamespaceDeletionDiscoveryFailure");
  const blamed = failure?.status === "True" ? (failure.message.match(/(?<![\w.-])[\w.-]+\/v\w+(?=:)/g) ?? []) : [];
  // Where APIServices were read they are believed, since the condition is only as new as the last sweep.
  const hearsay =
    graph.isComplete(API_SERVICE) || graph.snapshot.origin === "cluster" ? [] : blamed.map(apiServiceName);
  return [...new Set([...down(graph), ...hearsay])].map((name) => ({
    ...unavailable(graph, namespace, name),
    forcing: "whatever that API stores for the namespace is left behind, and the next namespace hangs in the same way",
  }));
}

/** The collector cannot look up an owner whose API is down. */
export function apiOfOwner(graph: Graph, dependent: KubeObject, apiVersion: string): Finding[] {
  const name = apiServiceName(apiVersion);
  return groupOf(apiVersion) && down(graph).includes(name) ? [unavailable(graph, dependent, name)] : [];
}

function unavailable(graph: Graph, object: KubeObject, name: string): Finding {
  const service = graph.find({ ...API_SERVICE, name });
  const culprit = service ? refOf(service) : { ...API_SERVICE, name };
  const available = service && conditionOf(service, "Available");
  const backend = service?.spec?.service ? backendOf(graph, service.spec.service) : undefined;
  const evidence = [
    available?.status === "False"
      ? quote(formatCondition(available))
      : "the API server's discovery has no answer from it",
  ];
  if (backend?.state === "no-endpoints" || (backend && isDead(backend) && available?.status !== "False")) {
    evidence.push(describeBackend(graph, backend));
  }
  return {
    code: "APIUnavailable",
    object,
    culprit,
    confidence: "certain",
    summary: `APIService ${name} is down, so Kubernetes cannot tell what that API still holds`,
    evidence,
    remedy: `Bring its server back or, if it was uninstalled: ${kubectl(graph, "delete", culprit)}`,
    ...(backend && { related: [backend.service] }),
  };
}
