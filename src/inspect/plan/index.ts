import type { Graph } from "../../model/graph.ts";
import { parseSourceFinalizer } from "../../model/mirror.ts";
import { refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { simulate } from "../../model/simulator/index.ts";
import { CAUSED, SURELY_ASKED, type Fate } from "../../model/simulator/state.ts";
import { numberSteps } from "../../model/simulator/steps.ts";
import { count, sample } from "../../model/words.ts";
import { admissionIn, foreignGates } from "./admission.ts";
import { finalizerHolds } from "./controllers.ts";
import { findDataLoss } from "./data-loss.ts";
import { infrastructureHolds } from "./infrastructure.ts";
import { findRefused } from "./refused.ts";
import { confidenceOf, type Deletion, type PlanOptions, type PlanReport } from "./report.ts";
import { findStuck } from "./stuck.ts";
import { findBroken, findOrphaned } from "./survivors.ts";

export type { Deletion, PlanCause, PlanOptions, PlanReport } from "./report.ts";

/**
 * What `kubectl delete` of these objects would do. What is `certain` must happen, and whatever can happen is listed,
 * given that nobody else changes the cluster meanwhile. Time and memory are linear in the graph.
 */
export function plan(graph: Graph, targets: readonly Ref[], { cascade = "Background" }: PlanOptions = {}): PlanReport {
  const found = (target: Ref) => (target.uid && graph.byUid(target.uid)) || graph.find(target);
  const named = new Set(targets.flatMap((target) => found(target) ?? []));
  const state = simulate(graph, [...named], cascade, {
    finalizer: (object, name, ours) => finalizerHolds(graph, object, name, ours),
    admission: admissionIn(graph, named),
    infrastructure: (object) => infrastructureHolds(graph, object),
  });
  numberSteps(state);

  const refs = new Map<KubeObject, Ref>();
  const ref = (object: KubeObject) => refs.get(object) ?? refs.set(object, refOf(object)).get(object)!;
  const deleted = [...state.fates.values()].filter(({ facts }) => facts & CAUSED).sort((a, b) => a.goneAt - b.goneAt);
  const rounds = new Map([...new Set(deleted.map(({ goneAt }) => goneAt))].map((round, index) => [round, index + 1]));
  const entry = ({ object, goneAt, cause, facts }: Fate): Deletion => ({
    object: ref(object),
    step: rounds.get(goneAt)!,
    reason: cause!.reason,
    via: cause!.source && ref(cause!.source),
    confidence: confidenceOf(facts & SURELY_ASKED),
  });
  return {
    deleted: deleted.map(entry),
    orphaned: findOrphaned(state, deleted, ref),
    stuck: findStuck(state, deleted, ref),
    refused: findRefused(state, ref),
    broken: findBroken(state, ref),
    dataLoss: findDataLoss(state, deleted, ref),
    missing: targets.filter((target) => !found(target)),
    notes: notesOn(
      graph,
      deleted.map(({ object }) => object),
    ),
    unread: graph.snapshot.unread,
  };
}

/** Whether the delete would not go through as asked. */
export function isTroubled({ stuck, refused }: PlanReport): boolean {
  return stuck.length > 0 || refused.length > 0;
}

function notesOn(graph: Graph, deleted: readonly KubeObject[]): string[] {
  const probed = new Set(graph.snapshot.probes.map(({ uid }) => uid));
  const webhooks = new Set<string>();
  let sources = 0;
  for (const object of deleted) {
    if (object.metadata.finalizers?.some((finalizer) => parseSourceFinalizer(finalizer))) sources++;
    if (probed.has(object.metadata.uid)) continue;
    for (const { type, name } of foreignGates(graph, object, "DELETE")) if (type === "webhook") webhooks.add(name);
  }
  return [
    webhooks.size > 0 && `Webhooks are taken to approve (${sample([...webhooks])}); --probe asks them by dry runs.`,
    sources > 0 &&
      `The copies of ${count(sources, "mirrored object")} in other clusters are deleted first, which is taken to finish.`,
  ].filter((note) => typeof note === "string");
}
