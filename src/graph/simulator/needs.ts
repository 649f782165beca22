import { isNamespace } from "../../model/kinds.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isPod } from "../../model/volumes.ts";
import { liveOwner } from "./collector.ts";
import { ASKED, CAUSED, COLLECTED, GONE, POLICY, type State } from "./state.ts";
import type { Hold } from "./types.ts";

/** Something that the hold needs and that the delete may take while `object` is still there. */
export function lostNeed(state: State, object: KubeObject, { needs }: Pick<Hold, "needs">): KubeObject | undefined {
  let first: KubeObject | undefined;
  for (const way of needs ?? []) {
    const lost = way.find((need) => mayBeLost(state, need) && !goneBeforeLoss(state, need).has(object));
    if (!lost) return undefined;
    first ??= lost;
  }
  return first;
}

/** A finalizer does not keep a pod running, a token valid, a namespace's pods alive, or a waiting owner's dependents. */
function failsWhenAsked(state: State, need: KubeObject): boolean {
  return isPod(need) || isNamespace(need) || need.kind === "ServiceAccount" || state.can(need, POLICY.Foreground);
}

function mayBeLost(state: State, need: KubeObject): boolean {
  return state.can(need, CAUSED) && state.can(need, failsWhenAsked(state, need) ? ASKED : GONE);
}

const earlier = new WeakMap<State, Map<KubeObject, Set<KubeObject>>>();

/** The objects that are gone before `need` can be lost, in every order of events. */
function goneBeforeLoss(state: State, need: KubeObject): Set<KubeObject> {
  const known = earlier.get(state) ?? new Map<KubeObject, Set<KubeObject>>();
  earlier.set(state, known);
  if (known.has(need)) return known.get(need)!;

  const gone = new Set<KubeObject>();
  const asked = new Set<KubeObject>();
  const pending: [KubeObject, Set<KubeObject>][] = [];
  const reach = (object: KubeObject, set: Set<KubeObject>) => {
    if (!set.has(object)) pending.push([object, set.add(object)]);
  };
  const pass = ({ on = [], until, racy, under, liftedBy }: Hold) => {
    if (racy || under || (liftedBy && state.can(liftedBy, ASKED))) return;
    if (until === "gone" || until === "taken") for (const other of on) reach(other, gone);
  };
  reach(need, failsWhenAsked(state, need) ? asked : gone);
  for (const [object, set] of pending) {
    const { asks, holds } = state.fate(object);
    if (set === gone) {
      holds.forEach(pass);
      reach(object, asked);
    } else if (isTerminating(object)) {
      continue;
    } else if (asks.length === 0) {
      for (const owner of state.owners(object).map(liveOwner)) {
        if (owner) reach(owner, state.can(owner, POLICY.Foreground | POLICY.Orphan) ? asked : gone);
      }
    } else if (asks.length === 1 && asks[0]!.source && !state.can(object, COLLECTED)) {
      asks[0]!.after?.forEach(pass);
      reach(asks[0]!.source, asks[0]!.afterGone ? gone : asked);
    }
  }
  known.set(need, gone);
  return gone;
}
