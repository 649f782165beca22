import type { Graph } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { finalizerManagers, isTerminating, type KubeObject } from "../../model/object.ts";
import { seesRbac } from "../../model/rbac.ts";
import { sample } from "../../model/words.ts";
import { DEPLOYMENT } from "../../model/workloads.ts";
import { kubectl } from "../commands.ts";
import { controllerOf, type Controller } from "../controllers/find.ts";
import { isExpectedToRun, runsOutOfSight } from "../controllers/hidden.ts";
import { isDeployTool, isTelling, writersOf } from "../controllers/names.ts";
import { lacks, lastResort, waitsFor, type Source } from "../edges.ts";
import { isReporting } from "../evidence/cleanup-reports.ts";
import { errorsReportedOn, isOnlyWaiting, lastWordsOn, remarksOn } from "../evidence/reports.ts";
import { departingChildren } from "../evidence/ties.ts";
import { aboutFinalizer, removerOf } from "../finalizers.ts";
import { quote, type Problem } from "../problem.ts";
import { CONTROLLER_PATIENCE_MS, inProgress, since, terminatingFor, upToKubernetes } from "../timing.ts";

/** A cleanup that has taken this long is not expected to end by itself. */
const OVERDUE_MS = 15 * 60_000;

/** What can be said of a finalizer that nothing else explains: its controller is waiting, slow or silent, or cannot be found. */
export const silentController: Source = {
  finalizer(graph, object, finalizer) {
    const remover = removerOf(graph, object, finalizer);
    const terminating = isTerminating(object);
    if (remover === "nobody" || (remover === "kubernetes" && !terminating)) return [];
    const controller = controllerOf(graph, object, finalizer);
    if (remover === "kubernetes") return [lastResort(upToKubernetes(graph, object, controller.name))];
    const { state } = controller;
    if (state === "unknown") {
      const expected = isExpectedToRun(graph, object, finalizer, controller);
      const hazard = !expected && isProvenAbsent(graph, object, finalizer) ? "ControllerUnknown" : undefined;
      const problem = unexplained(graph, object, finalizer, controller);
      return [lacks(problem, { outlook: expected ? "passes" : "mayHang", lastResort: true, hazard })];
    }
    if (!terminating || isReporting(graph, object, finalizer)) return [];

    // A controller that deletes its own children usually waits until they are gone.
    const children = departingChildren(graph, object);
    if (children.length > 0) return [waitsFor(children, "gone", { likely: true, racy: true, lastResort: true })];
    const managers = finalizerManagers(object, finalizer);
    const byHand = managers.length > 0 && managers.every(isDeployTool) && !aboutFinalizer(graph, object, finalizer);
    const age = terminatingFor(graph, object);
    const hasJustBegun = !byHand && age < CONTROLLER_PATIENCE_MS;
    const errors = errorsReportedOn(graph, object);
    const remarks = remarksOn(graph, object);
    const isHealthy = state === "running" || state === "outside";
    // A wait that the controller reports as a warning is not expected to end within moments.
    const waits = (errors.length > 0 || hasJustBegun ? errors : remarks).filter(isOnlyWaiting);
    if (isHealthy && waits.length > 0 && errors.every(isOnlyWaiting)) {
      return [
        { ...lastResort(waiting(graph, controller, waits)), outlook: remover === "other" ? "mayHang" : "passes" },
      ];
    }
    if (hasJustBegun) {
      const evidence = [...remarks.slice(0, 2).map(quote), ...controller.evidence];
      return [lastResort(inProgress(`${controller.name} has only just been asked to clean up`, ...evidence))];
    }
    const overdue = remover === "other" && age > OVERDUE_MS && isHealthy;
    const quiet = overdue && errors.length === 0;
    return [
      { ...lastResort(unexplained(graph, object, finalizer, controller)), outlook: quiet ? "mayHang" : "passes" },
    ];
  },
};

/** Whether the cluster was read in full, and nothing in it points at a controller for this finalizer. */
function isProvenAbsent(graph: Graph, object: KubeObject, finalizer: string): boolean {
  if (!graph.isComplete(DEPLOYMENT) || !seesRbac(graph, object.metadata.namespace)) return false;
  if (runsOutOfSight(graph, object, finalizer)) return false;
  // Any controller may hold rights on a built-in kind, so on such a kind only a finalizer that no program wrote is suspect.
  const [writer] = writersOf(object, finalizer);
  const late = since(graph, object.metadata.deletionTimestamp) > CONTROLLER_PATIENCE_MS;
  return !isBuiltIn(object) || !writer || !isTelling(writer) || late;
}

function waiting(graph: Graph, { name, workload, evidence }: Controller, waits: string[]): Problem {
  return {
    code: "ControllerWaiting",
    confidence: "likely",
    summary: `${name} is running, and says that its cleanup is waiting`,
    evidence: [...waits.slice(0, 2).map(quote), ...evidence],
    remedy: `Deal with what the message names, or wait for it. The controller then finishes by itself.${workload ? ` For more: ${kubectl(graph, "logs", workload)}` : ""}`,
  };
}

function unexplained(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Problem {
  const { name, state, workload } = controller;
  const said = isTerminating(object) ? lastWordsOn(graph, object) : [];
  const managers = finalizerManagers(object, finalizer);
  const written = managers.length > 0 ? [`it was added by ${sample(managers)}`] : [];
  const unknown = aboutFinalizer(graph, object, finalizer) ? "" : "We do not know what this finalizer does. ";
  if (workload) {
    const output = graph.output?.workloads.get(workload.metadata.uid);
    const flags = output?.flags.length
      ? [`it watches only what these flags allow: ${quote(output.flags.join(" "))}`]
      : [];
    const unread = output?.unread ? [`its log was not read: ${quote(output.unread)}`] : [];
    const places = output && !output.unread ? "the status, an Event or its recent log" : "the status or an Event";
    const check =
      flags.length > 0 ? "Check that its flags do not leave this object out. It may also" : "Its controller may";
    return {
      code: "ControllerSilent",
      confidence: "likely",
      summary: `${name} is running, but has not ${said.length > 0 ? "finished its cleanup" : `removed the finalizer, and we found no reason in ${places}`}`,
      evidence: [
        ...said,
        ...flags,
        ...unread,
        ...controller.evidence,
        ...(controller.confidence === "likely" ? written : []),
      ],
      remedy: `${unknown}${check} be slow, backing off, or a version that no longer knows this finalizer. Look for the object in: ${kubectl(graph, "logs", workload)}`,
    };
  }
  const evidence = [...said, ...controller.evidence, ...written];
  const shared = { code: "ControllerUnknown", confidence: "likely", evidence } as const;
  if (state === "outside") {
    const summary = `${name} has not removed it, and is no workload that can be seen from here`;
    return {
      ...shared,
      summary,
      remedy: `${unknown}Check that ${name} is running and can reach this cluster, and read its log.`,
    };
  }
  return {
    ...shared,
    summary: `no controller for it was found${graph.isComplete(DEPLOYMENT) ? "" : " among the workloads that could be read"}`,
    forecast: `finalizer ${finalizer} has no controller that could be found`,
    remedy: `${unknown}Find out what it stands for; its controller may run outside the cluster. If that is gone for good, do the cleanup by hand, then remove this one finalizer.`,
  };
}
