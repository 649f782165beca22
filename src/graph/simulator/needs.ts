import { isNamespace } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isPod } from "../../model/volumes.ts";
import type { DeleteRequest, Hold, Needs } from "../edges.ts";
import { liveOwner } from "./collector.ts";
import { ASKED, CAUSED, COLLECTED, GONE, ASKED_WITH, type Simulation } from "./state.ts";

/** An object that the edge needs and that the delete may take while `object` is still there. */
export function lostNeed(
  state: Simulation,
  object: KubeObject,
  { ways, orderedByOwner }: Pick<Needs, "ways" | "orderedByOwner">,
): KubeObject | undefined {
  const isExposed = (need: KubeObject) =>
    !orderedByOwner || state.outcome(need).requests.some(({ route }) => route === "named" || route === "namespace");
  let first: KubeObject | undefined;
  for (const way of ways) {
    const lost = way.find(
      (need) => mayBeLost(state, need) && isExposed(need) && !isGoneBeforeLoss(state, object, need),
    );
    if (!lost) return undefined;
    first ??= lost;
  }
  return first;
}

/**
 * Whether a needed object is useless from the moment that its DELETE is accepted. No finalizer keeps a pod running, a
 * ServiceAccount's tokens valid, a Namespace's pods alive, or the dependents of an owner in foreground deletion.
 */
function failsWhenAsked(state: Simulation, need: KubeObject): boolean {
  return isPod(need) || isNamespace(need) || need.kind === "ServiceAccount" || state.can(need, ASKED_WITH.Foreground);
}

function mayBeLost(state: Simulation, need: KubeObject): boolean {
  return state.can(need, CAUSED) && state.can(need, failsWhenAsked(state, need) ? ASKED : GONE);
}

type ObjectList = readonly KubeObject[];

/** Objects that are gone by some moment, in every order of events. */
interface GoneBefore {
  objects: Set<KubeObject>;
  /** Long lists of objects that are gone too. Many searches reach the same list, so lists are shared and not copied. */
  lists: Set<ObjectList>;
}

const LONG_LIST = 8;
const searches = new WeakMap<Simulation, Map<KubeObject | ObjectList, GoneBefore>>();

function isGoneBeforeLoss(state: Simulation, object: KubeObject, need: KubeObject): boolean {
  const known = searches.get(state) ?? new Map<KubeObject | ObjectList, GoneBefore>();
  searches.set(state, known);
  const starts = new Set<KubeObject | ObjectList>([need]);
  for (const start of starts) {
    if (!known.has(start)) known.set(start, search(state, start));
    const { objects, lists } = known.get(start)!;
    if (objects.has(object)) return true;
    for (const list of lists) starts.add(list);
  }
  return false;
}

/** Finds the objects that must be gone before a needed object is lost, or before all objects of a list are gone. */
function search(state: Simulation, start: KubeObject | ObjectList): GoneBefore {
  const gone = new Set<KubeObject>();
  const asked = new Set<KubeObject>();
  const lists = new Set<ObjectList>();
  const pending: [KubeObject, Set<KubeObject>][] = [];
  const reach = (object: KubeObject, set: Set<KubeObject>) => {
    if (!set.has(object)) pending.push([object, set.add(object)]);
  };
  const pass = (hold: Hold) => {
    if (hold.type !== "waitsFor" || hold.racy || hold.under || (hold.until !== "gone" && hold.until !== "taken"))
      return;
    if (hold.liftedBy && state.can(hold.liftedBy, ASKED)) return;
    if (hold.on.length > LONG_LIST) lists.add(hold.on);
    else for (const other of hold.on) reach(other, gone);
  };
  if ("metadata" in start) reach(start, failsWhenAsked(state, start) ? asked : gone);
  else for (const object of start) reach(object, gone);

  for (const [object, set] of pending) {
    const { requests, holds } = state.outcome(object);
    const [request] = requests;
    if (set === gone) {
      holds.forEach(pass);
      reach(object, asked);
    } else if (isTerminating(object)) {
      continue;
    } else if (!request) {
      for (const owner of state.owners(object).map(liveOwner)) {
        if (owner) reach(owner, state.can(owner, ASKED_WITH.Foreground | ASKED_WITH.Orphan) ? asked : gone);
      }
    } else if (requests.length === 1 && request.source && !mayBeCollectedFirst(state, object, request)) {
      request.after?.forEach(pass);
      reach(request.source, request.afterGone ? gone : asked);
    }
  }
  return { objects: gone, lists };
}

/** An object that the sender owns is collected after the sender has gone, unless the sender goes in the foreground. */
function mayBeCollectedFirst(state: Simulation, object: KubeObject, { source, route }: DeleteRequest): boolean {
  if (!state.can(object, COLLECTED)) return false;
  const ownedBySender = state.owners(object).some((ownership) => liveOwner(ownership) === source);
  return route !== "controller" || !ownedBySender || state.can(source!, ASKED_WITH.Foreground);
}
