import { knownFinalizer } from "../../model/known-finalizers.ts";
import type { Graph } from "../../model/graph.ts";
import { isNamespace } from "../../model/kinds.ts";
import { refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { simulate } from "../../graph/simulator/index.ts";
import { ASKED, CAUSED, GONE, SURELY_ASKED, type Fate, type State } from "../../graph/simulator/state.ts";
import { numberSteps } from "../../graph/simulator/steps.ts";
import type { Surroundings } from "../../graph/simulator/types.ts";
import { admissionIn } from "./admission.ts";
import { finalizerHolds } from "./controllers.ts";
import { findDataLoss } from "./data-loss.ts";
import { infrastructureHolds } from "./infrastructure.ts";
import { notesOn } from "./notes.ts";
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
  const named = new Set(targets.flatMap((target) => findTarget(graph, target) ?? []));
  return reportOn(simulate(graph, [...named], cascade, surroundingsOf(graph, named)), targets);
}

const findTarget = (graph: Graph, target: Ref) => (target.uid && graph.byUid(target.uid)) || graph.find(target);

export function surroundingsOf(graph: Graph, named: ReadonlySet<KubeObject>): Surroundings {
  return {
    finalizer: (object, name, ours) => finalizerHolds(graph, object, name, ours),
    admission: admissionIn(graph, named),
    infrastructure: (object) => infrastructureHolds(graph, object),
  };
}

export function reportOn(state: State, targets: readonly Ref[]): PlanReport {
  const { graph } = state;
  numberSteps(state);

  const refs = new Map<KubeObject, Ref>();
  const ref = (object: KubeObject) => refs.get(object) ?? refs.set(object, refOf(object)).get(object)!;
  const asked = [...state.fates.values()].filter(({ facts }) => facts & CAUSED).sort(byStep);
  const refused = findRefused(state, ref);
  const deleted = [...asked, ...unswept(state, asked, refused)].sort(byStep);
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
    orphaned: findOrphaned(state, asked, ref),
    // What a namespace has not got to may be terminating already, and hang in its own right.
    stuck: findStuck(
      state,
      deleted.filter(({ facts }) => facts & ASKED),
      ref,
    ),
    refused,
    broken: findBroken(state, ref),
    dataLoss: findDataLoss(state, deleted, ref),
    kept: [],
    leaked: [],
    unknown: deleted.flatMap(({ object, facts }) =>
      (object.metadata.finalizers ?? [])
        .filter((finalizer) => !knownFinalizer(finalizer))
        .map((finalizer) => ({ object: ref(object), finalizer, confidence: confidenceOf(facts & SURELY_ASKED) })),
    ),
    missing: targets.filter((target) => !findTarget(graph, target)),
    notes: notesOn(graph, new Set(deleted.map(({ object }) => object))),
    unread: graph.snapshot.unread,
  };
}

const byStep = (a: Fate, b: Fate) => a.goneAt - b.goneAt;

/** What a namespace has not got to, because a pod hangs. It is still doomed: the sweep goes on once that pod is freed. */
function unswept(state: State, asked: readonly Fate[], refused: PlanReport["refused"]): Fate[] {
  const spared = new Set(refused.map(({ object }) => object.uid));
  return asked.flatMap((namespace) => {
    if (!isNamespace(namespace.object) || namespace.facts & GONE) return [];
    const contents = state.graph.contents(namespace.object.metadata.name).map((object) => state.fate(object));
    const left = contents.filter(
      ({ object, facts, asks }) =>
        !(facts & CAUSED) && !spared.has(object.metadata.uid) && asks.some(({ route }) => route === "namespace"),
    );
    const reason = "its namespace is deleted, as soon as its pods are gone";
    const goneAt = namespace.goneAt - 0.5;
    return left.map((fate) =>
      Object.assign(fate, { goneAt, cause: { route: "namespace", source: namespace.object, reason } }),
    );
  });
}

/** Whether the delete would not go through as asked. */
export function isTroubled({ stuck, refused }: PlanReport): boolean {
  return stuck.length > 0 || refused.length > 0;
}
