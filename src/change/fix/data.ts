import { edgesOf } from "../../graph/index.ts";
import { unintended } from "../../graph/sources/unintended-deletion.ts";
import type { Graph } from "../../model/graph.ts";
import { isContainer, isNamespace, isSecret } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, hasFinalizer, isTerminating, type KubeObject } from "../../model/object.ts";
import { losesDataEventually, retentionOf } from "../../model/protection/retain-marks.ts";
import { CLAIM, claimsOfPod, isClaim, isPod, isVolume, VOLUME, volumeOf, type Volume } from "../../model/volumes.ts";
import { retainWrite } from "../retain.ts";
import type { RepairStep } from "./step.ts";

/**
 * These objects and all that can go with them, except volumes. It errs towards too much: another owner may keep one.
 * `skipped` has the uids of the objects whose controller will not get to clean up.
 */
export function allTakenWith(graph: Graph, roots: readonly KubeObject[], skipped?: ReadonlySet<string>): KubeObject[] {
  const reached = new Set(roots);
  for (const object of reached) {
    const ignored = skipped?.has(object.metadata.uid) ? ["reclaim", "controller"] : ["reclaim"];
    const taken = edgesOf(graph, object).flatMap((edge) =>
      edge.type === "takes" && !ignored.includes(edge.route) ? edge.objects : [],
    );
    // A namespace that nothing sweeps has no such edge, and a repair makes Kubernetes sweep it.
    const contents = isNamespace(object) ? graph.contents(object.metadata.name) : [];
    // Until the object is terminating, a delete can still name another policy.
    const orphans = isTerminating(object) && hasFinalizer(object, "orphan");
    for (const one of [...taken, ...contents, ...(orphans ? [] : graph.dependents(object.metadata.uid))])
      reached.add(one);
  }
  return [...reached];
}

/** The volumes whose data is destroyed once these objects have gone. */
export function volumesAtStake(graph: Graph, roots: readonly KubeObject[], skipped?: ReadonlySet<string>): Volume[] {
  const storage = allTakenWith(graph, roots, skipped).filter((object) => isClaim(object) || isVolume(object));
  const destroyed = storage
    .flatMap((object) => edgesOf(graph, object))
    .flatMap((edge) => (edge.type === "destroys" ? edge.object : []));
  return [...new Set(destroyed)].filter(isVolume).filter(losesDataEventually);
}

/** The bound claims that go with these objects, and whose volumes could not be read. Their data is probably destroyed. */
export function claimsWithUnseenVolumes(graph: Graph, roots: readonly KubeObject[]): KubeObject[] {
  if (graph.isComplete(VOLUME) || graph.ofKind(CLAIM).length === 0) return [];
  return allTakenWith(graph, roots).filter((one) => isClaim(one) && one.spec?.volumeName && !volumeOf(graph, one));
}

/** As `volumesAtStake`, and also the volumes of terminating claims that only the pods among these objects still hold. */
export function volumesDestroyedWith(
  graph: Graph,
  roots: readonly KubeObject[],
  skipped?: ReadonlySet<string>,
): Volume[] {
  if (!graph.ofKind(VOLUME).some(losesDataEventually)) return [];
  const taken = allTakenWith(graph, roots, skipped);
  const storage = taken.filter((object) => isClaim(object) || isVolume(object));
  return volumesAtStake(graph, [...storage, ...claimsFreedBy(graph, taken)]);
}

/** Whether the object cannot be made again from a manifest, or is marked to be kept. */
export function isIrreplaceable(object: KubeObject): boolean {
  return isClaim(object) || isVolume(object) || isContainer(object) || keepMark(object) !== undefined;
}

export function irreplaceableTakenWith(graph: Graph, object: KubeObject): KubeObject | undefined {
  return allTakenWith(graph, [object]).find(isIrreplaceable);
}

/** Whether deleting the object can lose data: a Secret, or a custom resource that stands for something elsewhere. */
export function mayHoldData(graph: Graph, object: KubeObject): boolean {
  return allTakenWith(graph, [object]).some((one) => isSecret(one) || one.metadata.finalizers?.length);
}

export function retain(volume: Volume): RepairStep {
  const retention = retentionOf(volume);
  const policy = retention?.policy ?? volume.spec?.persistentVolumeReclaimPolicy;
  return {
    action: "RetainVolume",
    summary: retention
      ? "Cancel the expiry that a Protection would set, so that the data stays"
      : "Set the reclaim policy to Retain, so that the data outlives its claim",
    cost: `the disk stays, and is paid for, until you set the policy back to ${policy}`,
    force: false,
    changes: [retainWrite(volume)],
  };
}

/**
 * The step, after the steps that retain the volumes which it endangers. A step that needs no force never destroys a
 * volume. A step that advances an unintended deletion always needs force, and is refused unless the volume is safe.
 */
export function withDataRetained(graph: Graph, step: RepairStep, held: KubeObject): (RepairStep | string)[] {
  if (step.action === "RetainVolume" || step.action === "RebindClaim") return [step];
  const changed = step.changes.flatMap(({ object }) => graph.byUid(object.uid ?? "") ?? []);
  const touched = [...new Set([held, ...changed])];
  const collects = step.action === "DeleteDependent" || step.action === "MendReference";
  const freed = claimsFreedBy(graph, collects ? [...touched, ...allTakenWith(graph, changed)] : touched);
  const mistakes = [...touched, ...freed].filter((one) => isTerminating(one) && unintended(graph, one) !== undefined);
  const exposed = mistakes.length > 0 ? mistakes : step.force ? [] : freed;
  const hidden = allTakenWith(graph, exposed).find(
    (one) => isClaim(one) && one.spec?.volumeName && !graph.isComplete(VOLUME),
  );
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
function claimsFreedBy(graph: Graph, objects: readonly KubeObject[]): KubeObject[] {
  return objects.flatMap((object) => (isClaim(object) ? object : claimsOf(graph, object))).filter(isTerminating);
}

function claimsOf(graph: Graph, pod: KubeObject): KubeObject[] {
  return isPod(pod) ? claimsOfPod(graph, pod) : [];
}
