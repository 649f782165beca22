// What the garbage collector can do to a dependent. It deletes the dependent when no solid owner is left. Until then it
// removes the references to absent or waiting owners. With several owners, their order decides the outcome.
import type { Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isCollectable } from "../../model/ownership.ts";
import { ANY_POLICY, ASKED, FOREGROUND_FROM_OUTSIDE, GONE, ASKED_WITH, SURELY_ASKED, SURELY_GONE } from "./state.ts";
import type { Owners, Simulation } from "./state.ts";

/** The collector gives up on an object at the first reference that it cannot look up. */
export function hasUnresolvableOwner(owners: Owners): boolean {
  return owners.some(({ state }) => state === "unresolvable");
}

/** The owner that a reference resolves to, if the collector finds that owner. */
export function liveOwner(ownership: Owners[number]): KubeObject | undefined {
  return ownership.state === "solid" || ownership.state === "waiting" ? ownership.owner : undefined;
}

/**
 * The collector suspects a cycle, and makes an object's references non-blocking, if a dependent of the object is
 * already in foreground deletion. That happens only if someone else deletes the dependent, or its reference is broken.
 */
export function mayBeUnblocked(state: Simulation, object: KubeObject): boolean {
  if (isTerminating(object)) return false;
  return state
    .dependents(object)
    .some(
      (dependent) =>
        dependent !== object && (isTerminating(dependent) || state.has(dependent, FOREGROUND_FROM_OUTSIDE)),
    );
}

/** How the collector may come to delete an object. */
interface PossibleCollection {
  /** The collector may delete the object while an owner is in foreground deletion. */
  foreground: boolean;
  /** The collector may delete the object when no owner is waiting, with the policy that the object carries. */
  plain: boolean;
  /** The owners whose deletion can make the collector delete the object. */
  owners: KubeObject[];
}

export function mayCollect(state: Simulation, object: KubeObject, owners: Owners): PossibleCollection | undefined {
  if (!isCollectable(object) || hasUnresolvableOwner(owners)) return undefined;
  const collection: PossibleCollection = { foreground: false, plain: false, owners: [] };
  for (const ownership of owners) {
    const owner = liveOwner(ownership);
    if (!owner) {
      collection.plain = true;
      continue;
    }
    const waiting = state.has(owner, ASKED_WITH.Foreground);
    const ownerMayGoFirst = waiting && (!ownership.reference.blockOwnerDeletion || mayBeUnblocked(state, object));
    const absent = state.has(owner, GONE) && (state.has(owner, ASKED_WITH.Background) || ownerMayGoFirst);
    if (waiting || absent) collection.owners.push(owner);
    else if (!state.has(owner, ASKED_WITH.Orphan)) return undefined;
    collection.foreground ||= waiting;
    collection.plain ||= absent;
  }
  const dangling = owners.some(({ state: resolved }) => resolved === "absent" || resolved === "wrong-namespace");
  return collection.owners.length > 0 || dangling ? collection : undefined;
}

export function hasOnlyPolicy(state: Simulation, object: KubeObject, policy: Propagation): boolean {
  return (state.outcome(object).facts & ANY_POLICY) === ASKED_WITH[policy];
}

/** Whether every owner is sure to stop keeping the object, and no owner can orphan the object first. */
export function mustCollect(state: Simulation, object: KubeObject, owners: Owners): boolean {
  return owners.every((ownership) => {
    const owner = liveOwner(ownership);
    if (!owner) return ownership.state !== "unknown";
    if (state.can(owner, ASKED_WITH.Orphan)) return false;
    if (state.has(owner, SURELY_GONE)) return true;
    // An owner that does not wait can leave foreground deletion, and be solid again, before the collector gets here.
    const waits = ownership.reference.blockOwnerDeletion && !mayBeUnblocked(state, object);
    return Boolean(waits) && hasOnlyPolicy(state, owner, "Foreground") && state.has(owner, SURELY_ASKED);
  });
}

/** Whether the reference to `owner` may be taken off because another owner is still solid. */
export function mayBeDisowned(dependent: KubeObject, owner: KubeObject, owners: Owners): boolean {
  if (isTerminating(dependent) || hasUnresolvableOwner(owners)) return false;
  return owners.some((other) => other.state === "unknown" || (liveOwner(other) ?? owner) !== owner);
}

/** Whether an owner is sure to keep the object alive. */
export function isKeptByOwner(state: Simulation, owners: Owners): boolean {
  return owners.some((ownership) => ownership.state === "solid" && !state.can(ownership.owner, ASKED));
}
