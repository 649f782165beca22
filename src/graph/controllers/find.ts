import { append, type Graph } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { latestPerFinalizer, perKey } from "../../model/memo.ts";
import { describe, groupKind, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";
import { allows, dedicatedGrants, type Account, type Grant } from "../../model/rbac.ts";
import { needsOf } from "../../model/references.ts";
import { DEPLOYMENT, podsOf, type Workload } from "../../model/workloads.ts";
import { describeReport, isCurrent, newestReport } from "../evidence/cleanup-reports.ts";
import { aboutFinalizer } from "../finalizers.ts";
import type { Confidence } from "../problem.ts";
import { healthOf } from "./health.ts";
import { describeLease, isRenewed } from "./leases.ts";
import { isTelling, soundsLikeController, writersOf } from "./names.ts";
import { suspectsFor, type Suspect } from "./suspects.ts";

/** The controller that removes a finalizer, as far as a snapshot can tell. */
export interface Controller {
  /** The name to use in a sentence: `queue-operator`, `the garbage collector`. */
  name: string;
  /**
   * `builtin`: part of Kubernetes. `outside`: there are signs that it runs, but not as a workload here. `missing`: traces of a
   * workload that is gone. `unknown`: no sign either way. In manifests a workload with replicas counts as `running`.
   */
  state: "builtin" | "running" | "scaled-down" | "unhealthy" | "missing" | "outside" | "unknown";
  /** The workload. If the workload is missing, the Ref has no uid, and its kind and name are a guess. */
  ref?: Ref;
  workload?: Workload;
  pods: readonly KubeObject[];
  account?: Account;
  /** The grants that let the controller's ServiceAccount update the object. Any one of them is enough. */
  grants: Grant[];
  /** The ServiceAccount, Secrets, ConfigMaps and claims that its pods name. A missing object has no uid. */
  needs: Ref[];
  /** For an unhealthy controller, the end of a sentence that starts "the controller". */
  problem?: string;
  /** `certain` when a name ties the workload to this very finalizer, and not only to the kind. */
  confidence: Confidence;
  evidence: string[];
}

/** Removing a finalizer takes the right to one of these verbs. */
export const WRITE_VERBS = ["update", "patch"];

const controllers = perKey<Controller>();
const namedByPods = perKey<Ref[]>();
const rankings = perKey<{ best: Suspect[]; local: Map<string, Suspect[]> }>();

/** The result is shared between objects that are alike, so it can be compared by identity and must not be changed. */
export const controllerOf = latestPerFinalizer(findController);

function findController(graph: Graph, object: KubeObject, finalizer: string): Controller {
  const known = aboutFinalizer(graph, object, finalizer);
  if (known?.runs === "builtin") {
    return controllers(graph, finalizer, () => ({ ...unseen(known.controller, "builtin"), confidence: "certain" }));
  }
  const { namespace = "" } = object.metadata;
  const writers = writersOf(object, finalizer);
  const spec = childAt(object, "spec");
  const driver = isBuiltIn(object) ? textOf(childAt(spec, "attacher") ?? childAt(childAt(spec, "csi"), "driver")) : "";
  const key = JSON.stringify([groupKind(object), finalizer, writers, driver]);
  return controllers(graph, `${key}${namespace}`, () => {
    const { best, local } = rankings(graph, key, () => rank(suspectsFor(graph, object, finalizer, writers, driver)));
    const suspects = [...(local.get(namespace) ?? []), ...best.filter((one) => !servesOnlyItself(graph, one, object))];
    const examined = suspects.map((suspect) => examine(graph, suspect, object));
    // If several copies are equally likely, prefer a copy that runs and has the rights.
    const able = examined.filter(({ workload, grants }) => workload && grants.length > 0);
    const found = able.find(({ state }) => state === "running") ?? able[0] ?? examined[0];
    return withCleanupReport(graph, object, finalizer, found ?? untraced(graph, object, finalizer, writers));
  });
}

/** The report of a controller that is built on our library outweighs what names and rights suggest. */
function withCleanupReport(graph: Graph, object: KubeObject, finalizer: string, inferred: Controller): Controller {
  const report = newestReport(graph, object, finalizer);
  if (!report) return inferred;
  const { state, ref } = inferred;
  const lastSeen = describeReport(graph, report);
  if (isCurrent(graph, report)) {
    // If the report came from a pod of the inferred workload, that workload's state is the more recent news.
    const isOwnPod = ref?.namespace !== undefined && report.host.startsWith(`${ref.name}-`);
    return state === "running" || isOwnPod ? inferred : unseen(report.manager, "outside", [lastSeen]);
  }
  const evidence = [...inferred.evidence, `${lastSeen}, and has not renewed that report`];
  if (state !== "unknown" || !graph.isComplete(DEPLOYMENT)) return { ...inferred, evidence };
  return { ...unseen(report.manager, "missing", evidence), ref: { ...DEPLOYMENT, name: report.manager } };
}

const MAX_COPIES = 5;

function rank(suspects: Suspect[]) {
  const best = suspects.filter(({ score }) => score === suspects[0]!.score);
  const local = new Map<string, Suspect[]>();
  for (const suspect of best) append(local, suspect.namespace, suspect);
  const reach = ({ grants }: Suspect) => Number(grants.some(({ binding }) => !binding.metadata.namespace));
  return { best: best.sort((a, b) => reach(b) - reach(a)).slice(0, MAX_COPIES), local };
}

/** Whether this copy of a controller was installed only for its own namespace, and the object is in another namespace. */
function servesOnlyItself(graph: Graph, { grants, namespace }: Suspect, object: KubeObject): boolean {
  return (
    namespace !== object.metadata.namespace &&
    grants.length > 0 &&
    grants.every(({ binding }) => binding.metadata.namespace === namespace) &&
    graph.ofKind(object, namespace).length > 0
  );
}

function unseen(name: string, state: Controller["state"], evidence: string[] = []): Controller {
  return { name, state, pods: [], grants: [], needs: [], confidence: "likely", evidence };
}

function examine(graph: Graph, suspect: Suspect, object: KubeObject): Controller {
  const { name, namespace, workload, account, leases } = suspect;
  const grants = account ? allows(graph, account, WRITE_VERBS, object, object.metadata.namespace) : [];
  if (!workload) {
    if (leases.some((lease) => isRenewed(graph, lease))) return unseen(name, "outside", suspect.evidence);
    const { origin } = graph.snapshot;
    if (origin === "manifests" || (origin === "cluster" && !graph.isComplete(DEPLOYMENT, namespace)))
      return unseen(name, "unknown");
    const caveat = origin === "dump" ? ["the files have no such workload, though they may just leave it out"] : [];
    return {
      ...unseen(name, "missing", [...suspect.evidence, ...caveat]),
      ref: { ...DEPLOYMENT, namespace, name },
      account,
      grants,
    };
  }
  const health = healthOf(graph, workload);
  const idle = leases.filter((lease) => !isRenewed(graph, lease)).map((lease) => describeLease(graph, lease));
  const tie =
    suspect.named || !suspect.grants[0] ? [] : [`${describe(suspect.grants[0].binding)} lets ${name} update this kind`];
  return {
    ...health,
    name,
    ref: refOf(workload),
    workload,
    pods: podsOf(graph, workload),
    account,
    grants,
    needs: namedByPods(graph, workload.metadata.uid, () => needsOf(graph, workload).map(({ ref }) => ref)),
    confidence: suspect.named ? "certain" : "likely",
    evidence: [...health.evidence, ...idle.slice(0, 1), ...tie],
  };
}

/** No workload, account or Lease points at a controller. The name of the finalizer's writer is all that is left. */
function untraced(graph: Graph, object: KubeObject, finalizer: string, writers: string[]): Controller {
  const known = aboutFinalizer(graph, object, finalizer);
  const writer = writers.find(isTelling);
  const name = writer ?? known?.controller ?? "its controller";
  if (known?.runs === "outside") return unseen(known.controller, "outside");
  for (const { binding } of isBuiltIn(object) ? [] : dedicatedGrants(graph, object)) {
    const applies = !binding.metadata.namespace || binding.metadata.namespace === object.metadata.namespace;
    const user = binding.subjects?.find(
      ({ kind, name: subject = "" }) => kind !== "ServiceAccount" && writer && subject.includes(writer),
    );
    if (applies && user) {
      return unseen(name, "outside", [
        `${describe(binding)} gives its rights to ${user.kind} ${user.name}, not to a pod`,
      ]);
    }
  }
  if (!writer || !soundsLikeController(writer) || !graph.isComplete(DEPLOYMENT)) return unseen(name, "unknown");
  const evidence = [`no workload, ServiceAccount or Lease in the cluster goes by the name ${writer}`];
  return { ...unseen(name, "missing", evidence), ref: { ...DEPLOYMENT, name: writer } };
}
