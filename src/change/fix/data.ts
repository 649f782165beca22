import { unintended } from "../../graph/sources/unintended-deletion.ts";
import { instancesOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { isContainer, isCrd, isNamespace, isSecret } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import {
  claimsOfPod,
  isClaim,
  isPod,
  isVolume,
  losesDataOnRelease,
  VOLUME,
  volumeOf,
  type Volume,
} from "../../model/volumes.ts";
import { edit, swap, type Step } from "./step.ts";

/** These objects and all that can go with them. It errs towards too much: another owner may keep a dependent. */
export function below(graph: Graph, roots: readonly KubeObject[]): KubeObject[] {
  const reached = new Set(roots);
  for (const object of reached) {
    const inside = isNamespace(object)
      ? graph.contents(object.metadata.name)
      : isCrd(object)
        ? instancesOf(graph, object)
        : [];
    for (const one of inside) reached.add(one);
    // Until it is terminating, a delete can still name another policy.
    const spares = isTerminating(object) && hasFinalizer(object, "orphan");
    if (!spares) for (const one of graph.dependents(object.metadata.uid)) reached.add(one);
  }
  return [...reached];
}

/** The volumes whose data is destroyed once these objects have gone. */
export function volumesAtStake(graph: Graph, roots: readonly KubeObject[]): Volume[] {
  const volumes = below(graph, roots).flatMap(
    (one) => (isVolume(one) ? one : isClaim(one) && volumeOf(graph, one)) || [],
  );
  return [...new Set(volumes)].filter(losesDataOnRelease);
}

/** Whether it cannot be made again from a manifest, or is marked to be kept. */
export function isPrecious(object: KubeObject): boolean {
  return isClaim(object) || isVolume(object) || isContainer(object) || keepMark(object) !== undefined;
}

export function preciousBelow(graph: Graph, object: KubeObject): KubeObject | undefined {
  return below(graph, [object]).find(isPrecious);
}

/** Whether deleting it can lose what it holds: a Secret, or a custom resource that stands for something elsewhere. */
export function mayHoldData(graph: Graph, object: KubeObject): boolean {
  return below(graph, [object]).some((one) => isSecret(one) || one.metadata.finalizers?.length);
}

export function retain(volume: Volume): Step {
  const policy = volume.spec?.persistentVolumeReclaimPolicy;
  const path = "/spec/persistentVolumeReclaimPolicy";
  return {
    action: "RetainVolume",
    summary: "Set the reclaim policy to Retain, so that the data outlives its claim",
    cost: `the disk stays, and is paid for, until you set the policy back to ${policy}`,
    force: false,
    changes: [edit(volume, ...swap(path, policy, "Retain"))],
  };
}

/**
 * Without force no step is the one that destroys a volume: that is retained first. A step that would help along a
 * deletion which nobody asked for is never harmless, and there not even force does without the volume being safe.
 */
export function secured(graph: Graph, step: Step, held: KubeObject): (Step | string)[] {
  if (step.action === "RetainVolume" || step.action === "RebindClaim") return [step];
  const changed = step.changes.flatMap(({ object }) => graph.byUid(object.uid ?? "") ?? []);
  const touched = [...new Set([held, ...changed])];
  const collects = step.action === "DeleteDependent" || step.action === "MendReference";
  const freed = claimsFreedBy(graph, collects ? [...touched, ...below(graph, changed)] : touched);
  const mistakes = [...touched, ...freed].filter((one) => isTerminating(one) && unintended(graph, one) !== undefined);
  const exposed = mistakes.length > 0 ? mistakes : step.force ? [] : freed;
  const hidden = below(graph, exposed).find((one) => isClaim(one) && one.spec?.volumeName && !graph.isComplete(VOLUME));
  const retained = volumesAtStake(graph, exposed).map(retain);
  if (mistakes.length > 0) {
    if (hidden) return [`the volume of ${describe(hidden)} cannot be seen, so the data cannot be secured`];
    const cost = `${describe(mistakes[0]!)} goes, though nobody meant to delete it; ${step.cost}`;
    return [...retained, { ...step, cost, force: true }];
  }
  if (!hidden) return [...retained, step];
  const cost = `the volume of ${describe(hidden)} cannot be seen, and its data may be destroyed; ${step.cost}`;
  return [{ ...step, cost, force: true }];
}

/** The terminating claims among these objects, and those that pods among them hold. */
export function claimsFreedBy(graph: Graph, objects: readonly KubeObject[]): KubeObject[] {
  return objects.flatMap((object) => (isClaim(object) ? object : claimsOf(graph, object))).filter(isTerminating);
}

function claimsOf(graph: Graph, pod: KubeObject): KubeObject[] {
  return isPod(pod) ? claimsOfPod(graph, pod) : [];
}
