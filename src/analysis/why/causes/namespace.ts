import { gatesFor, refuserIn } from "../../../model/admission.ts";
import { conditionOf, conditionsOf, formatCondition } from "../../../model/conditions.ts";
import type { Graph } from "../../../model/graph.ts";
import { resourceName } from "../../../model/kinds.ts";
import { costOfForcing } from "../../../model/known-finalizers.ts";
import { perGraph } from "../../../model/memo.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { isCollectable } from "../../../model/ownership.ts";
import { namespaceFinalizers, SWEEP_FINALIZER } from "../../../model/propagation.ts";
import { isPod } from "../../../model/volumes.ts";
import { count, sample } from "../../../model/words.ts";
import { isFault } from "../codes.ts";
import { isWait, quote, type Finding, type Step } from "../finding.ts";
import { refusalIn } from "./admission.ts";
import { apisHolding } from "./api-unavailable.ts";
import { conversionsHolding } from "./conversion.ts";
import { upToKubernetes } from "./in-progress.ts";
import { undeleted } from "./undeleted.ts";
import { unreadable } from "./unreadable.ts";

const STRANDED = "what is in the namespace stays in storage, and whoever next uses the name inherits it";

/** What the namespace controller would delete and wait for. */
export function sweptFrom(graph: Graph, namespace: string): KubeObject[] {
  return graph
    .contents(namespace)
    .filter((object) => isCollectable(object) && (graph.resource(object)?.verbs.includes("delete") ?? true));
}

/** What `spec.finalizers` waits for. The contents are believed, since the conditions can say "all removed" too early. */
export function namespaceHolds(graph: Graph, namespace: KubeObject): Step[] {
  const finalizers = namespaceFinalizers(namespace);
  const foreign = finalizers
    .filter((name) => name !== SWEEP_FINALIZER)
    .map((name) => foreignFinalizer(namespace, name));
  if (finalizers.includes(SWEEP_FINALIZER)) return [...sweep(graph, namespace), ...foreign];
  const left = sweptFrom(graph, namespace.metadata.name);
  const held = finalizers.length > 0 || Boolean(namespace.metadata.finalizers?.length);
  return left.length > 0 || !held ? [notSwept(namespace, left), ...foreign] : foreign;
}

function sweep(graph: Graph, namespace: KubeObject): Step[] {
  const contents = sweptFrom(graph, namespace.metadata.name);
  const steps = contents.flatMap((object): Step[] =>
    isTerminating(object) ? [{ on: object }] : undeleted(graph, object),
  );
  steps.push(
    ...apisHolding(graph, namespace),
    ...conversionsHolding(graph, namespace),
    ...outOfSight(graph, namespace),
  );

  const failure = conditionOf(namespace, "NamespaceDeletionContentFailure");
  const unswept = contents.some((object) => !isTerminating(object));
  if (failure?.status === "True" && unswept) {
    // The controller acts under its own name, so a gate may refuse it and let our dry run through.
    const known = new Set(steps.flatMap((step) => (isWait(step) ? [] : [step.culprit.uid])));
    const gate = refuserIn(failure.message)?.name;
    const refused = contents.find(
      (one) => !isTerminating(one) && gatesFor(graph, one, "DELETE").some(({ name }) => name === gate),
    );
    const refusals = refusalIn(
      graph,
      refused ?? namespace,
      failure.message,
      "the namespace controller was refused",
      "DELETE",
    );
    steps.push(...refusals.filter(({ culprit }) => !known.has(culprit.uid)));
    const waitsForPods = contents.some((object) => isPod(object) && isTerminating(object));
    const explained = steps.some((step) => !isWait(step) && isFault(step.code));
    const history = /webhook|ValidatingAdmissionPolicy|unexpected items still remain/.test(failure.message);
    if (!waitsForPods && !explained && !history) steps.push(sweepFailing(namespace, formatCondition(failure)));
  }
  return steps.length > 0 ? steps : [upToKubernetes(graph, namespace, "the namespace controller")];
}

const resourcesByName = perGraph((graph) => new Map(graph.snapshot.resources.map((one) => [resourceName(one), one])));

function outOfSight(graph: Graph, namespace: KubeObject): Finding[] {
  const { name } = namespace.metadata;
  const remaining = conditionOf(namespace, "NamespaceContentRemaining");
  const counted =
    remaining?.status === "True" ? [...remaining.message.matchAll(/(?<!\S)(\S+?)\.? has \d+ resource/g)] : [];
  const hidden = counted
    .map(([, resource = ""]) => resource)
    .filter((spelled) => {
      const resource = resourcesByName(graph).get(spelled);
      if (!resource) return graph.snapshot.origin !== "cluster";
      return !graph.isComplete(resource, name) && graph.ofKind(resource, name).length === 0;
    });
  if (hidden.length === 0) return [];
  const reported = conditionsOf(namespace).filter(
    ({ type, status }) => status === "True" && type.endsWith("Remaining"),
  );
  return [unreadable(graph, namespace, sample(hidden), ...reported.map(({ message }) => quote(message)))];
}

function sweepFailing(namespace: KubeObject, error: string): Finding {
  return {
    code: "SweepFailing",
    object: namespace,
    culprit: refOf(namespace),
    confidence: "likely",
    summary: "the namespace controller reports that it cannot delete the contents",
    evidence: [quote(error)],
    remedy: "Mend what the message names. The controller tries again within a minute.",
    forcing: STRANDED,
  };
}

function foreignFinalizer(namespace: KubeObject, finalizer: string): Finding {
  return {
    code: "NamespaceFinalizer",
    object: namespace,
    culprit: refOf(namespace),
    finalizer,
    confidence: "certain",
    summary: "it stands in spec.finalizers, where Kubernetes removes only its own entry",
    evidence: ["that list changes only through the finalize subresource: a patch or an edit is accepted and ignored"],
    remedy:
      "Run the controller that added it. If that is gone for good, remove this one entry through the finalize subresource.",
    forcing: costOfForcing(finalizer),
  };
}

function notSwept(namespace: KubeObject, left: KubeObject[]): Finding {
  return {
    code: "NamespaceNotSwept",
    object: namespace,
    culprit: refOf(namespace),
    confidence: "certain",
    summary: `"${SWEEP_FINALIZER}" was taken out of spec.finalizers, so nothing empties or removes the namespace`,
    evidence:
      left.length > 0
        ? [`it still holds ${count(left.length, "object")}: ${sample(left.slice(0, 3).map(describe), 2, left.length)}`]
        : [],
    remedy:
      left.length > 0
        ? `Put "${SWEEP_FINALIZER}" back through the finalize subresource. Do not delete the namespace again: that would strand its contents.`
        : "It is empty: delete it again.",
    ...(left.length > 0 && { forcing: STRANDED }),
  };
}
