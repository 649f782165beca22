import { isWait, stepsFrom, type Diagnosis } from "../../../analysis/why/trail.ts";
import type { CauseCode } from "../../../graph/codes.ts";
import { namersOf } from "../../../graph/evidence/ties.ts";
import { aboutFinalizer, costOfForcing } from "../../../graph/finalizers.ts";
import { edgesOf } from "../../../graph/index.ts";
import { behaviourUnder } from "../../../graph/profiles/index.ts";
import { verdictOn } from "../../../graph/rules.ts";
import type { Graph } from "../../../model/graph.ts";
import { isNamespace } from "../../../model/kinds.ts";
import { soundsLikeGuard } from "../../../model/known-finalizers.ts";
import { describe, describeSome, type KubeObject } from "../../../model/object.ts";
import { namespaceFinalizers, SWEEP_FINALIZER } from "../../../model/propagation.ts";
import { release, type Repair, type RepairStep } from "../step.ts";
import { reasonNotToFinalize } from "./namespace-finalizers.ts";
import { wayOut } from "./way-out.ts";

/** The causes under which the cleanup may never run, so that skipping it can be the only way on. */
const SKIPPABLE: CauseCode[] = [
  "ControllerMissing",
  "ControllerUnknown",
  "ControllerSilent",
  "CleanupFailing",
  "CleanupCannotCreate",
  "DependencyMissing",
];

export function finalizerRemovalStep(object: KubeObject, finalizer: string, cost: string, force = true): RepairStep {
  const summary = `Remove the finalizer ${finalizer}`;
  return { action: "RemoveFinalizer", summary, cost, force, finalizer, changes: [release(object, finalizer)] };
}

/** The last resort: one finalizer goes, and its cleanup is not done. */
export const skipCleanup: Repair = (graph, finding) => {
  const { object, finalizer } = finding;
  if (!finalizer) return ["it cannot be told which finalizer waits for this"];
  const findings = stepsFrom(graph, object).filter((step): step is Diagnosis => !isWait(step));
  const alike = findings.filter((other) => other.finalizer === finalizer);
  // The repair of that cause removes the finalizer.
  if (alike.some(({ code }) => code === "CleanupUnsafe")) return [];
  const first = alike.find(({ code }) => SKIPPABLE.includes(code));
  if (first && first.code !== finding.code) return [];
  const guard = reasonToKeep(graph, object, finalizer);
  if (guard) return [guard];
  const other =
    alike.find(({ code }) => !SKIPPABLE.includes(code)) ?? findings.find(({ code }) => code.endsWith("Denies"));
  if (other) return [`the cleanup is not skipped while there is something else to mend: ${other.summary}`];
  const way = wayOut(graph, finding, finalizer);
  if (typeof way === "object") return [way];
  const cost = verdictOn(graph, object, finalizer)
    ? "its rule finds nothing left to wait for, but a dependent that is being made just now would be missed"
    : (finding.forcing ?? costOfForcing(graph, object, finalizer));
  return [
    { ...finalizerRemovalStep(object, finalizer, cost), better: way ? `${finding.remedy} ${way}` : finding.remedy },
  ];
};

/** Why this finalizer may still be protecting something. */
export function reasonToKeep(graph: Graph, object: KubeObject, finalizer: string): string | undefined {
  const verdict = verdictOn(graph, object, finalizer);
  if (verdict?.holds) return `${finalizer} is a guard, and by its rule the object ${verdict.message}`;
  // With nothing in spec.finalizers, the last finalizer in the metadata is all that keeps a namespace.
  const contents =
    isNamespace(object) && !namespaceFinalizers(object).includes(SWEEP_FINALIZER) && reasonNotToFinalize(graph, object);
  if (contents) return contents;
  if (verdict) return undefined;

  const known = aboutFinalizer(graph, object, finalizer);
  const behaviour = behaviourUnder(graph, object, finalizer);
  const users = behaviour?.waitsFor.flatMap(({ objects }) => objects) ?? [];
  if (users.length > 0) return `${finalizer} guards it for ${describeSome(users)}: without it, ${known!.forcing}`;
  const hasWaits = Boolean(behaviour?.profile.spec.waitsFor);
  const [doubt] = hasWaits ? behaviour!.doubts : [];
  if (doubt) return `${finalizer} waits for the object's users, and ${doubt}`;
  // The kinds that its profile waits for are served, were read in full, and have no such object.
  const isUnused = hasWaits && behaviour!.reads.length > 0;
  if (known && ((known.role === "guard" && !isUnused) || known.destroys || known.runs === "builtin")) {
    return `${finalizer} is a guard, and what it guards may still exist: without it, ${known.forcing}`;
  }
  if (/(^|\.)lastrites\.dev\//.test(finalizer)) return `${finalizer} is the operator's: without it, ${known?.forcing}`;
  const inferred = edgesOf(graph, object).flatMap((edge) =>
    edge.type === "waitsFor" && edge.likely && !edge.predicted ? edge.on : [],
  );
  const [user] = [...(soundsLikeGuard(finalizer) && !isUnused ? namersOf(graph, object) : []), ...inferred];
  if (user) return `${finalizer} seems to wait for ${describe(user)}, which still exists`;
  if (!known && soundsLikeGuard(finalizer) && graph.snapshot.unread.length > 0) {
    return `${finalizer} seems to be a guard, and not all that it may guard could be read`;
  }
  return undefined;
}

export const releaseFromJob: Repair = (_, { object, finalizer = "" }) => [
  finalizerRemovalStep(object, finalizer, "nothing: it only lets a Job count its pods, and the Job is gone", false),
];
