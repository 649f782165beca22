// A delete can end in several ways, since controllers race. So the simulator plays no single order of events: it works
// out all that may happen in some order, and then, knowing that, all that must happen in every order.
import { ASKED_WITH } from "./state.ts";
import type { Graph } from "../../model/graph.ts";
import {
  effectivePropagation,
  propagationFor,
  type Propagation,
  type RequestedPropagation,
} from "../../model/marks.ts";
import { isOwnedBy, isTerminating, type KubeObject } from "../../model/object.ts";
import { policyAfterDelete } from "../../model/propagation.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import { isPod } from "../../model/volumes.ts";
import { isHold, type DeleteRequest, type Hold } from "../edges.ts";
import { edgesOf } from "../index.ts";
import { withRulesResumed } from "./resumed.ts";
import { releaseHolds } from "../writes.ts";
import { hasOnlyPolicy, mayCollect, mustCollect } from "./collector.ts";
import { isAdmitted, isSettled, isSurelyCollectable, holdEnds } from "./holds.ts";
import { lostNeed } from "./needs.ts";
import {
  ASKED,
  CAUSED,
  COLLECTED,
  EARLY,
  FINISHES,
  FOREGROUND_FROM_OUTSIDE,
  GONE,
  RELEASES_OWNERS,
  Simulation,
  SURELY_ASKED,
  SURELY_GONE,
  type Bound,
  type Outcome,
} from "./state.ts";

const UNDER_WAY: DeleteRequest = { route: "terminating", reason: "it is already being deleted", direct: true };

/** How a simulation differs from a plain `kubectl delete`. */
export interface SimulationOptions {
  policyOf?: (target: KubeObject) => Propagation;
  /** Whether the user's DELETE is sent again after a refusal, until it is accepted. */
  retried?: boolean;
  /** Whether to assume that a hold on an object ends by itself. `isGate` is set for a hold on a write. */
  assumeEnds?: (object: KubeObject, hold: Hold, isGate: boolean) => boolean;
  /**
   * How far to believe profiles. `trusted` (default): controllers do what their profiles say. `unsure`: the predicted
   * DELETEs may not be sent. `doubted`: the predicted waits do not hold either.
   */
  predictions?: Simulation["predictions"];
  /** Nothing holds an object once it is terminating, as if every hang had been mended. Refusals still count. */
  released?: boolean;
}

/** Deletes the targets one after the other, as kubectl does, in a cluster where other deletions may be under way. */
export function simulate(
  graph: Graph,
  targets: readonly KubeObject[],
  policy: RequestedPropagation,
  options: SimulationOptions = {},
): Simulation {
  const { policyOf = (target) => effectivePropagation(target, policy), retried, assumeEnds } = options;
  const { predictions = "trusted", released } = options;
  const state = new Simulation(graph, (object, hold, isGate) => {
    const passes = hold.type === "lacks" && hold.outlook === "passes";
    const doubted = hold.type === "waitsFor" && hold.predicted && predictions === "doubted";
    return !passes && !doubted && !assumeEnds?.(object, hold, isGate);
  });
  state.predictions = predictions;
  if (!released)
    state.onceReleased = () => simulate(withRulesResumed(graph), targets, policy, { ...options, released: true });
  for (const target of targets) {
    send(state, { route: "named", reason: "named", repeats: true, retried, policy: policyOf(target) }, [target]);
  }
  for (const object of graph.snapshot.objects) {
    if (isTerminating(object)) send(state, UNDER_WAY, [object]);
    // The collector may already be trying to delete this object, and a rule refuses only until the dependents go.
    else if (object.metadata.finalizers?.some((name) => name.startsWith(IN_USE_PREFIX)))
      state.visit(state.outcome(object));
  }
  if (targets[0] && !refusingGate(state, targets[0], policyOf(targets[0]))) state.first = targets[0];
  state.settle((outcome) => findPossible(state, outcome));
  for (const outcome of state.outcomes.values()) if (outcome.facts & ASKED) state.visit(outcome);
  state.settle((outcome) => findCertain(state, outcome));
  return state;
}

function send(state: Simulation, request: DeleteRequest, objects: readonly KubeObject[]): void {
  const alone = [request];
  for (const object of objects) {
    const outcome = state.outcome(object);
    outcome.requests = outcome.requests.length > 0 ? outcome.requests.concat(request) : alone;
    state.visit(outcome);
  }
}

