import { API_SERVICE, backendOf, isDead } from "../../model/admission.ts";
import { conditionOf, formatCondition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, groupOf, refOf, type KubeObject } from "../../model/object.ts";
import { isEmptiedFirst } from "../../model/propagation.ts";
import { describeBackend, waysToAnswer } from "../backends.ts";
import { kubectl } from "../commands.ts";
import { lacks, needs, type Lacks, type Needs, type Source } from "../edges.ts";
import { quote, type Problem } from "../problem.ts";
import { namespaceCalled } from "../rules.ts";

/** The namespace controller must list every kind before it calls a namespace empty, so it needs every aggregated API. */
export const aggregatedApi: Source = {
  edges: (graph, object) =>
    isNamespace(object) && isEmptiedFirst(object) ? [...deadApis(graph, object), ...apiServers(graph)] : [],

  uses(graph, object) {
    const api = object.kind === API_SERVICE.kind && graph.find({ ...API_SERVICE, name: object.metadata.name });
    if (!api || !api.spec?.service) return [];
    const reason = "it serves that API: no namespace can then finish being deleted";
    return [{ ways: waysToAnswer(graph, api.spec.service), reason }];
  },

  // An APIService that outlives its server holds every namespace, and an object of that API cannot go without either.
  servers(graph, object) {
    const name = object.kind === API_SERVICE.kind ? object.metadata.name : apiServiceName(object.apiVersion);
    const api = graph.find({ ...API_SERVICE, name });
    if (!api?.spec?.service) return [];
    return [waysToAnswer(graph, api.spec.service), ...(api === object ? [] : [[[api]]])];
  },

  // The same APIs hold every namespace, so any namespace will do to ask with.
  hazards: (graph) =>
    deadApis(graph, namespaceCalled(graph, "default")).map(({ problem, liftedBy }) => ({
      code: "APIUnavailable",
      object: liftedBy ?? problem.culprit!,
      related: problem.related,
      reaches: () => true,
      message: `it is down, so the deletion of every namespace will hang, even an empty one: ${problem.evidence!.join("; ")}`,
      remedy: problem.remedy,
    })),
};

const apiServiceName = (groupVersion: string) => groupVersion.split("/").reverse().join(".");

const namesDown = perGraph((graph) => [
  ...graph.snapshot.unavailable.map(apiServiceName),
  ...graph
    .ofKind(API_SERVICE)
    .filter((service) => conditionOf(service, "Available")?.status === "False")
    .map(({ metadata }) => metadata.name),
]);

export function deadApis(graph: Graph, namespace: KubeObject): Lacks[] {
  const failure = conditionOf(namespace, "NamespaceDeletionDiscoveryFailure");
  const blamed = failure?.status === "True" ? (failure.message.match(/(?<![\w.-])[\w.-]+\/v\w+(?=:)/g) ?? []) : [];
  // Where APIServices were read they are believed, since the condition is only as new as the last sweep.
  const reported =
    graph.isComplete(API_SERVICE) || graph.snapshot.origin === "cluster" ? [] : blamed.map(apiServiceName);
  const forcing =
    "whatever that API stores for the namespace is left behind, and the next namespace hangs in the same way";
  return [...new Set([...namesDown(graph), ...reported])].map((name) => apiDown(graph, name, forcing));
}

/** The collector cannot look up an owner whose API is down. */
export function apiOfOwner(graph: Graph, apiVersion: string): Lacks[] {
  const name = apiServiceName(apiVersion);
  return groupOf(apiVersion) && namesDown(graph).includes(name) ? [apiDown(graph, name)] : [];
}

function apiDown(graph: Graph, name: string, forcing?: string): Lacks {
  const service = graph.find({ ...API_SERVICE, name });
  const culprit = service ? refOf(service) : { ...API_SERVICE, name };
  const available = service && conditionOf(service, "Available");
  const backend = service?.spec?.service ? backendOf(graph, service.spec.service) : undefined;
  const reported = available?.status === "False";
  const evidence = [reported ? quote(formatCondition(available)) : "the API server's discovery has no answer from it"];
  if (backend?.state === "no-endpoints" || (backend && isDead(backend) && !reported)) {
    evidence.push(describeBackend(graph, backend));
  }
  const problem: Problem = {
    code: "APIUnavailable",
    culprit,
    summary: `APIService ${name} is down, so Kubernetes cannot tell what that API still holds`,
    evidence,
    remedy: `Bring its server back or, if it was uninstalled: ${kubectl(graph, "delete", culprit)}`,
    ...(forcing && { forcing }),
    ...(backend && { related: [backend.service] }),
  };
  return lacks(problem, { liftedBy: service });
}

function apiServers(graph: Graph): Needs[] {
  return graph.ofKind(API_SERVICE).flatMap((api) => {
    const explain = (lost: KubeObject): Problem => ({
      code: "APIServerDeleted",
      summary: `this delete removes the server of ${describe(api)}, and no namespace can finish while an API is down`,
      culprit: refOf(api),
      evidence: [`it needs ${describe(lost)}`],
      remedy: `Delete ${describe(api)} too.`,
    });
    return api.spec?.service ? needs(waysToAnswer(graph, api.spec.service), explain, { liftedBy: api }) : [];
  });
}
