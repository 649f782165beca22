// A delete can end in several ways, since controllers race. So the simulator plays no single order of events: it works
// out all that may happen in some order, and then, knowing that, all that must happen in every order.
import type { Graph } from "../../model/graph.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { policyAfterDelete } from "../../model/propagation.ts";
import { IN_USE_PREFIX } from "../../model/rules/spec.ts";
import { isPod } from "../../model/volumes.ts";
import { hasOnlyPolicy, mayCollect, mustCollect } from "./collector.ts";
import { effectsOf } from "./effects.ts";
import { isAdmitted, isSettled, isSurelyCollectable, letsGo } from "./holds.ts";
import { lostNeed } from "./needs.ts";
import { ruleGates } from "./rules.ts";
import { ASKED, CAUSED, COLLECTED, EARLY, FINISHES, FOREGROUND_FROM_OUTSIDE, GONE, POLICY } from "./state.ts";
import { RELEASES_OWNERS, State, SURELY_ASKED, SURELY_GONE, type Fate } from "./state.ts";
import type { Ask, Bound, Hold, Surroundings } from "./types.ts";

const UNDER_WAY: Ask = { route: "terminating", reason: "it is already being deleted", direct: true };

/** How the DELETEs are sent, where that is not as kubectl does it. */
export interface Sending {
  policyOf?: (target: KubeObject) => Propagation;
  /** One that is refused is sent again when the refusal has ended. */
  retried?: boolean;
}

/** Deletes the targets one after the other, as kubectl does, in a cluster where other deletions may be under way. */
export function simulate(
  graph: Graph,
  targets: readonly KubeObject[],
  policy: Propagation,
  world: Surroundings,
  { policyOf = () => policy, retried }: Sending = {},
): State {
  const state = new State(graph, gatesOf(graph, world));
  const named: Ask = { route: "named", reason: "named", repeats: true, retried };
  for (const target of targets) send(state, { ...named, policy: policyOf(target) }, [target]);
  for (const object of graph.snapshot.objects) {
    if (isTerminating(object)) send(state, UNDER_WAY, [object]);
    // The collector may be trying to delete it already, and be refused only until its dependents go.
    else if (object.metadata.finalizers?.some((name) => name.startsWith(IN_USE_PREFIX)))
      state.visit(state.fate(object));
  }
  if (targets[0] && !refusingGate(state, targets[0], policyOf(targets[0]))) state.first = targets[0];
  state.settle((fate) => findPossible(state, fate, world));
  for (const fate of state.fates.values()) if (fate.facts & ASKED) state.visit(fate);
  state.settle((fate) => findCertain(state, fate));
  return state;
}

function gatesOf(graph: Graph, world: Surroundings): State["gates"] {
  // Only a rule's gate is costly to make, and remembering every object's none would cost more than it saves.
  const known = new Map<string, Hold[]>();
  return (object, write) => {
    if (write === "UPDATE") return world.admission(object, write);
    const key = known.size > 0 ? write + object.metadata.uid : "";
    const ruled = known.get(key) ?? ruleGates(graph, object, write);
    if (ruled.length === 0) return world.admission(object, "DELETE");
    known.set(write + object.metadata.uid, ruled);
    return [...ruled, ...world.admission(object, "DELETE")];
  };
}

function send(state: State, ask: Ask, objects: readonly KubeObject[]): void {
  const alone = [ask];
  for (const object of objects) {
    const fate = state.fate(object);
    fate.asks = fate.asks.length > 0 ? fate.asks.concat(ask) : alone;
    state.visit(fate);
  }
}

/** Whether the request may, or must, be sent. */
export function isSent(state: State, object: KubeObject, ask: Ask, bound: Bound): boolean {
  const { source, afterGone, after = [], provided, unsure } = ask;
  if (bound === "must" && unsure && (unsure === true || state.can(unsure, ASKED))) return false;
  if (!source) return true;
  const reached = bound === "may" ? (afterGone ? GONE : ASKED) : afterGone ? SURELY_GONE : SURELY_ASKED;
  if (!state.has(source, reached)) return false;
  if (after.some((hold) => state.progress[bound].get(hold) !== Infinity)) return state.watch(state.fate(source));
  return !provided || letsGo(state, object, provided, bound);
}

/** Whether the request may, or must, be sent and accepted. */
export function isAccepted(state: State, object: KubeObject, ask: Ask, bound: Bound): boolean {
  if (!isSent(state, object, ask, bound)) return false;
  if (ask.direct) return true;
  const policy = ask.policy ?? propagationFor(object);
  if (ask.route === "named" && !ask.retried && bound === "must") return !refusingGate(state, object, policy);
  return isAdmitted(state, object, policy, bound);
}

/** A gate that may refuse the user's own DELETE. kubectl does not try again, so it is no help that it would open later. */
export function refusingGate(state: State, target: KubeObject, policy: Propagation): Hold | undefined {
  const isClosed = (gate: Hold) => (gate.outlook ?? "yes") !== "yes" || gate.until !== undefined;
  const gates = state.gates(target, policy);
  return gates.find(isClosed) ?? gates.find((gate) => target !== state.first && lostNeed(state, target, gate));
}