/** Whether the request may, or must, be sent. */
export function isSent(state: Simulation, object: KubeObject, request: DeleteRequest, bound: Bound): boolean {
  const { source, afterGone, after = [], provided, unsure } = request;
  if (bound === "must" && unsure && (unsure === true || state.can(unsure, ASKED))) return false;
  const isBelieved = state.predictions === "trusted" || (state.predictions === "doubted" && request.recorded);
  if (bound === "must" && request.route === "controller" && !isBelieved) return false;
  if (!source) return true;
  const reached = bound === "may" ? (afterGone ? GONE : ASKED) : afterGone ? SURELY_GONE : SURELY_ASKED;
  if (!state.has(source, reached)) return false;
  if (after.some((hold) => !state.ended[bound].has(hold))) return state.watch(state.outcome(source));
  if (bound === "must" && request.pausedBy && mayBePaused(state, source, request.pausedBy)) return false;
  return !provided || holdEnds(state, object, provided, bound);
}

/** Whether somebody other than `sender` may delete one of these objects, and that deletion may not finish. */
function mayBePaused(state: Simulation, sender: KubeObject, objects: readonly KubeObject[]): boolean {
  const isNoObstacle = (object: KubeObject) =>
    !state.can(object, ASKED) ||
    state.outcome(object).requests.every(({ source }) => source === sender) ||
    state.has(object, FINISHES);
  let done = state.settledCount.must.get(objects) ?? 0;
  while (done < objects.length && isNoObstacle(objects[done]!)) done++;
  state.settledCount.must.set(objects, done);
  return done < objects.length;
}

/** Whether the request may, or must, be sent and accepted. */
function isAccepted(state: Simulation, object: KubeObject, request: DeleteRequest, bound: Bound): boolean {
  if (!isSent(state, object, request, bound)) return false;
  if (request.direct) return true;
  const policy = request.policy ?? propagationFor(object);
  if (request.route === "named" && !request.retried && bound === "must") return !refusingGate(state, object, policy);
  return isAdmitted(state, object, policy, bound);
}

/** A gate that may refuse the user's own DELETE. kubectl does not retry, so a gate that opens later still counts. */
export function refusingGate(state: Simulation, target: KubeObject, policy: Propagation): Hold | undefined {
  const gates = state.gates(target, policy);
  return (
    gates.find((gate) => gate.type !== "needs") ??
    gates.find((gate) => gate.type === "needs" && target !== state.first && lostNeed(state, target, gate))
  );
}

/** Adds all that may happen to the object, given what is known to be possible so far. */
function findPossible(state: Simulation, outcome: Outcome): void {
  const wasAsked = outcome.facts & ASKED;
  state.add(outcome, possibleByRequest(state, outcome) | possibleByCollector(state, outcome));
  if (!(outcome.facts & ASKED)) return;
  if (!wasAsked) followEdges(state, outcome);
  if (!(outcome.facts & GONE) && lastingHolds(state, outcome, "may").length === 0) {
    state.history.push(outcome);
    state.add(outcome, GONE);
  }
  if (!(outcome.facts & CAUSED)) findUnblockedDeletion(state, outcome);
}

const policyFact = (object: KubeObject, propagationPolicy: Propagation) =>
  ASKED_WITH[policyAfterDelete(object, { propagationPolicy })];

/** Returns `CAUSED` if the planned delete leads to this request, and records the first such request as the cause. */
function causedBy(state: Simulation, outcome: Outcome, request: DeleteRequest): number {
  if (request.source ? !state.has(request.source, CAUSED) : request.route !== "named") return 0;
  outcome.cause ??= request;
  return CAUSED;
}

function possibleByRequest(state: Simulation, outcome: Outcome): number {
  const { object } = outcome;
  let facts = 0;
  for (const request of outcome.requests) {
    if ((object === state.first && !request.repeats) || !isAccepted(state, object, request, "may")) continue;
    const policy = request.policy
      ? policyFact(object, request.policy)
      : ASKED_WITH[request.route === "follows" ? "Background" : propagationFor(object)];
    facts |= ASKED | policy | causedBy(state, outcome, request);
    if (request.route !== "namespace" || !request.after?.length) facts |= EARLY;
    if (policy === ASKED_WITH.Foreground) {
      facts |= FOREGROUND_FROM_OUTSIDE;
      outcome.root = outcome;
    }
  }
  return facts;
}

function possibleByCollector(state: Simulation, outcome: Outcome): number {
  const { object } = outcome;
  const collection =
    object !== state.first && object.metadata.ownerReferences && mayCollect(state, object, state.owners(object));
  if (!collection) return 0;
  const leaf = state.dependents(object).length === 0;
  const policies = isTerminating(object)
    ? []
    : [
        ...(collection.foreground && !leaf ? ["Foreground" as const] : []),
        ...(collection.plain || leaf ? [propagationFor(object)] : []),
      ].filter((policy) => isAdmitted(state, object, policy, "may"));
  let facts = 0;
  for (const policy of policies) facts |= ASKED | COLLECTED | policyFact(object, policy);
  for (const owner of policies.length > 0 || isTerminating(object) ? collection.owners : []) {
    if (isPod(owner) || state.has(owner, EARLY)) facts |= EARLY;
    if (state.has(owner, ASKED_WITH.Foreground)) outcome.root ??= state.outcome(owner).root;
    if (!outcome.cause)
      facts |= causedBy(state, outcome, { route: "owner", reason: "its owner is deleted", source: owner });
  }
  return facts;
}

