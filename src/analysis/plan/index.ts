// `plan` follows "takes" forward from the named objects, and checks what each step waits for and needs.
import { assumptionsFor } from "../../graph/index.ts";
import { confidenceOf } from "../../graph/problem.ts";
import { simulate } from "../../graph/simulator/index.ts";
import { ASKED, CAUSED, GONE, SURELY_ASKED, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import { numberSteps } from "../../graph/simulator/steps.ts";
import type { Graph } from "../../model/graph.ts";
import { refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { volumesIn } from "../../model/volumes.ts";
import { findAfterRelease } from "./after-release.ts";
import { findAddressesLost, findDataLoss, findUnknown } from "./data-loss.ts";
import { withDoubts } from "./doubts.ts";
import { findRefused } from "./refused.ts";
import type { Deletion, PlanOptions, PlanReport } from "./report.ts";
import { findStuck } from "./stuck.ts";
import { findBroken, findDangling, findLeftBehind } from "./survivors.ts";
import { findPutBack } from "./put-back.ts";

export type { Deletion, PlanCause, PlanReport } from "./report.ts";

/**
 * What `kubectl delete` of these objects would do. What is `certain` must happen, and whatever can happen is listed,
 * given that nobody else changes the cluster meanwhile. Time and memory are linear in the graph.
 */
export function plan(graph: Graph, targets: readonly Ref[], { cascade = "Background" }: PlanOptions = {}): PlanReport {
  const named = new Set(targets.flatMap((target) => findTarget(graph, target) ?? []));
  return reportOnBoth((predictions) => simulate(graph, [...named], cascade, { predictions }), targets);
}

/**
 * The report on a delete. If a profile's prediction was used, a second simulation without trust sets the confidence.
 */
export function reportOnBoth(
  run: (predictions: Simulation["predictions"]) => Simulation,
  targets: readonly Ref[],
): PlanReport {
  const state = run("trusted");
  const report = reportOn(state, targets);
  return withVolumes(
    state.graph,
    state.hasPredictions ? withDoubts(report, reportOn(run("doubted"), targets)) : report,
  );
}

function withVolumes(graph: Graph, report: PlanReport): PlanReport {
  if (volumesIn(graph).length === 0) return report;
  const { deleted, afterRelease, orphaned, refused, broken, dataLoss, kept, leaked } = report;
  const entries = [deleted, afterRelease, orphaned, refused, broken, dataLoss, kept, leaked].flat();
  const inChains = report.stuck.flatMap(({ causes }) => causes.flatMap(({ chain }) => chain));
  const named = new Set([...entries.map(({ object }) => object), ...inChains].map(({ uid }) => uid));
  const volumes = volumesIn(graph).filter(({ object }) => named.has(object.uid));
  return volumes.length > 0 ? { ...report, volumes } : report;
}

const findTarget = (graph: Graph, target: Ref) => (target.uid && graph.byUid(target.uid)) || graph.find(target);

function reportOn(state: Simulation, targets: readonly Ref[]): PlanReport {
  const { graph } = state;
  numberSteps(state);

  const refs = new Map<KubeObject, Ref>();
  const ref = (object: KubeObject) => refs.get(object) ?? refs.set(object, refOf(object)).get(object)!;
  const asked = [...state.outcomes.values()].filter(({ facts }) => facts & CAUSED).sort(byStep);
  const refused = findRefused(state, ref);
  const deleted = [...asked, ...notYetSwept(state, refused)].sort(byStep);
  const rounds = new Map([...new Set(deleted.map(({ goneAt }) => goneAt))].map((round, index) => [round, index + 1]));
  const entry = ({ object, goneAt, cause, facts }: Outcome): Deletion => ({
    object: ref(object),
    step: rounds.get(goneAt)!,
    reason: cause!.reason,
    via: cause!.source && ref(cause!.source),
    confidence: confidenceOf(facts & SURELY_ASKED),
  });
  // An object that its namespace has not yet swept may already be terminating, and may hang for reasons of its own.
  const terminating = deleted.filter(({ facts }) => facts & ASKED);
  const later = findAfterRelease(state, deleted, rounds.size + 1, ref);
  const dataLoss = findDataLoss(state, deleted, ref);
  const lost = new Set(dataLoss.map(({ object }) => object));
  return {
    deleted: deleted.map(entry),
    afterRelease: later.deleted,
    orphaned: findLeftBehind(state, asked, "orphaned", ref),
    stuck: findStuck(state, terminating, ref),
    refused,
    broken: findBroken(state, ref),
    dataLoss: [...dataLoss, ...later.dataLoss.filter(({ object }) => !lost.has(object))],
    kept: findLeftBehind(state, asked, "kept", ref),
    leaked: findLeftBehind(state, asked, "leaked", ref),
    unknown: findUnknown(state, deleted, ref),
    ...findAddressesLost(state, deleted, ref),
    ...findDangling(state, deleted, ref),
    ...findPutBack(state, deleted, ref),
    missing: targets.filter((target) => !findTarget(graph, target)),
    notes: assumptionsFor(graph, new Set(deleted.map(({ object }) => object))),
    unread: graph.snapshot.unread,
  };
}

const byStep = (a: Outcome, b: Outcome) => a.goneAt - b.goneAt;

/** The contents that a namespace does not sweep while a pod hangs. They are listed, since they go once the pod does. */
function notYetSwept(state: Simulation, refused: PlanReport["refused"]): Outcome[] {
  const spared = new Set(refused.map(({ object }) => object.uid));
  const reason = "its namespace is deleted, as soon as its pods are gone";
  return [...state.outcomes.values()].filter((outcome) => {
    const source = !(outcome.facts & CAUSED) && outcome.requests.find(({ route }) => route === "namespace")?.source;
    if (!source || !state.can(source, CAUSED) || state.can(source, GONE) || spared.has(outcome.object.metadata.uid))
      return false;
    outcome.goneAt = state.outcome(source).goneAt - 0.5;
    outcome.cause = { route: "namespace", source, reason };
    return true;
  });
}

/** Whether the delete would not go through as asked. */
export function isTroubled({ stuck, refused }: PlanReport): boolean {
  return stuck.length > 0 || refused.length > 0;
}
