import { propagationFor, type Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isFrozen, isKept, mayBeDisowned, mayBeUnblocked } from "./collector.ts";
import { lostNeed } from "./needs.ts";
import { ANY_POLICY, ASKED, COLLECTED, EARLY, FINISHES, GONE, POLICY, RELEASES_OWNERS } from "./state.ts";
import { SURELY_ASKED, SURELY_GONE, type State } from "./state.ts";
import type { Bound, Hold } from "./types.ts";

/** Whether this hold on `object` may, or must, let go, by what is known so far. */
export function letsGo(state: State, object: KubeObject, hold: Hold, bound: Bound): boolean {
  const { outlook = "yes", under, liftedBy, on = [] } = hold;
  if (liftedBy && state.has(liftedBy, bound === "may" ? GONE : SURELY_GONE)) return true;
  if (bound === "may") {
    if (under && state.fate(object).facts & ANY_POLICY & ~POLICY[under]) return true;
    if (outlook === "no" || (hold.diesInSweep && !state.has(object, EARLY))) return false;
    if (hold.racy) return true;
  } else {
    if (under && !state.can(object, POLICY[under])) return true;
    if (outlook !== "yes" || lostNeed(state, object, hold)) return false;
  }
  if (hold.until === "anyAsked") return on.some((other) => state.has(other, bound === "may" ? ASKED : SURELY_ASKED));
  let done = state.progress[bound].get(hold) ?? 0;
  const start = done;
  while (done < on.length && isSettled(state, object, hold, on[done]!, bound)) done++;
  if (done > start && on.length > 1) state.progress[bound].set(hold, done);
  return done >= on.length;
}

/** Whether admission may, or must, accept a write that is tried again until it does. */
export function isAdmitted(state: State, object: KubeObject, write: Propagation | "UPDATE", bound: Bound): boolean {
  return state.gates(object, write).every((gate) => letsGo(state, object, gate, bound));
}

/** Under a waiting owner too, the collector uses the policy that an object carries if no dependents are left. */
export function isSurelyCollectable(state: State, object: KubeObject): boolean {
  return isAdmitted(state, object, "Foreground", "must") && isAdmitted(state, object, propagationFor(object), "must");
}

/** Whether the hold may, or must, be done with one of the objects that it waits for. */
export function isSettled(state: State, object: KubeObject, hold: Hold, other: KubeObject, bound: Bound): boolean {
  const may = bound === "may";
  switch (hold.until) {
    case "asked":
      return state.has(other, may ? ASKED : SURELY_ASKED);
    case "disowned":
      return isAdmitted(state, other, "UPDATE", bound) || state.has(other, may ? GONE : SURELY_GONE);
    case "collected":
      return may ? mayStopBlocking(state, object, other) : mustStopBlocking(state, object, other);
    case "taken":
      if (may) return state.has(other, GONE);
      if (state.has(other, SURELY_GONE)) return true;
      if (!hold.direct && !isAdmitted(state, other, propagationFor(other), bound)) return false;
      return state.can(other, ASKED) ? state.has(other, FINISHES) : Boolean(hold.racy);
    default:
      return state.has(other, may ? GONE : SURELY_GONE);
  }
}

function mayStopBlocking(state: State, owner: KubeObject, dependent: KubeObject): boolean {
  if (state.has(dependent, GONE)) return true;
  const owners = state.owners(dependent);
  if (isFrozen(owners) || !isAdmitted(state, dependent, "UPDATE", "may")) return false;
  return mayBeDisowned(dependent, owner, owners) || mayBeUnblocked(state, dependent);
}

function mustStopBlocking(state: State, owner: KubeObject, dependent: KubeObject): boolean {
  if (state.has(dependent, SURELY_GONE)) return true;
  const owners = state.owners(dependent);
  // The collector does nothing more about an object that is terminating.
  if (isTerminating(dependent) || isFrozen(owners)) return false;
  if (mayBeDisowned(dependent, owner, owners) && !isAdmitted(state, dependent, "UPDATE", "must")) return false;
  if (!isKept(state, owners) && !isSurelyCollectable(state, dependent)) return false;
  if (!state.can(dependent, ASKED)) return true;
  const { asks, facts } = state.fate(dependent);
  return state.has(dependent, asks.length === 0 && facts & COLLECTED ? RELEASES_OWNERS : FINISHES);
}
