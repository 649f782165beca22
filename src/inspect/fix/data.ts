import type { Graph } from "../../model/graph.ts";
import { isCrd, isNamespace, isSecret } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import { CLAIM, isClaim, isPod, isVolume, losesDataOnRelease, volumeOf, type Volume } from "../../model/volumes.ts";
import { kindDefinedBy } from "../why/causes/conversion.ts";
import { unintended } from "../why/causes/unintended.ts";
import { edit, swap, type Step } from "./step.ts";

/** These objects and all that can go with them. It errs towards too much: another owner may keep a dependent. */
export function below(graph: Graph, roots: readonly KubeObject[]): KubeObject[] {
  const reached = new Set(roots);
  for (const object of reached) {
    const inside = isNamespace(object)
      ? graph.contents(object.metadata.name)
      : isCrd(object)
        ? graph.ofKind(kindDefinedBy(object))
        : [];
    for (const one of inside) reached.add(one);
    if (!hasFinalizer(object, "orphan")) for (const one of graph.dependents(object.metadata.uid)) reached.add(one);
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

/** What would go with this object and cannot be made again from a manifest, or is marked to be kept. */
export function preciousBelow(graph: Graph, object: KubeObject): KubeObject | undefined {
  return below(graph, [object]).find(
    (one) => isClaim(one) || isVolume(one) || isNamespace(one) || isCrd(one) || keepMark(one),
  );
}

/** Whether deleting it can lose what it holds: a Secret, or a custom resource that stands for something elsewhere. */
export function mayHoldData(graph: Graph, object: KubeObject): boolean {
  return below(graph, [object]).some((one) => isSecret(one) || one.metadata.finalizers?.length);
}

export function retain(volume: Volume): Step {
  const path = "/spec/persistentVolumeReclaimPolicy";
  return {
    action: "RetainVolume",
    summary: "Set the reclaim policy to Retain, so that the data outlives its claim",
    cost: "the disk stays, and is paid for, until someone deletes it",
    force: false,
    changes: [edit(volume, ...swap(path, volume.spec?.persistentVolumeReclaimPolicy, "Retain"))],
  };
}

/** A step that would help along a deletion which nobody asked for is never harmless, and the data is secured first. */
export function secured(graph: Graph, step: Step, held: KubeObject): Step[] {
  if (step.action === "RetainVolume" || step.action === "RebindClaim" || step.action === "EndLoan") return [step];
  const touched = new Set([held, ...step.changes.flatMap(({ object }) => graph.byUid(object.uid ?? "") ?? [])]);
  const mistakes = [...touched]
    .flatMap((object) => [object, ...claimsOf(graph, object)])
    .filter((object) => isTerminating(object) && unintended(graph, object).length > 0);
  if (mistakes.length === 0) return [step];
  const cost = `${describe(mistakes[0]!)} goes, though nobody meant to delete it; ${step.cost}`;
  return [...volumesAtStake(graph, mistakes).map(retain), { ...step, cost, force: true }];
}

function claimsOf(graph: Graph, pod: KubeObject): KubeObject[] {
  const { namespace } = pod.metadata;
  return (isPod(pod) ? (pod.spec?.volumes ?? []) : []).flatMap(
    ({ persistentVolumeClaim }) =>
      graph.find({ ...CLAIM, namespace, name: persistentVolumeClaim?.claimName ?? "" }) ?? [],
  );
}
