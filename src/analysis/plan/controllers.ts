import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, NAMESPACE } from "../../model/kinds.ts";
import { knownFinalizer } from "../../model/known-finalizers.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { seesRbac } from "../../model/rbac.ts";
import type { Hold, Obstacle } from "../../graph/simulator/types.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";
import { isVolume } from "../../model/volumes.ts";
import { podsOf, SERVICE_ACCOUNT } from "../../model/workloads.ts";
import { controllerOf, type Controller } from "../../graph/controllers/find.ts";
import { inputsOf } from "../why/mentions.ts";
import { errorsReportedOn } from "../why/reports.ts";
import { attachmentHolds } from "./attachments.ts";

const IN_ORDER = 'Delete these first, while their cleanup can still run; "kubectl lastrites delete" does that.';
/** A cleanup that has taken this long is not expected to end by itself. */
const OVERDUE_MS = 15 * 60_000;

/** The ways in which a program goes on running: its workload, which replaces pods, or a pod that is left alone. */
export function waysToRun(graph: Graph, workload: KubeObject): KubeObject[][] {
  const home = graph.find({ ...NAMESPACE, name: workload.metadata.namespace ?? "" });
  return [home ? [workload, home] : [workload], ...podsOf(graph, workload).map((pod) => [pod])];
}

const known = new WeakMap<Controller, Map<string, Hold[]>>();

/** What stands between a finalizer and its removal: the controller's state now, and all that it cannot do without. */
export function finalizerHolds(graph: Graph, object: KubeObject, finalizer: string, ours: boolean): Hold[] {
  return [...attachmentHolds(graph, object, finalizer), ...controllerHolds(graph, object, finalizer, ours)];
}

function controllerHolds(graph: Graph, object: KubeObject, finalizer: string, ours: boolean): Hold[] {
  const controller = controllerOf(graph, object, finalizer);
  const { state, account, workload } = controller;
  if (state === "builtin") return [];
  // Our operator can run anywhere and leave no trace, and a managed cluster hides its storage drivers.
  const unseen = ours ? !workload && !account : state === "unknown" && isVolume(object) && knownFinalizer(finalizer);
  if (unseen) return [];

  const byFinalizer = known.get(controller) ?? new Map<string, Hold[]>();
  known.set(controller, byFinalizer);
  if (!byFinalizer.has(finalizer)) {
    byFinalizer.set(finalizer, [
      ...lifelines(graph, object, finalizer, controller),
      ...health(graph, object, finalizer, controller),
    ]);
  }
  // The simulator tells holds apart by identity.
  const holds = byFinalizer.get(finalizer)!.map((hold) => ({ ...hold }));
  if (!ours) holds.push(...named(graph, object, finalizer));
  const working = state === "running" || state === "outside";
  return working && !ours && isTerminating(object)
    ? [...holds, ...overdue(graph, object, finalizer, controller)]
    : holds;
}