/** Records the holds and effects of an object that was just found to be asked, and sends the DELETEs that follow. */
function followEdges(state: Simulation, outcome: Outcome): void {
  const { object } = outcome;
  state.history.push(outcome);
  const edges = edgesOf(state.graph, object);
  const [own, onRelease] = state.onceReleased ? [edges.filter(isHold), releaseHolds(state.graph, object)] : [[], []];
  const counted = own.filter((hold) => state.counts(object, hold, false));
  const holds = counted.concat(onRelease.filter((hold) => state.counts(object, hold, true)));
  const effects = edges.filter((edge) => !isHold(edge) && edge.type !== "takes");
  // Most objects have no holds or effects, so they keep one shared empty list to save memory.
  if (holds.length > 0) outcome.holds = holds;
  if (effects.length > 0) outcome.effects = effects;
  for (const edge of edges) {
    state.hasPredictions ||=
      edge.type === "takes" ? edge.route === "controller" : edge.type === "waitsFor" && Boolean(edge.predicted);
    if (edge.type !== "takes") continue;
    send(state, { ...edge, after: edge.after?.filter((hold) => counted.includes(hold)) }, edge.objects);
  }
  for (const dependent of state.dependents(object)) state.visit(state.outcome(dependent));
}

/** Marks a deletion that is already under way as `CAUSED` if only the planned delete lets it continue. */
function findUnblockedDeletion(state: Simulation, outcome: Outcome): void {
  const { object, holds } = outcome;
  const ended = isTerminating(object)
    ? holds.filter((hold) => state.ended.may.has(hold))
    : state.gates(object, propagationFor(object));
  const isCaused = (other: KubeObject | undefined) => other !== undefined && state.has(other, CAUSED);
  for (const hold of ended) {
    const awaited = hold.type === "waitsFor" && (!hold.likely || hold.predicted) ? hold.on.find(isCaused) : undefined;
    const source = awaited ?? (isCaused(hold.liftedBy) ? hold.liftedBy : undefined);
    if (!source) continue;
    outcome.cause = { route: "terminating", source, reason: "an earlier delete of it was waiting for this one" };
    return state.add(outcome, CAUSED);
  }
}

/** Adds all that must happen to the object, given all that may happen and what is known to be certain so far. */
function findCertain(state: Simulation, outcome: Outcome): void {
  const { object, requests } = outcome;
  if (!(outcome.facts & SURELY_ASKED)) {
    const collected = () => mustCollect(state, object, state.owners(object)) && isSurelyCollectable(state, object);
    if (
      requests.some((request) => isAccepted(state, object, request, "must")) ||
      (outcome.facts & COLLECTED && collected())
    ) {
      state.add(outcome, SURELY_ASKED);
    }
  }
  if (outcome.facts & FINISHES) return;
  const holds = lastingHolds(state, outcome, "must");
  if (holds.length === 0) state.add(outcome, FINISHES | RELEASES_OWNERS);
  else if (holds.every((hold) => closesCycle(state, outcome, hold))) state.add(outcome, RELEASES_OWNERS);
}

/** The object's holds that do not end, by what is known so far. */
export function lastingHolds(state: Simulation, outcome: Outcome, bound: Bound): Hold[] {
  const { object, requests } = outcome;
  // A later DELETE takes `foregroundDeletion` off, and with it the wait for dependents.
  const endsForeground = (request: DeleteRequest) =>
    request.repeats &&
    policyAfterDelete(object, { propagationPolicy: request.policy }) !== "Foreground" &&
    isAccepted(state, object, request, "must");
  return outcome.holds.filter((hold) => {
    if (state.ended[bound].has(hold)) return false;
    const rewritten = bound === "must" && hold.under === "Foreground" && requests.some(endsForeground);
    if (!rewritten && !holdEnds(state, object, hold, bound)) return true;
    state.ended[bound].add(hold);
    state.changed(outcome);
    return false;
  });
}

/**
 * Whether this hold waits only for `root`, the object whose foreground deletion was passed down to this object. The
 * collector detects that cycle, and makes this object's ownerReferences non-blocking.
 */
function closesCycle(state: Simulation, outcome: Outcome, hold: Hold): boolean {
  const { object, root } = outcome;
  if (hold.type !== "waitsFor" || hold.until !== "collected" || !root || root === outcome) return false;
  return (
    hasOnlyPolicy(state, root.object, "Foreground") &&
    isOwnedBy(root.object, object) &&
    isAdmitted(state, object, "UPDATE", "must") &&
    hold.on.every((other) => other === root.object || isSettled(state, object, hold, other, "must"))
  );
}
