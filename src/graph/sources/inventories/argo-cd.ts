// Checked against argoproj/argo-cd at 37ee0097cf: controller/appcontroller.go and util/argo/resource_tracking.go.
import { append, type Graph } from "../../../model/graph.ts";
import { isCrd } from "../../../model/kinds.ts";
import { perGraph } from "../../../model/memo.ts";
import { describeSome, groupOf, refOf, type KubeObject } from "../../../model/object.ts";
import { textOf } from "../../../model/path.ts";
import { fitsWildcard } from "../../../model/profile/index.ts";
import { kubectl } from "../../commands.ts";
import { lacks, type Lacks } from "../../edges.ts";
import { allAt, helmKeepMark, pathsUnder, refIn, textAt, type Deployed, type DeployerKind } from "./deployer.ts";

const APPLICATION = { apiVersion: "argoproj.io/v1alpha1", kind: "Application" };
const PROJECT = { apiVersion: "argoproj.io/v1alpha1", kind: "AppProject" };
const CASCADE = /^resources-finalizer\.argocd\.argoproj\.io(\/foreground|\/background)?$/;
const TRACKING_ID = "argocd.argoproj.io/tracking-id";
const APPROVED = "argocd.argoproj.io/deletion-approved";
/** Argo CD's default, and the one that its Helm chart sets. */
const INSTANCE_LABELS = ["app.kubernetes.io/instance", "argocd.argoproj.io/instance"];
const LOCAL = { server: "https://kubernetes.default.svc", name: "in-cluster" };
const KIND_LISTS = ["cluster", "namespace"].flatMap((scope) => [
  `${scope}ResourceWhitelist`,
  `${scope}ResourceBlacklist`,
]);

/** An Application deletes the objects that carry its tracking mark and have no owner, whether or not it lists them. */
export const argoApplication: DeployerKind = {
  kind: APPLICATION,
  product: "Argo CD",
  reads: {
    "Application.argoproj.io": [
      ...pathsUnder(
        ".spec",
        "project destination.server destination.name destination.namespace syncPolicy.syncOptions",
      ),
      ...pathsUnder(".spec.source.kustomize", "namespace namePrefix nameSuffix"),
      ...pathsUnder(".spec.syncPolicy.automated", "prune enabled"),
      ...pathsUnder(".status.resources[*]", "group version kind namespace name requiresDeletionConfirmation"),
      ".status.controllerNamespace",
    ],
    "AppProject.argoproj.io": [
      ...pathsUnder(".spec.destinations[*]", "server name namespace"),
      ...KIND_LISTS.flatMap((list) => pathsUnder(`.spec.${list}[*]`, "group kind name")),
    ],
  },

  inventory(graph, application) {
    const listed = allAt(application, ".status.resources[*]").map(refIn);
    const cluster = otherClusterOf(application);
    if (!cluster) {
      const found = new Set(listed.flatMap((ref) => graph.find(ref) ?? []));
      return { deployed: deployedBy(graph, application, found), notFound: listed.filter((ref) => !graph.find(ref)) };
    }
    // This cluster can be registered under another name or address too.
    const doubt = `its destination ${cluster} may be another cluster`;
    const marked = trackedBy(graph, application, "annotation").map((object) => ({ object, doubt }));
    return { deployed: marked, notFound: [], remote: { cluster, objects: listed } };
  },

  spares(_, application, object, removal) {
    const option = removal === "prune" ? "Prune" : "Delete";
    if (object.metadata.ownerReferences?.length) return "it has an owner, and goes only with that owner";
    if (!isTracked(application, object)) return "it does not carry the Application's tracking mark";
    if (optionOf(application, object, option) === "false") return `the sync option ${option}=false applies to it`;
    if (removal === "prune") return undefined;
    return isCrd(object) ? "Argo CD never deletes a CRD with its Application" : helmKeepMark(object);
  },

  sparesAll(application, removal) {
    const automated = (field: string) => textAt(application, `.spec.syncPolicy.automated.${field}`);
    if (removal === "delete" || (automated("prune") === "true" && automated("enabled") !== "false")) return undefined;
    return "prunes only when somebody syncs it with pruning turned on";
  },

  teardown(graph, application) {
    const finalizer = application.metadata.finalizers?.find((name) => CASCADE.test(name));
    if (!finalizer) return undefined;
    return {
      finalizer,
      policy: finalizer.endsWith("/background") ? "Background" : "Foreground",
      waits: "untilGone",
      waveOf,
      holds: (doomed) => missingApproval(graph, application, doomed),
      pausedBy: trackedBy(graph, application, usesAnnotations(graph, application) ? "annotation" : "label").filter(
        (object) => object !== application && !object.metadata.ownerReferences?.length,
      ),
    };
  },

  namedOn(graph, object) {
    const annotated = annotatedInstance(object);
    const instance = annotated ?? labelledInstances(object)[0];
    if (!instance) return undefined;
    const candidates = applicationsByInstance(graph).get(instance) ?? [];
    const found = candidates.find((one) => annotated ?? !(usesAnnotations(graph, one) || otherClusterOf(one)));
    if (found || !annotated) return found && refOf(found);
    const [name = "", namespace] = annotated.split("_").reverse();
    return { ...APPLICATION, ...(namespace && { namespace }), name };
  },
};

