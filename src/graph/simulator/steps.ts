import { liveOwner } from "./collector.ts";
import { POLICY, type Fate, type State } from "./state.ts";
import type { Hold } from "./types.ts";

/** Numbers the rounds: an object goes one round after the last that it has to wait for. */
export function numberSteps(state: State): void {
  const ends = new Map<Hold, number>();
  const roundAfter = ({ on = [], until }: Hold) =>
    until === "asked" || until === "anyAsked" || until === "disowned"
      ? 0
      : on.reduce((last, other) => Math.max(last, (state.fates.get(other)?.goneAt ?? 0) + 1), 0);

  function asked({ object, cause }: Fate): number {
    if (!cause?.source) return 1;
    if (cause.route === "owner") {
      return state.owners(object).reduce((last, ownership) => {
        const owner = liveOwner(ownership);
        const { facts = 0, askedAt = 0, goneAt = 0 } = (owner && state.fates.get(owner)) ?? {};
        return Math.max(last, facts & POLICY.Foreground ? askedAt : Math.max(askedAt, goneAt) + 1);
      }, 1);
    }
    const { askedAt, goneAt } = state.fate(cause.source);
    if (cause.afterGone) return goneAt + 1;
    const waited = (cause.after ?? []).map((hold) => ends.get(hold) ?? ends.set(hold, roundAfter(hold)).get(hold)!);
    return Math.max(1, askedAt, ...waited);
  }

  function gone({ askedAt, holds, facts }: Fate): number {
    return Math.max(askedAt, ...holds.filter(({ under }) => !under || facts & POLICY[under]).map(roundAfter));
  }

  for (const fate of state.history) {
    if (fate.askedAt === 0) fate.askedAt = asked(fate);
    else fate.goneAt = gone(fate);
  }
  // What never goes still has a place in the order: after whatever it waits for.
  for (const fate of state.history.toReversed()) fate.goneAt ||= gone(fate);
}
