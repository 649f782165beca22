import { pruningFinalizer } from "../../model/known-finalizers.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, type KubeObject, type Ref } from "../../model/object.ts";
import { GONE, SURELY_ASKED, SURELY_GONE, type Fate, type State } from "../../graph/simulator/state.ts";
import { claimOf, isClaim, isVolume, losesDataOnRelease, volumeOf } from "../../model/volumes.ts";
import { confidenceOf, type PlanReport } from "./report.ts";

/** What the delete destroys that applying the same manifests again would not bring back. */
export function findDataLoss(
  state: State,
  deleted: readonly Fate[],
  ref: (object: KubeObject) => Ref,
): PlanReport["dataLoss"] {
  const { graph } = state;
  const losses = new Map<KubeObject, PlanReport["dataLoss"][number]>();
  const add = (object: KubeObject, reason: string, certain: unknown) => {
    if (!losses.has(object)) losses.set(object, { object: ref(object), reason, confidence: confidenceOf(certain) });
  };
  for (const { object, facts, asks } of deleted) {
    if (isClaim(object)) {
      const volume = volumeOf(graph, object);
      if (volume && losesDataOnRelease(volume)) {
        const policy = volume.spec?.persistentVolumeReclaimPolicy;
        // A deletion cannot be called off, so whatever holds the claim only puts the loss off.
        const when = facts & GONE ? "with its claim" : "as soon as nothing holds its claim";
        add(volume, `reclaim policy ${policy} destroys what it stores ${when}`, state.has(object, SURELY_GONE));
      } else if (!volume && (object.spec?.volumeName || graph.snapshot.origin === "manifests")) {
        add(object, "its volume was not read, and most have reclaim policy Delete", false);
      }
    } else if (isVolume(object) && losesDataOnRelease(object) && !asks.some(({ route }) => route === "reclaim")) {
      const claim = claimOf(graph, object);
      add(
        object,
        `its reclaim policy can destroy what it stores${claim ? ` once ${describe(claim)} goes` : ""}`,
        false,
      );
    }
    const pruner = pruningFinalizer(object)?.controller;
    if (pruner)
      add(object, `if its cleanup runs, ${pruner} may delete all that it manages, which is not listed here`, false);
    const mark = keepMark(object);
    if (mark) add(object, `it is marked to be kept (${mark}), which this delete does not honour`, facts & SURELY_ASKED);
    if (asks.some(({ route }) => route === "crd") && !asks.some(({ route }) => route === "named")) {
      add(object, "deleting a CRD deletes its instances, in every namespace", facts & SURELY_ASKED);
    }
  }
  return [...losses.values()];
}