function otherClusterOf(application: KubeObject): string | undefined {
  const cluster = textAt(application, ".spec.destination.server") || textAt(application, ".spec.destination.name");
  return !cluster || cluster === LOCAL.name || cluster.replace(/\/+$/, "") === LOCAL.server ? undefined : cluster;
}

/** The name in a tracking mark. Outside Argo CD's own namespace, it begins with the Application's namespace. */
function instanceNames(application: KubeObject): string[] {
  const { name, namespace } = application.metadata;
  const home = textAt(application, ".status.controllerNamespace");
  if (!home) return [name, `${namespace}_${name}`];
  return [home === namespace ? name : `${namespace}_${name}`];
}

/** The annotation is `instance:group/kind:namespace/name`, and Argo CD ignores one of any other form. */
const annotatedInstance = ({ metadata }: KubeObject) =>
  /^([^:]+):[^:/]*\/[^:/]*:[^/]*\/[^/]*$/.exec(metadata.annotations?.[TRACKING_ID] ?? "")?.[1];

const labelledInstances = ({ metadata }: KubeObject) => INSTANCE_LABELS.flatMap((key) => metadata.labels?.[key] ?? []);

const applicationsByInstance = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const application of graph.ofKind(APPLICATION))
    for (const name of instanceNames(application)) append(index, name, application);
  return index;
});

const markedByInstance = perGraph((graph) => {
  const index = { annotation: new Map<string, KubeObject[]>(), label: new Map<string, KubeObject[]>() };
  for (const object of graph.snapshot.objects) {
    const annotated = annotatedInstance(object);
    if (annotated) append(index.annotation, annotated, object);
    else for (const name of new Set(labelledInstances(object))) append(index.label, name, object);
  }
  return index;
});

const trackedBy = (graph: Graph, application: KubeObject, mark: "annotation" | "label") =>
  instanceNames(application).flatMap((name) => markedByInstance(graph)[mark].get(name) ?? []);

/** The method of tracking is set in a ConfigMap, whose data no snapshot holds. An annotated object gives it away. */
const usesAnnotations = (graph: Graph, application: KubeObject) =>
  instanceNames(application).some((name) => markedByInstance(graph).annotation.has(name));

/** The key of the instance label is a setting too, so any label with the right value may be the mark. */
function isTracked(application: KubeObject, object: KubeObject): boolean {
  const annotated = annotatedInstance(object);
  const marks = annotated ? [annotated] : Object.values(object.metadata.labels ?? {});
  return instanceNames(application).some((name) => marks.includes(name));
}

function deployedBy(graph: Graph, application: KubeObject, listed: ReadonlySet<KubeObject>): Deployed[] {
  const marked = trackedBy(graph, application, usesAnnotations(graph, application) ? "annotation" : "label");
  const project = projectOf(graph, application);
  const doubtAbout = (object: KubeObject) => {
    if (!annotatedInstance(object)) return "a label ties the two, which counts only where Argo CD tracks by label";
    if (!listed.has(object)) return "the Application's status does not list it";
    return project && !surelyPermits(project, object) ? "the Application's project may not permit it" : undefined;
  };
  // Controllers copy labels and annotations to the objects that they make.
  const roots = marked.filter(({ metadata }) => !metadata.ownerReferences?.length);
  return [...new Set([...listed, ...roots])].map((object) => ({ object, doubt: doubtAbout(object) }));
}

