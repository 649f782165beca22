import type { Edge } from "../../graph/edges.ts";
import { edgesOf } from "../../graph/index.ts";
import { confidenceOf } from "../../graph/problem.ts";
import { ASKED, GONE, SURELY_ASKED, SURELY_GONE, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import type { PlanReport, RefOf } from "./report.ts";
import { findUndeployments } from "./undeployed.ts";

type Losses = PlanReport["dataLoss"];

/** What the delete destroys that applying the same manifests again would not bring back. */
export function findDataLoss(state: Simulation, deleted: readonly Outcome[], ref: RefOf): Losses {
  const losses = new Map<KubeObject, Losses[number]>();
  const add = (object: KubeObject, reason: string, certain: unknown, delay?: string) => {
    if (losses.has(object)) return;
    losses.set(object, { object: ref(object), reason, confidence: confidenceOf(certain), ...(delay && { delay }) });
  };
  const keepSettingFor = keepSettingFinder(state);
  for (const outcome of deleted) {
    const { object, facts, requests } = outcome;
    const withKeepAdvice = (reason: string, keep = keepSettingFor(outcome)) =>
      keep ? `${reason}. To keep it, first ${keep}` : reason;
    for (const edge of effectsOf(state, outcome)) {
      if (edge.type !== "destroys") continue;
      // Unless someone undoes the deletion, whatever holds the object only puts the loss off.
      const reason = facts & GONE ? edge.reason : (edge.reasonIfHeld ?? edge.reason);
      add(
        edge.object,
        withKeepAdvice(reason, edge.keep),
        !edge.likely && state.has(object, edge.reasonIfHeld ? SURELY_GONE : SURELY_ASKED),
        edge.delay,
      );
    }
    const unexpected = requests.find(({ dataLoss }) => dataLoss)?.dataLoss;
    if (unexpected && !requests.some(({ route }) => route === "named"))
      add(object, withKeepAdvice(unexpected), facts & SURELY_ASKED);
  }
  for (const { deployer, reason, keep } of findUndeployments(state))
    add(deployer.object, keep ? `${reason}. To keep them, first ${keep}` : reason, false);
  return [...losses.values()];
}

/** Makes a function that finds the nearest setting that would keep an object, among the deletions that lead to it. */
function keepSettingFinder(state: Simulation): (outcome: Outcome) => string | undefined {
  const known = new Map<Outcome, string | undefined>();
  return (start) => {
    const path = new Set<Outcome>();
    let found: string | undefined;
    for (let at = start; !found && at.cause?.source && !path.has(at);) {
      if (known.has(at)) {
        found = known.get(at);
        break;
      }
      path.add(at);
      const { source, route, keep } = at.cause;
      at = state.outcome(source);
      const own = route === "owner" ? at.effects.find((edge) => edge.type === "keepSwitch")?.keep : keep;
      found = own && `${own} (${describe(source)})`;
    }
    for (const outcome of path) known.set(outcome, found);
    return found;
  };
}

export function findAddressesLost(
  state: Simulation,
  deleted: readonly Outcome[],
  ref: RefOf,
): Pick<PlanReport, "addressesLost"> {
  const addressesLost = deleted.flatMap((outcome) =>
    effectsOf(state, outcome).flatMap((edge) =>
      edge.type === "givesUp"
        ? {
            object: ref(outcome.object),
            addresses: edge.addresses,
            confidence: confidenceOf(outcome.facts & SURELY_ASKED),
          }
        : [],
    ),
  );
  return addressesLost.length > 0 ? { addressesLost } : {};
}

export function findUnknown(state: Simulation, deleted: readonly Outcome[], ref: RefOf): PlanReport["unknown"] {
  return deleted.flatMap((outcome) =>
    effectsOf(state, outcome).flatMap((edge) =>
      edge.type === "unknown"
        ? {
            object: ref(outcome.object),
            finalizer: edge.finalizer,
            confidence: confidenceOf(outcome.facts & SURELY_ASKED),
          }
        : [],
    ),
  );
}

/**
 * An object's effects. The simulation has none for an object that its namespace has not swept, so the graph is asked.
 */
function effectsOf(state: Simulation, { object, facts, effects }: Outcome): readonly Edge[] {
  return facts & ASKED ? effects : edgesOf(state.graph, object);
}
