// What `helm uninstall` would do to those who share the cluster with a release.
import { SERVICE } from "../../model/admission.ts";
import { instancesOf, kindDefinedBy } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { RESOURCE_POLICY } from "../../model/helm.ts";
import { CRD, isBuiltIn, NAMESPACE } from "../../model/kinds.ts";
import { describe, describeSome, groupOf, refOf, type KubeObject } from "../../model/object.ts";
import { textOf } from "../../model/path.ts";
import { CLUSTER_ROLE, ROLE } from "../../model/rbac.ts";
import { workloadsIn } from "../../model/workloads.ts";
import { allAt, textAt } from "../sources/inventories/deployer.ts";
import { releaseOf } from "./controller-in-release.ts";
import type { Hazard } from "./hazard.ts";
import { isRuleDependent, safeguard } from "./rules.ts";

const KEEP = `${RESOURCE_POLICY}: keep`;
const isRendered = (graph: Graph) => graph.snapshot.origin === "manifests";
const ofOthers = (graph: Graph, objects: readonly KubeObject[], release: string) =>
  objects.filter((object) => releaseOf(graph, object) !== release && !object.metadata.ownerReferences);

/** A CRD in `templates/` goes with the release. A rendered chart cannot show who else will have instances. */
export function* crdInRelease(graph: Graph): Generator<Hazard> {
  for (const object of graph.ofKind(CRD)) {
    const release = releaseOf(graph, object);
    if (!release) continue;
    const others = ofOthers(graph, instancesOf(graph, object), release);
    const [first] = others;
    if (first ? isRuleDependent(graph, object, first, "Refuse") : !isRendered(graph)) continue;
    yield {
      code: "CRDInRelease",
      object,
      related: others.slice(0, 10).map(refOf),
      likeness: release,
      message: `uninstalling Helm release ${release} deletes it, and with it every instance in every namespace, whoever made that`,
      remedy: `Annotate it ${KEEP} in the chart, or move it to the chart's crds folder or to a release of its own.`,
      safeguards: first && safeguard(object, first, "Refuse"),
    };
  }
}

/** In a cluster, only what another release has put into the namespace counts as somebody else's. */
export function* namespaceInRelease(graph: Graph): Generator<Hazard> {
  for (const object of graph.ofKind(NAMESPACE)) {
    const release = releaseOf(graph, object);
    if (!release) continue;
    const others = ofOthers(graph, graph.contents(object.metadata.name), release).filter((one) =>
      releaseOf(graph, one),
    );
    if (others.length === 0 && !isRendered(graph)) continue;
    yield {
      code: "NamespaceInRelease",
      object,
      related: others.slice(0, 10).map(refOf),
      likeness: release,
      message: `uninstalling Helm release ${release} deletes it with all that is in it, also what is marked to be kept and what others have put there`,
      remedy: `Annotate it ${KEEP} in the chart, or create it outside the chart.`,
    };
  }
}

/** By kind: where an object lists the servers that the API server calls, and where each of those names its Service. */
const CALLERS = [
  ["admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", ".webhooks[*]", ".clientConfig.service"],
  ["admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", ".webhooks[*]", ".clientConfig.service"],
  ["apiregistration.k8s.io/v1", "APIService", ".spec", ".service"],
  [CRD.apiVersion, CRD.kind, ".spec.conversion.webhook", ".clientConfig.service"],
] as const;

/** A webhook or an API that is kept, or that a hook made, outlives the server that the release runs for it. */
export function* serverInRelease(graph: Graph): Generator<Hazard> {
  for (const [apiVersion, kind, callers, path] of CALLERS) {
    for (const object of graph.ofKind({ apiVersion, kind })) {
      const services = allAt(object, callers)
        .filter((caller) => textAt(caller, ".failurePolicy") !== "Ignore")
        .flatMap(
          (caller) =>
            graph.find({
              ...SERVICE,
              namespace: textAt(caller, `${path}.namespace`),
              name: textAt(caller, `${path}.name`),
            }) ?? [],
        );
      const service = services.find((one) => ![undefined, releaseOf(graph, object)].includes(releaseOf(graph, one)));
      // An operator that registers its own webhook has no mark on it, and usually removes it in a hook.
      if (!service || !(isRendered(graph) || object.metadata.annotations?.[RESOURCE_POLICY])) continue;
      yield {
        code: "ServerInRelease",
        object,
        related: [refOf(service)],
        message: `uninstalling Helm release ${releaseOf(graph, service)} leaves it behind and deletes ${describe(service)}, which it calls: the requests that depend on it then fail, and namespaces can hang`,
        remedy:
          kind === CRD.kind
            ? "Before you uninstall, move the stored objects to one version and set the CRD's conversion strategy to None."
            : "Make it an ordinary part of the release, or delete it in a pre-delete hook.",
      };
    }
  }
}

/** A rendered chart has no finalizers yet. A role that may update a kind's finalizers shows that its controller will add one. */
export function* controllerInChart(graph: Graph): Generator<Hazard> {
  if (!isRendered(graph)) return;
  const roles = [...graph.ofKind(CLUSTER_ROLE), ...graph.ofKind(ROLE)];
  const definitions = graph.ofKind(CRD).map(kindDefinedBy);
  for (const object of graph.snapshot.objects.filter((one) => !isBuiltIn(one) && !one.metadata.finalizers)) {
    const release = releaseOf(graph, object);
    const finalizers = `${graph.resource(object)?.plural}/finalizers`;
    const isOwnKind = definitions.some(({ kind }) => kind === object.kind);
    const grants = (rule: unknown) =>
      allAt(rule, ".apiGroups[*]").includes(groupOf(object.apiVersion)) &&
      allAt(rule, ".resources[*]").some(
        (resource) => resource === finalizers || (isOwnKind && textOf(resource) === "*"),
      );
    const role =
      release && roles.find((one) => releaseOf(graph, one) === release && allAt(one, ".rules[*]").some(grants));
    const workloads = role ? workloadsIn(graph).filter((one) => releaseOf(graph, one) === release) : [];
    if (!role || workloads.length === 0) continue;
    yield {
      code: "ControllerInRelease",
      object,
      related: [...workloads, role].map(refOf),
      confidence: "likely",
      message: `uninstalling Helm release ${release} will leave it stuck if it gets a finalizer, as ${describe(role)} allows: Helm deletes ${describeSome(workloads)} first`,
      remedy: "Ship such objects in a release of their own, or uninstall with lastrites delete --release.",
    };
  }
}