function projectOf(graph: Graph, application: KubeObject): KubeObject | undefined {
  const namespace = textAt(application, ".status.controllerNamespace") || application.metadata.namespace;
  return graph.find({ ...PROJECT, namespace, name: textAt(application, ".spec.project") || "default" });
}

/** Argo CD leaves what the project does not permit. A global project can add rights, so a "no" here is never final. */
function surelyPermits(project: KubeObject, { apiVersion, kind, metadata: { namespace, name } }: KubeObject): boolean {
  const fits = (entry: unknown, field: string, text: string) => fitsWildcard(textAt(entry, `.${field}`), text);
  const isListed = (entry: unknown) =>
    fits(entry, "group", groupOf(apiVersion)) &&
    fits(entry, "kind", kind) &&
    fitsWildcard(textAt(entry, ".name") || "*", name);
  const scope = namespace ? "namespace" : "cluster";
  const allowed = allAt(project, `.spec.${scope}ResourceWhitelist[*]`);
  if (allAt(project, `.spec.${scope}ResourceBlacklist[*]`).some(isListed)) return false;
  if (!namespace) return allowed.some(isListed);
  if (allowed.length > 0 && !allowed.some(isListed)) return false;
  const destinations = allAt(project, ".spec.destinations[*]");
  const mayDeny = (entry: unknown) =>
    ["server", "name"].some((field) => textAt(entry, `.${field}`).startsWith("!")) ||
    (textAt(entry, ".namespace").startsWith("!") && fits(entry, "namespace", `!${namespace}`));
  const admits = (entry: unknown) =>
    (fits(entry, "server", LOCAL.server) || fits(entry, "name", LOCAL.name)) && fits(entry, "namespace", namespace);
  return destinations.some(admits) && !destinations.some(mayDeny);
}

/** A sync option of the object, or else of the whole Application. */
export function optionOf(application: KubeObject, object: KubeObject, option: string): string | undefined {
  const own = object.metadata.annotations?.["argocd.argoproj.io/sync-options"]?.split(",") ?? [];
  return [...own, ...allAt(application, ".spec.syncPolicy.syncOptions[*]")]
    .map((entry) => textOf(entry)?.trim() ?? "")
    .find((entry) => entry.startsWith(`${option}=`))
    ?.slice(option.length + 1);
}

function waveOf({ metadata: { annotations } }: KubeObject): number {
  const waves = [annotations?.["argocd.argoproj.io/sync-wave"], annotations?.["helm.sh/hook-weight"]];
  return Number(waves.find((wave) => /^[+-]?\d+$/.test(wave ?? "")) ?? 0);
}

/** While one object awaits approval Argo CD deletes none. An approval from before the delete does not count. */
function missingApproval(graph: Graph, application: KubeObject, doomed: readonly KubeObject[]): Lacks[] {
  const { annotations, deletionTimestamp = graph.snapshot.takenAt } = application.metadata;
  if (Date.parse(annotations?.[APPROVED] ?? "") >= Date.parse(deletionTimestamp)) return [];
  const flagged = new Set(
    allAt(application, ".status.resources[*]")
      .filter((entry) => textAt(entry, ".requiresDeletionConfirmation") === "true")
      .map((entry) => graph.find(refIn(entry))),
  );
  const waiting = doomed.filter((one) => flagged.has(one) || optionOf(application, one, "Delete") === "confirm");
  if (waiting.length === 0) return [];
  const approve = kubectl(graph, "annotate", application, "--overwrite");
  return [
    lacks({
      code: "ApprovalMissing",
      confidence: waiting.some((one) => flagged.has(one)) ? "certain" : "likely",
      summary: "Argo CD deletes nothing of the Application until a person approves",
      evidence: [`a sync option asks for confirmation before ${describeSome(waiting)} can be deleted`],
      related: waiting.map(refOf),
      remedy: `Approve it once the Application is terminating: ${approve} ${APPROVED}=$(date -u +%FT%TZ)`,
    }),
  ];
}
