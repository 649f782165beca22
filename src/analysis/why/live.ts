import { foreignGates, isDeadGate } from "../../model/admission.ts";
import type { Graph } from "../../model/graph.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { isCollectable, ownersOf, topController } from "../../model/ownership.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import { isVolume, POD } from "../../model/volumes.ts";
import { sample } from "../../model/words.ts";
import { refusalsOf } from "./causes/admission.ts";
import { uncollected } from "./causes/collector.ts";
import { upToKubernetes } from "./causes/in-progress.ts";
import { namespaceForced } from "./causes/namespace-forced.ts";
import { ownerUnresolvable } from "./causes/owner-unresolvable.ts";
import { recreated } from "./causes/recreated.ts";
import { undeleted } from "./causes/undeleted.ts";
import { volumeNotReclaimed } from "./causes/volume.ts";
import { dyingNamespace, type Step } from "./finding.ts";

/** An object with no deletionTimestamp may still be one that should have gone: with its namespace, or its owners. */
export function liveHolds(graph: Graph, object: KubeObject): Step[] {
  const ghost = namespaceForced(graph, object);
  if (ghost.length > 0) return ghost;

  const namespace = dyingNamespace(graph, object.metadata.namespace);
  if (namespace) {
    // Pods go first, and the sweep touches nothing else while one remains.
    const pods = graph.ofKind(POD, namespace.metadata.name).filter(isTerminating);
    const steps = [...undeleted(graph, object), ...pods.map((on) => ({ on }))];
    if (steps.length > 0) return steps;
    return [upToKubernetes(graph, object, "the namespace controller", namespace), { on: namespace, likely: true }];
  }

  const owners = isCollectable(object) ? ownersOf(graph, object) : [];
  const present = owners.flatMap(
    (ownership) => ("owner" in ownership && ownership.state !== "wrong-namespace" && ownership.owner) || [],
  );
  const departures = present.map((owner) => departingAncestor(graph, owner));
  if (owners.length > 0 && departures.every(Boolean)) {
    const broken = ownerUnresolvable(graph, object);
    if (broken.length > 0) return broken;
    if (!owners.some(({ state }) => state === "unknown")) {
      if (!owners.some(({ state }) => state === "solid")) return uncollected(graph, object, present[0]);
      // A dependent is left alone until its owner has really gone.
      return departures.map((on) => ({ on: on! }));
    }
  }
  return [...refusalsOf(graph, object, "DELETE"), ...volumeNotReclaimed(graph, object), ...recreated(graph, object)];
}

/** The object, or the nearest of its sole owners, that is terminating. */
function departingAncestor(graph: Graph, object: KubeObject): KubeObject | undefined {
  const seen = new Set<KubeObject>();
  for (let at: KubeObject | undefined = object; at && !seen.has(at);) {
    if (isTerminating(at)) return at;
    seen.add(at);
    const owners: { uid: string }[] = at.metadata.ownerReferences ?? [];
    at = owners.length === 1 ? graph.byUid(owners[0]!.uid) : undefined;
  }
  return undefined;
}

/** What may explain why a live object is there, for someone who thought that it had been deleted. */
export function notesOn(graph: Graph, object: KubeObject): string[] {
  const { labels = {}, annotations = {}, finalizers = [] } = object.metadata;
  const top = topController(graph, object);
  const flux = labels["kustomize.toolkit.fluxcd.io/name"];
  const argo = annotations["argocd.argoproj.io/tracking-id"]?.split(":")[0];
  const keeper =
    top !== object ? describe(top) : flux ? `Flux Kustomization ${flux}` : argo && `Argo CD Application ${argo}`;
  const mark = keepMark(object);
  const rules = finalizers.filter((name) => name.startsWith(IN_USE_PREFIX)).map((name) => name.split("/")[1]!);
  const gates = foreignGates(graph, object, "DELETE", "user").filter((gate) => !isDeadGate(graph, gate));
  const retained =
    isVolume(object) && object.status?.phase === "Released" && object.spec?.persistentVolumeReclaimPolicy === "Retain";
  return [
    keeper && `${keeper} manages it, and may make it again if it is deleted.`,
    mark && `It is marked ${mark}, so an uninstall or a prune leaves it.`,
    retained && "Its claim is gone, and reclaim policy Retain keeps it until someone deletes it.",
    rules.length > 0 && `It is in use, so DeletionRule ${sample(rules)} refuses to let it be deleted.`,
    gates.length > 0 &&
      `A delete has to pass ${sample(gates.map(({ type, name }) => `${type} ${name}`))}; plan --probe tries it.`,
    ...ownerUnresolvable(graph, object).map(({ summary }) => `It will outlive its owner, since ${summary}.`),
  ].flatMap((note) => note || []);
}
