import { gatesFor, refuserIn } from "../../model/admission.ts";
import { conditionOf, conditionsOf, formatCondition, type Condition } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace, resourceName } from "../../model/kinds.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { groupKind, isTerminating, type KubeObject } from "../../model/object.ts";
import { isCollectable, sweptFrom } from "../../model/ownership.ts";
import { isEmptiedFirst } from "../../model/propagation.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";
import { isPod, POD } from "../../model/volumes.ts";
import { sample } from "../../model/words.ts";
import {
  lacks,
  lastResort,
  remark,
  takes,
  waitsFor,
  type Hold,
  type Lacks,
  type Source,
  type Takes,
  type WaitsFor,
} from "../edges.ts";
import { refusalIn } from "../evidence/refusals.ts";
import { quote, unreadable, type Problem } from "../problem.ts";
import { terminatingNamespace, upToKubernetes } from "../timing.ts";
import { deleteHolds, writeHolds } from "../writes.ts";
import { deadApis } from "./aggregated-api.ts";
import { unconvertibleContents } from "./conversion-webhook.ts";
import { STRANDED } from "./namespace-finalizers.ts";

const SWEEPER = "the namespace controller";

/** Deleting a Namespace deletes its contents and waits for them. From Kubernetes 1.33 on, the pods go before the rest. */
export const namespaceSweep: Source = {
  edges(graph, namespace) {
    if (!isNamespace(namespace) || !isEmptiedFirst(namespace)) return [];
    const { name } = namespace.metadata;
    // Events are many, and whatever refuses their deletion refuses that of other objects too.
    const stalled = (object: KubeObject) => (isCollectable(object) ? sweepHolds(graph, namespace, object) : []);
    const pods = waitsFor(graph.contents(name).filter(isPod), "taken", { stalled });
    const rest = waitsFor(
      graph.contents(name).filter((object) => !isPod(object)),
      "taken",
      { stalled },
    );
    return [
      ...sweepDeletes(graph, namespace, pods),
      pods,
      rest,
      ...(isTerminating(namespace) ? reportedOn(graph, namespace, sweptFrom(graph, name)) : []),
    ];
  },

  overdue(graph, object) {
    const namespace = terminatingNamespace(graph, object.metadata.namespace);
    if (!namespace) return [];
    const pods = sweepsPodsFirst(graph.snapshot)
      ? graph.ofKind(POD, namespace.metadata.name).filter(isTerminating)
      : [];
    const holds = [...deleteHolds(graph, object), ...(pods.length > 0 ? [waitsFor(pods, "gone")] : [])];
    if (holds.length > 0) return holds;
    return [remark(upToKubernetes(graph, object, SWEEPER, namespace)), waitsFor([namespace], "gone", { likely: true })];
  },
};

function sweepDeletes(graph: Graph, namespace: KubeObject, podsGone: WaitsFor): Takes[] {
  const contents = graph.contents(namespace.metadata.name);
  const [pods, rest] = [contents.filter(isPod), contents.filter((object) => !isPod(object))];
  const request = {
    route: "namespace",
    policy: "Background",
    repeats: true,
    reason: "its namespace is deleted",
  } as const;

  // A kind is deleted in the order of its names, and that stops at the first refusal.
  const firstChecked = new Map<string, string>();
  for (const object of contents) {
    if (writeHolds(graph, object, { operation: "DELETE", sender: "sweep" }).length === 0) continue;
    const { name } = object.metadata;
    if (name <= (firstChecked.get(groupKind(object)) ?? name)) firstChecked.set(groupKind(object), name);
  }
  const mayBeSkipped = (object: KubeObject) =>
    firstChecked.size > 0 && (firstChecked.get(groupKind(object)) ?? object.metadata.name) < object.metadata.name;
  const sweep = (objects: KubeObject[], after: Hold[]) => [
    takes(
      namespace,
      objects.filter((object) => !mayBeSkipped(object)),
      { ...request, after },
    ),
    takes(namespace, objects.filter(mayBeSkipped), { ...request, after, unsure: true }),
  ];
  return [
    ...sweep(pods, []),
    ...sweep(rest, sweepsPodsFirst(graph.snapshot) ? [podsGone] : []),
    // Pods that refuse to be deleted do not hold the rest back, as pods that are slow to go do.
    ...(firstChecked.has(POD.kind) ? [takes(namespace, rest, { ...request, unsure: true })] : []),
  ];
}