function lifelines(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Hold[] {
  const { name, workload, ref, account, grants, needs } = controller;
  if (!workload) return [];
  const who = `${describe(workload)} removes the finalizer${controller.confidence === "likely" ? ", by all signs" : ""}`;
  const losing =
    (code: string, what: string) =>
    (lost: KubeObject | undefined): Obstacle => ({
      code,
      summary: `finalizer ${finalizer} needs ${name}, and this delete removes ${what}`,
      evidence: [who, `it needs ${describe(lost ?? workload)}, which may go first`],
      remedy: IN_ORDER,
    });
  const inside = workload.metadata.namespace === object.metadata.namespace && object.kind !== "Pod";
  const used = [...needs, ...(account && account.name !== "default" ? [{ ...SERVICE_ACCOUNT, ...account }] : [])]
    .filter(({ namespace }) => namespace)
    .flatMap((need) => graph.find(need) ?? []);
  const running: Hold = {
    needs: waysToRun(graph, workload),
    diesInSweep: inside && controller.confidence === "certain",
    explain: () => ({
      code: "ControllerDeleted",
      summary: `finalizer ${finalizer} needs ${name}, which this delete removes`,
      culprit: ref,
      evidence: [
        who,
        inside && sweepsPodsFirst(graph.snapshot)
          ? "they share a namespace, and a namespace ends its pods before all else"
          : "nothing makes it stay until they are gone",
      ],
      remedy: IN_ORDER,
    }),
  };
  const rights = grants.map(({ binding, role }) => [binding, role]);
  return [
    running,
    { needs: rights, explain: losing("RightsDeleted", "its rights") },
    { needs: [used], explain: losing("DependencyDeleted", "its credentials or settings") },
  ];
}

/** What a cleanup usually reads to reach the outside world: a Secret, or settings that lead to one. */
const ACCESS = /^(Secret|ServiceAccount)$|(Config|Credentials?|Identity|Connection)$/;

/** The credentials that a custom resource names, itself or through such as a ProviderConfig. */
function named(graph: Graph, object: KubeObject, finalizer: string): Hold[] {
  if (isBuiltIn(object)) return [];
  const from = (user: KubeObject) =>
    inputsOf(graph, user).flatMap(({ ref }) => (ACCESS.test(ref.kind) && graph.find(ref)) || []);
  // What the object owns is what its controller wrote, such as a connection Secret, and not what it reads.
  const isOutput = ({ metadata }: KubeObject) =>
    metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid);
  const used = from(object)
    .flatMap((need) => [need, ...from(need)])
    .filter((need) => need !== object && !isOutput(need));
  const explain = (lost: KubeObject | undefined): Obstacle => ({
    code: "DependencyDeleted",
    summary: `the cleanup behind finalizer ${finalizer} may need credentials that this delete removes`,
    evidence: [`${describe(object)} relies on ${describe(lost ?? object)}, which may go first`],
    remedy: IN_ORDER,
  });
  return used.length > 0 ? [{ needs: [used], explain }] : [];
}

function health(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Hold[] {
  const { name, state, ref, evidence, problem, confidence, account, grants } = controller;
  const hold = (code: string, what: string, remedy: string, outlook: Hold["outlook"] = "maybe"): Hold[] => {
    const obstacle = { code, summary: `finalizer ${finalizer} ${what}`, culprit: ref, evidence, remedy };
    return [{ outlook, explain: () => obstacle }];
  };
  switch (state) {
    case "scaled-down":
      return hold(
        "ControllerScaledDown",
        `needs ${name}, which is scaled to zero`,
        `Scale ${name} up first.`,
        confidence === "certain" ? "no" : "maybe",
      );
    case "unhealthy":
      return hold(
        "ControllerUnhealthy",
        `needs ${name}, which ${problem ?? "is not ready"}`,
        `Get ${name} running first.`,
      );
    case "missing":
      return hold("ControllerMissing", `needs ${name}, which is gone`, `Install ${name} again first.`);
    case "unknown":
      return hold(
        "ControllerUnknown",
        "has no controller that could be found",
        "Make sure first that whatever added it still runs.",
      );
    case "running": {
      const blind = graph.snapshot.origin === "manifests" || !seesRbac(graph, object.metadata.namespace);
      if (blind || !account || grants.length > 0) return [];
      return hold(
        "RightsMissing",
        `needs ${name}, which no role lets update this kind`,
        `Give ${name} that right first.`,
      );
    }
    default:
      return [];
  }
}

function overdue(graph: Graph, object: KubeObject, finalizer: string, { name }: Controller): Hold[] {
  const evidence = errorsReportedOn(graph, object);
  const age = Date.parse(graph.snapshot.takenAt) - Date.parse(object.metadata.deletionTimestamp ?? "");
  if (evidence.length === 0 && !(age > OVERDUE_MS)) return [];
  const explain = () => ({
    code: evidence.length > 0 ? "CleanupFailing" : "ControllerSilent",
    summary: `it is being deleted already, and ${name} has not removed finalizer ${finalizer}`,
    evidence,
    remedy: 'Ask "kubectl lastrites why" about it.',
  });
  return [{ outlook: "maybe", explain }];
}
