import { definitionOf } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import { knownFinalizer } from "../../../model/known-finalizers.ts";
import { finalizerManagers, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import { DEPLOYMENT } from "../../../model/workloads.ts";
import { controllerOf, type Controller } from "../../../graph/controllers/find.ts";
import { isDeployTool } from "../../../graph/controllers/names.ts";
import {
  isWait,
  kubectl,
  PATIENCE,
  quote,
  terminatingFor,
  type FinalizerCheck,
  type Finding,
  type Step,
} from "../finding.ts";
import { errorsReportedOn, remarksOn } from "../reports.ts";
import { refusalIn } from "./admission.ts";
import { cannotCreate } from "./cannot-create.ts";
import { controllerDown } from "./controller-down.ts";
import { dependencyNamed, dependencyReported } from "./dependency-missing.ts";
import { inProgress, upToKubernetes } from "./in-progress.ts";
import { userReported, usersNamed } from "./in-use.ts";
import { paused } from "./paused.ts";
import { rightsMissing, rightsReported } from "./rights-missing.ts";

/** Any finalizer is waiting for the controller that removes it. This finds out what keeps that controller from it. */
export const controllerHolds: FinalizerCheck = (graph, object, finalizer) => {
  const controller = controllerOf(graph, object, finalizer);
  if (controller.state === "builtin") return [upToKubernetes(graph, object, controller.name)];
  const errors = errorsReportedOn(graph, object);
  // A controller that left no trace in the cluster, yet reports on this deletion, is running somewhere else.
  const elsewhere = controller.state === "missing" && !controller.ref?.namespace && errors.length > 0;
  const down = elsewhere ? [] : controllerDown(graph, object, controller);
  const understood = [
    ...errors.flatMap((error) => understand(graph, object, controller, error)),
    ...remarksOn(object).flatMap((remark) => userReported(graph, object, remark)),
  ];
  const steps: Step[] = [
    ...down,
    ...(controller.state === "missing" ? [] : rightsMissing(graph, object, controller)),
    ...paused(graph, object),
    ...understood,
    ...(understood.length > 0 ? [] : [...dependencyNamed(graph, object), ...usersNamed(graph, object, finalizer)]),
  ];
  // What a controller said before it stopped is worth less than the fact that it has stopped.
  if (errors.length > 0 && understood.length === 0 && controller.state !== "scaled-down") {
    if (down.length === 0 || controller.confidence === "likely") steps.push(failing(graph, object, controller, errors));
  }
  if (steps.length === 0) steps.push(...silent(graph, object, finalizer, controller));
  const history = definitionNotes(graph, object, controller);
  return steps.map((step) =>
    isWait(step)
      ? step
      : { ...step, evidence: [...step.evidence, ...history], ...(controller.ref && { controller: controller.ref }) },
  );
};

function understand(graph: Graph, object: KubeObject, controller: Controller, error: string): Step[] {
  const readings = [
    () => cannotCreate(graph, object, error),
    () => refusalIn(graph, object, error, "its controller was refused"),
    () => rightsReported(graph, object, controller, error),
    () => dependencyReported(graph, object, error),
    () => userReported(graph, object, error),
  ];
  for (const read of readings) {
    const steps = read();
    if (steps.length > 0) return steps;
  }
  return [];
}

function failing(graph: Graph, object: KubeObject, { name, workload }: Controller, errors: string[]): Finding {
  return {
    code: "CleanupFailing",
    object,
    culprit: refOf(object),
    confidence: "likely",
    summary: `${name} reports that the cleanup fails`,
    evidence: errors.slice(0, 2).map(quote),
    remedy: `Mend what the message names, and it will try again.${workload ? ` For more: ${kubectl(graph, "logs", workload)}` : ""}`,
  };
}

function silent(graph: Graph, object: KubeObject, finalizer: string, controller: Controller): Step[] {
  const { name, state, workload } = controller;
  const remarks = remarksOn(object).slice(0, 2).map(quote);
  const evidence = [...remarks, ...controller.evidence];
  const managers = finalizerManagers(object, finalizer);
  const byHand = managers.length > 0 && managers.every(isDeployTool) && !knownFinalizer(finalizer);
  const written = managers.length > 0 ? [`it was added by ${sample(managers)}`] : [];
  // A controller that deletes its own dependents waits for them, though Kubernetes does not make it.
  const children = state === "unknown" ? [] : graph.dependents(object.metadata.uid).filter(isTerminating);
  if (children.length > 0) return children.map((on) => ({ on, likely: true }));
  if (state !== "unknown" && !byHand && terminatingFor(graph, object) < PATIENCE) {
    return [inProgress(object, `${name} has only just been asked to clean up`, ...evidence)];
  }
  const base = { object, culprit: refOf(object), confidence: "likely" as const };
  if (workload) {
    return [
      {
        ...base,
        code: "ControllerSilent",
        summary: `${name} is running, but ${remarks.length > 0 ? "has not finished its cleanup" : "neither removes the finalizer nor says why"}`,
        evidence: [...evidence, ...(controller.confidence === "likely" ? written : [])],
        remedy: `It may be slow, backing off, or a version that no longer knows this finalizer. Look for the object in: ${kubectl(graph, "logs", workload)}`,
      },
    ];
  }
  const blind = !graph.isComplete(DEPLOYMENT);
  const summary =
    state === "outside"
      ? `${name} has not removed it, and is no workload that can be seen from here`
      : `no controller for it was found${blind ? " among the workloads that could be read" : ""}`;
  return [
    {
      ...base,
      code: "ControllerUnknown",
      summary,
      evidence: [...evidence, ...written],
      remedy:
        state === "outside"
          ? `Check that ${name} is running and can reach this cluster, and read its log.`
          : "Find out what it stands for; its controller may run outside the cluster. If that is gone for good, do the cleanup by hand, then remove this one finalizer.",
    },
  ];
}

function definitionNotes(graph: Graph, object: KubeObject, { state }: Controller): string[] {
  const definition = definitionOf(graph, object);
  if (!definition) return [];
  if (isTerminating(definition) && state === "missing") {
    return ["the CRD's deletion cannot be called off: a fresh install made before it has gone loses its CRD"];
  }
  const older =
    Date.parse(object.metadata.creationTimestamp ?? "") < Date.parse(definition.metadata.creationTimestamp ?? "");
  return older ? ["it is older than its CRD: it was left in storage when an earlier CRD was forced away"] : [];
}