function findPossible(state: State, fate: Fate, world: Surroundings): void {
  const { object } = fate;
  const first = object === state.first;
  const wasAsked = fate.facts & ASKED;
  let facts = 0;
  const blame = (ask: Ask) => {
    if (ask.source ? !state.has(ask.source, CAUSED) : ask.route !== "named") return;
    facts |= CAUSED;
    fate.cause ??= ask;
  };
  const policyOf = (asked: Propagation) => POLICY[policyAfterDelete(object, { propagationPolicy: asked })];

  for (const ask of fate.asks) {
    if ((first && !ask.repeats) || !isAccepted(state, object, ask, "may")) continue;
    const policy = ask.policy
      ? policyOf(ask.policy)
      : POLICY[ask.route === "follows" ? "Background" : propagationFor(object)];
    facts |= ASKED | policy | (policy === POLICY.Foreground ? FOREGROUND_FROM_OUTSIDE : 0);
    if (ask.route !== "namespace" || !ask.after?.length) facts |= EARLY;
    if (policy === POLICY.Foreground) fate.root = fate;
    blame(ask);
  }

  const collection = !first && object.metadata.ownerReferences && mayCollect(state, object, state.owners(object));
  if (collection) {
    const leaf = state.dependents(object).length === 0;
    const policies = isTerminating(object)
      ? []
      : [
          ...(collection.foreground && !leaf ? ["Foreground" as const] : []),
          ...(collection.plain || leaf ? [propagationFor(object)] : []),
        ].filter((policy) => isAdmitted(state, object, policy, "may"));
    for (const policy of policies) facts |= ASKED | COLLECTED | policyOf(policy);
    for (const owner of policies.length > 0 || isTerminating(object) ? collection.owners : []) {
      if (isPod(owner) || state.has(owner, EARLY)) facts |= EARLY;
      if (state.has(owner, POLICY.Foreground)) fate.root ??= state.fate(owner).root;
      if (!fate.cause) blame({ route: "owner", reason: "its owner is deleted", source: owner });
    }
  }

  state.add(fate, facts);
  if (!(fate.facts & ASKED)) return;
  if (!wasAsked) {
    state.history.push(fate);
    const { holds, asks } = effectsOf(state, object, world);
    if (holds.length > 0) fate.holds = holds.slice();
    for (const { ask, of } of asks) send(state, ask, of);
    for (const dependent of state.dependents(object)) state.visit(state.fate(dependent));
  }
  if (!(fate.facts & GONE) && heldBy(state, fate, "may").length === 0) {
    state.history.push(fate);
    state.add(fate, GONE);
  }
  if (!(fate.facts & CAUSED)) findRelease(state, fate);
}

/** A deletion that is under way, and that can go on only because of the planned one, is among its consequences. */
function findRelease(state: State, fate: Fate): void {
  const { object, holds } = fate;
  const ended = isTerminating(object)
    ? holds.filter((hold) => state.progress.may.get(hold) === Infinity)
    : state.gates(object, propagationFor(object));
  for (const { on = [], liftedBy } of ended) {
    const source = [...on, ...(liftedBy ? [liftedBy] : [])].find((other) => state.has(other, CAUSED));
    if (!source) continue;
    fate.cause = { route: "terminating", source, reason: "an earlier delete of it was waiting for this one" };
    return state.add(fate, CAUSED);
  }
}

function findCertain(state: State, fate: Fate): void {
  const { object, asks } = fate;
  if (!(fate.facts & SURELY_ASKED)) {
    const collected = () => mustCollect(state, object, state.owners(object)) && isSurelyCollectable(state, object);
    if (asks.some((ask) => isAccepted(state, object, ask, "must")) || (fate.facts & COLLECTED && collected())) {
      state.add(fate, SURELY_ASKED);
    }
  }
  if (fate.facts & FINISHES) return;
  const holds = heldBy(state, fate, "must");
  if (holds.length === 0) state.add(fate, FINISHES | RELEASES_OWNERS);
  else if (holds.every((hold) => closesCycle(state, fate, hold))) state.add(fate, RELEASES_OWNERS);
}

/** The holds that do not let go, by what is known so far. */
export function heldBy(state: State, fate: Fate, bound: Bound): Hold[] {
  const { object, asks } = fate;
  const rewrites = (ask: Ask, under: Propagation) =>
    ask.repeats &&
    policyAfterDelete(object, { propagationPolicy: ask.policy }) !== under &&
    isAccepted(state, object, ask, "must");
  return fate.holds.filter((hold) => {
    if (state.progress[bound].get(hold) === Infinity) return false;
    const { under } = hold;
    // A later DELETE takes `foregroundDeletion` off, and with it the wait for dependents.
    const rewritten = bound === "must" && under === "Foreground" && asks.some((ask) => rewrites(ask, under));
    if (!rewritten && !letsGo(state, object, hold, bound)) return true;
    state.progress[bound].set(hold, Infinity);
    state.changed(fate);
    return false;
  });
}

/**
 * Whether all that this hold still waits for is the object whose foreground deletion came down to here. The collector
 * sees that cycle, and makes this object's references non-blocking.
 */
function closesCycle(state: State, fate: Fate, hold: Hold): boolean {
  const { object, root } = fate;
  if (hold.until !== "collected" || !root || root === fate || !hasOnlyPolicy(state, root.object, "Foreground"))
    return false;
  if (!root.object.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid)) return false;
  return (
    isAdmitted(state, object, "UPDATE", "must") &&
    hold.on!.every((other) => other === root.object || isSettled(state, object, hold, other, "must"))
  );
}