function sweepFailure(namespace: KubeObject): Condition | undefined {
  const failure = conditionOf(namespace, "NamespaceDeletionContentFailure");
  return failure?.status === "True" ? failure : undefined;
}

/** Whether the namespace controller has tried to empty the namespace, and failed. */
export const hasSweepFailed = (namespace: KubeObject | undefined) => Boolean(namespace && sweepFailure(namespace));

const refusedObjects = perKey<KubeObject | undefined>();

/** The first live object that is checked by the gate which the namespace's condition blames. */
function refusedIn(graph: Graph, namespace: KubeObject): KubeObject | undefined {
  return refusedObjects(graph, namespace.metadata.name, () => {
    const blamed = refuserIn(sweepFailure(namespace)?.message ?? "")?.name;
    return (blamed ? sweptFrom(graph, namespace.metadata.name) : []).find(
      (object) => !isTerminating(object) && gatesFor(graph, object, "DELETE").some(({ name }) => name === blamed),
    );
  });
}

const refusalReported = (graph: Graph, namespace: KubeObject, object: KubeObject) =>
  refusalIn(graph, object, sweepFailure(namespace)?.message ?? "", `${SWEEPER} was refused`, "DELETE");

/** The controller acts under its own name, so a gate may refuse the controller and let our dry run through. */
function sweepHolds(graph: Graph, namespace: KubeObject, object: KubeObject): Hold[] {
  const holds = deleteHolds(graph, object);
  if (object !== refusedIn(graph, namespace)) return holds;
  const isNew = ({ liftedBy }: Hold) => !holds.some((known) => known.liftedBy === liftedBy);
  return [...holds, ...refusalReported(graph, namespace, object).filter(isNew)];
}

/** What the conditions of a terminating namespace add. They can say "all removed" too early, so the contents count more. */
function reportedOn(graph: Graph, namespace: KubeObject, swept: KubeObject[]): Hold[] {
  const holds = [...contentsOutOfSight(graph, namespace)];
  const failure = sweepFailure(namespace);
  const live = swept.filter((object) => !isTerminating(object));
  if (failure && live.length > 0) {
    if (!refusedIn(graph, namespace)) holds.push(...refusalReported(graph, namespace, namespace));
    const explained =
      holds.length + deadApis(graph, namespace).length + unconvertibleContents(graph, namespace).length > 0 ||
      /webhook|ValidatingAdmissionPolicy|unexpected items still remain/.test(failure.message) ||
      swept.some((object) => isPod(object) && isTerminating(object)) ||
      live.some((object) => deleteHolds(graph, object).length > 0);
    if (!explained) holds.push(lacks(sweepFailing(failure)));
  }
  return [...holds, lastResort(upToKubernetes(graph, namespace, SWEEPER))];
}

const resourcesByName = perGraph((graph) => new Map(graph.snapshot.resources.map((one) => [resourceName(one), one])));

function contentsOutOfSight(graph: Graph, namespace: KubeObject): Lacks[] {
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
  const said = conditionsOf(namespace).filter(({ type, status }) => status === "True" && type.endsWith("Remaining"));
  return [remark(unreadable(graph, sample(hidden), ...said.map(({ message }) => quote(message))))];
}

function sweepFailing(failure: Condition): Problem {
  return {
    code: "SweepFailing",
    confidence: "likely",
    summary: `${SWEEPER} reports that it cannot delete the contents`,
    evidence: [quote(formatCondition(failure))],
    remedy: "Mend what the message names. The controller tries again within a minute.",
    forcing: STRANDED,
  };
}
