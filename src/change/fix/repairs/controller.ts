import { controllerOf } from "../../../graph/controllers/find.ts";
import { behaviourUnder } from "../../../graph/profiles/behaviour.ts";
import { unintended } from "../../../graph/sources/unintended-deletion.ts";
import { terminatingNamespace } from "../../../graph/timing.ts";
import type { Graph } from "../../../model/graph.ts";
import { perKey } from "../../../model/memo.ts";
import { describe, groupKind, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { ownersOf } from "../../../model/ownership.ts";
import { annotate, edit, swap, touch, type Repair } from "../step.ts";
import { skipCleanup } from "./skip.ts";

/** A controller that has failed often waits many minutes between tries, so it is woken before its cleanup is skipped. */
export const wakeThenSkip: Repair = (graph, finding) => {
  const { object, finalizer } = finding;
  return [
    {
      action: "WakeController",
      summary: "Set an annotation, to wake a controller that may be backing off",
      cost: "nothing: it tries its cleanup again",
      force: false,
      changes: [touch(graph, object)],
      waits: [{ object: refOf(object), finalizer }],
      brief: true,
    },
    ...skipCleanup(graph, finding),
  ];
};

const mistakes = perKey<KubeObject | undefined>();

export const startController: Repair = (graph, { object, finalizer = "", confidence }) => {
  const { workload } = controllerOf(graph, object, finalizer);
  if (!workload || terminatingNamespace(graph, workload.metadata.namespace)) {
    return ["no pod can start in a terminating namespace"];
  }
  const guess = confidence === "certain" ? "" : "; that it is this finalizer's controller is only likely";
  // The controller may have been stopped on purpose, to keep an unintended deletion from finishing.
  const mistake = mistakes(graph, `${groupKind(object)} ${finalizer}`, () =>
    graph
      .ofKind(object)
      .find((one) => isTerminating(one) && hasFinalizer(one, finalizer) && mayBeUnintended(graph, one)),
  );
  const risk = mistake ? `; it also finishes deleting ${describe(mistake)}, which may not have been meant` : "";
  return [
    {
      action: "StartController",
      summary: `Scale ${describe(workload)} to one replica, so that it can clean up`,
      cost: `it acts on all its other objects too, and runs until you scale it down again${guess}${risk}`,
      force: confidence !== "certain" || mistake !== undefined,
      changes: [edit(workload, ...swap("/spec/replicas", 0, 1))],
      waits: [{ object: refOf(object), finalizer }],
    },
  ];
};

function mayBeUnintended(graph: Graph, object: KubeObject): boolean {
  return unintended(graph, object) !== undefined || ownersOf(graph, object).some(({ state }) => state === "unknown");
}

export const unpause: Repair = (graph, { object, finalizer = "" }) => {
  const pause = behaviourUnder(graph, object, finalizer)?.pause;
  // A hook or a deletion protection has a reason of its own, and a pause on another object stops more than this one.
  if (!pause?.annotation || pause.spec.reason || pause.on !== object) {
    return ["someone stopped the cleanup on purpose, and whether to let it go on is for you to decide"];
  }
  return [
    {
      action: "Unpause",
      summary: `Remove the annotation ${pause.annotation}`,
      cost: "someone paused it on purpose, and its cleanup will now destroy what it stands for",
      force: true,
      changes: [annotate(object, { [pause.annotation]: null })],
      waits: [{ object: refOf(object), finalizer }],
    },
  ];
};
