import { releasingWrites } from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { costOfForcing } from "../../model/known-finalizers.ts";
import { perKey } from "../../model/memo.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { isClaim } from "../../model/volumes.ts";
import { webhooksSuspected } from "./causes/admission-untried.ts";
import { refusalsOf } from "./causes/admission.ts";
import { claimHeld } from "./causes/claim.ts";
import { foreground, orphaning } from "./causes/collector.ts";
import { controllerHolds } from "./causes/controller.ts";
import { conversionOf } from "./causes/conversion.ts";
import { instancesRemain } from "./causes/crd.ts";
import { upToKubernetes } from "./causes/in-progress.ts";
import { jobGone } from "./causes/job-tracking.ts";
import { mirrorHolds } from "./causes/mirror.ts";
import { misplacedSweep } from "./causes/misplaced-sweep.ts";
import { namespaceForced } from "./causes/namespace-forced.ts";
import { namespaceHolds } from "./causes/namespace.ts";
import { podHolds } from "./causes/pod.ts";
import { ruleHolds, ruleWithdrawing } from "./causes/rule.ts";
import { unintended } from "./causes/unintended.ts";
import { volumeAttached, volumeBound } from "./causes/volume.ts";
import { isFault, isLastResort } from "./codes.ts";
import { isWait, kubectl, type FinalizerCheck, type Step } from "./finding.ts";
import { liveHolds } from "./live.ts";

/** The first that has something to say explains a finalizer. The last always has. */
const FINALIZER_CHECKS: FinalizerCheck[] = [
  foreground,
  orphaning,
  instancesRemain,
  misplacedSweep,
  claimHeld,
  volumeBound,
  volumeAttached,
  jobGone,
  ruleHolds,
  ruleWithdrawing,
  mirrorHolds,
  controllerHolds,
];

const known = perKey<Step[]>();

/** What keeps one object from going: causes, and other objects to ask the same question of. */
export function holdsOf(graph: Graph, object: KubeObject): Step[] {
  return known(graph, object.metadata.uid, () => (isTerminating(object) ? terminatingHolds : liveHolds)(graph, object));
}

function terminatingHolds(graph: Graph, object: KubeObject): Step[] {
  const mistake = unintended(graph, object);
  // Every other remedy would finish the deletion, which for a claim is what destroys the data.
  if (mistake.length > 0 && isClaim(object)) return mistake;

  const finalizers = [...new Set(object.metadata.finalizers)];
  const unwritable = [
    ...namespaceForced(graph, object),
    ...conversionOf(graph, object),
    ...releasingWrites(object).flatMap((write) => [
      ...refusalsOf(graph, object, write),
      ...webhooksSuspected(graph, object, write),
    ]),
  ];
  const steps = [
    ...(isNamespace(object) ? namespaceHolds(graph, object) : podHolds(graph, object)),
    ...finalizers.flatMap((finalizer) => explain(graph, object, finalizer)),
  ];
  if (steps.length === 0) {
    const idle = upToKubernetes(graph, object, "the API server");
    const remedy = `Delete it again: ${kubectl(graph, "delete", refOf(object))}`;
    steps.push(isFault(idle.code) ? { ...idle, evidence: ["it has no finalizers"], remedy } : idle);
  }
  const explained = (step: Step) => unwritable.length > 0 && !isWait(step) && isLastResort(step.code);
  return [...mistake, ...unwritable, ...steps.filter((step) => !explained(step))];
}

function explain(graph: Graph, object: KubeObject, finalizer: string): Step[] {
  for (const check of FINALIZER_CHECKS) {
    const steps = check(graph, object, finalizer);
    if (steps.length === 0) continue;
    return steps.map((step) => {
      if (isWait(step) || step.code === "InProgress") return step;
      const forcing = costOfForcing(step.finalizer ?? finalizer);
      // A finding about a dependent says nothing of that dependent's own finalizers.
      return step.object === object ? { finalizer, forcing, ...step } : { forcing, ...step };
    });
  }
  return [];
}
