import { ASKED, CAUSED, GONE, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import { findDataLoss } from "./data-loss.ts";
import type { PlanReport, RefOf } from "./report.ts";

/**
 * What the objects that hang would take and destroy once they are released. A deletion cannot be called off, so a hang
 * only delays the loss. Every entry is `likely`, and is in the round `step`.
 */
export function findAfterRelease(
  state: Simulation,
  deleted: readonly Outcome[],
  step: number,
  ref: RefOf,
): Pick<PlanReport, "deleted" | "dataLoss"> {
  // A spared object has an outcome only if an edge of a deleted object leads to it. With none, a release takes no more.
  const isSpared = ({ facts }: Outcome) => !(facts & ASKED);
  const mayTakeMore = deleted.some(({ facts }) => !(facts & GONE)) && [...state.outcomes.values()].some(isSpared);
  const released = mayTakeMore ? state.onceReleased?.() : undefined;
  if (!released) return { deleted: [], dataLoss: [] };

  const listed = new Set(deleted.map(({ object }) => object));
  const more = [...released.outcomes.values()].filter(({ object, facts }) => facts & CAUSED && !listed.has(object));
  const confidence = "likely";
  return {
    deleted: more.map(({ object, cause }) => ({
      object: ref(object),
      step,
      reason: cause!.reason,
      via: cause!.source && ref(cause!.source),
      confidence,
    })),
    dataLoss: findDataLoss(released, more, ref).map((loss) => ({
      ...loss,
      reason: `once the hang ends, ${loss.reason}`,
      confidence,
    })),
  };
}
