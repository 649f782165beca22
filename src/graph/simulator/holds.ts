import { ASKED_WITH } from "./state.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import type { Hold, WaitsFor } from "../edges.ts";
import { hasUnresolvableOwner, isKeptByOwner, mayBeDisowned, mayBeUnblocked } from "./collector.ts";
import { lostNeed } from "./needs.ts";
import {
  ANY_POLICY,
  ASKED,
  COLLECTED,
  EARLY,
  FINISHES,
  GONE,
  RELEASES_OWNERS,
  SURELY_ASKED,
  SURELY_GONE,
  type Bound,
  type Simulation,
} from "./state.ts";

/** Whether this hold on `object` may end, or must end, by what is known so far. */
export function holdEnds(state: Simulation, object: KubeObject, hold: Hold, bound: Bound): boolean {
  const { under, liftedBy } = hold;
  const may = bound === "may";
  if (liftedBy && state.has(liftedBy, may ? GONE : SURELY_GONE)) return true;
  if (
    under &&
    (may ? state.outcome(object).facts & ANY_POLICY & ~ASKED_WITH[under] : !state.can(object, ASKED_WITH[under]))
  ) {
    return true;
  }
  switch (hold.type) {
    case "lacks":
      return may && hold.outlook !== "hangs";
    case "needs":
      return may ? !hold.diesInSweep || state.has(object, EARLY) : !lostNeed(state, object, hold);
    case "waitsFor":
      return (may && hold.racy) || isOver(state, object, hold, bound);
  }
}

function isOver(state: Simulation, object: KubeObject, wait: WaitsFor, bound: Bound): boolean {
  const { on } = wait;
  if (wait.until === "anyAsked") return on.some((other) => state.has(other, bound === "may" ? ASKED : SURELY_ASKED));
  const start = state.settledCount[bound].get(on) ?? 0;
  let done = start;
  while (done < on.length && isSettled(state, object, wait, on[done]!, bound)) done++;
  if (done > start && on.length > 1) state.settledCount[bound].set(on, done);
  return done >= on.length;
}

/** Whether admission may, or must, accept a write that its sender retries for ever. */
export function isAdmitted(
  state: Simulation,
  object: KubeObject,
  write: Propagation | "UPDATE",
  bound: Bound,
): boolean {
  return state.gates(object, write).every((gate) => holdEnds(state, object, gate, bound));
}

/**
 * Admission must accept both policies: with no dependents left, the collector uses the object's own, not `Foreground`.
 */
export function isSurelyCollectable(state: Simulation, object: KubeObject): boolean {
  return isAdmitted(state, object, "Foreground", "must") && isAdmitted(state, object, propagationFor(object), "must");
}

/** Whether the wait of `object` for `other` may, or must, be over. */
export function isSettled(
  state: Simulation,
  object: KubeObject,
  wait: WaitsFor,
  other: KubeObject,
  bound: Bound,
): boolean {
  const may = bound === "may";
  switch (wait.until) {
    case "asked":
      return state.has(other, may ? ASKED : SURELY_ASKED);
    case "disowned":
      return isAdmitted(state, other, "UPDATE", bound) || state.has(other, may ? GONE : SURELY_GONE);
    case "collected":
      return may ? mayStopBlocking(state, object, other) : mustStopBlocking(state, object, other);
    case "taken":
      if (may) return state.has(other, GONE);
      if (state.has(other, SURELY_GONE)) return true;
      if (!wait.direct && !isAdmitted(state, other, propagationFor(other), bound)) return false;
      return state.can(other, ASKED) ? state.has(other, FINISHES) : Boolean(wait.racy);
    default:
      if (!may && wait.on.length === 1 && isAskedOnlyAfter(state, object, other)) return true;
      return state.has(other, may ? GONE : SURELY_GONE);
  }
}

/** Whether every DELETE of `object` is sent only once `other` has gone, as for a volume and its claim. */
export function isAskedOnlyAfter(state: Simulation, object: KubeObject, other: KubeObject): boolean {
  const { requests, facts } = state.outcome(object);
  const follows = requests.every(({ source, afterGone }) => source === other && afterGone);
  return requests.length > 0 && follows && !(facts & COLLECTED);
}

function mayStopBlocking(state: Simulation, owner: KubeObject, dependent: KubeObject): boolean {
  if (state.has(dependent, GONE)) return true;
  const owners = state.owners(dependent);
  if (hasUnresolvableOwner(owners) || !isAdmitted(state, dependent, "UPDATE", "may")) return false;
  return mayBeDisowned(dependent, owner, owners) || mayBeUnblocked(state, dependent);
}

function mustStopBlocking(state: Simulation, owner: KubeObject, dependent: KubeObject): boolean {
  if (state.has(dependent, SURELY_GONE)) return true;
  const owners = state.owners(dependent);
  // The collector does nothing more about an object that is terminating.
  if (isTerminating(dependent) || hasUnresolvableOwner(owners)) return false;
  if (mayBeDisowned(dependent, owner, owners) && !isAdmitted(state, dependent, "UPDATE", "must")) return false;
  if (!isKeptByOwner(state, owners) && !isSurelyCollectable(state, dependent)) return false;
  if (!state.can(dependent, ASKED)) return true;
  const { requests, facts } = state.outcome(dependent);
  return state.has(dependent, requests.length === 0 && facts & COLLECTED ? RELEASES_OWNERS : FINISHES);
}
