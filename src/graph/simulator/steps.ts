import { ASKED_WITH } from "./state.ts";
import type { KubeObject } from "../../model/object.ts";
import type { Hold } from "../edges.ts";
import { liveOwner } from "./collector.ts";
import type { Outcome, Simulation } from "./state.ts";

/** Numbers the rounds: an object goes one round after the last object that it has to wait for. */
export function numberSteps(state: Simulation): void {
  const lastOf = (objects: readonly KubeObject[]) =>
    objects.reduce((last, other) => Math.max(last, (state.outcomes.get(other)?.goneAt ?? 0) + 1), 0);
  // Many holds can share one list, and the round after a list is settled once all of its objects have gone.
  const settled = new Map<readonly KubeObject[], number>();
  function roundAfter(hold: Hold): number {
    if (hold.type !== "waitsFor" || ["asked", "anyAsked", "disowned"].includes(hold.until)) return 0;
    if (hold.on.length < 2) return lastOf(hold.on);
    if (!settled.has(hold.on)) settled.set(hold.on, lastOf(hold.on));
    return settled.get(hold.on)!;
  }

  function askedAt({ object, cause }: Outcome): number {
    if (!cause?.source) return 1;
    if (cause.route === "owner") {
      return state.owners(object).reduce((last, ownership) => {
        const owner = liveOwner(ownership);
        const { facts = 0, askedAt: asked = 0, goneAt: gone = 0 } = (owner && state.outcomes.get(owner)) ?? {};
        return Math.max(last, facts & ASKED_WITH.Foreground ? asked : Math.max(asked, gone) + 1);
      }, 1);
    }
    const source = state.outcome(cause.source);
    return cause.afterGone ? source.goneAt + 1 : Math.max(1, source.askedAt, ...(cause.after ?? []).map(roundAfter));
  }

  function goneAt(outcome: Outcome): number {
    const holds = outcome.holds.filter(({ under }) => !under || outcome.facts & ASKED_WITH[under]);
    return Math.max(outcome.askedAt, ...holds.map(roundAfter));
  }

  for (const outcome of state.history) {
    if (outcome.askedAt === 0) outcome.askedAt = askedAt(outcome);
    else outcome.goneAt = goneAt(outcome);
  }
  // An object that never disappears still gets a round: the round after the objects that it waits for.
  settled.clear();
  for (const outcome of state.history.toReversed()) outcome.goneAt ||= goneAt(outcome);
}
