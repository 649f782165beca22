import type { DeleteRequest } from "../../graph/edges.ts";
import { CAUSED, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import { append } from "../../model/graph.ts";
import { describe, describeSome, type KubeObject } from "../../model/object.ts";
import { count } from "../../model/words.ts";

/** A deployer that is deleted only with its namespace or CRD, and whose cleanup deletes objects elsewhere. */
interface Undeployment {
  deployer: Outcome;
  reason: string;
  /** What to do to the deployer beforehand, so that the objects stay. */
  keep: string | undefined;
}

const byContainer = ({ route }: DeleteRequest) => route === "namespace" || route === "crd";
const isNamed = ({ requests }: Outcome) => requests.some(({ route }) => route === "named");

/** Someone who deletes a namespace or a CRD rarely means to undeploy all that the deployers in it have deployed. */
export function findUndeployments(state: Simulation): Undeployment[] {
  if (!state.hasPredictions) return [];
  const taken = new Map<KubeObject, Outcome[]>();
  for (const outcome of state.outcomes.values()) {
    const { facts, cause, requests } = outcome;
    if (facts & CAUSED && cause?.recorded && !requests.some(byContainer) && !isNamed(outcome))
      append(taken, cause.source!, outcome);
  }
  return [...taken].flatMap(([source, outcomes]) => {
    const deployer = state.outcome(source);
    const container = deployer.requests.find(byContainer)?.source;
    // If another deployer deletes the namespace or CRD, then the user did ask to undeploy.
    if (!container || isNamed(deployer) || state.outcome(container).cause?.recorded) return [];
    const objects = outcomes.map(({ object }) => object);
    const reason = `it goes with ${describe(container)}, and its cleanup then deletes ${count(objects.length, "live object")} elsewhere (${describeSome(objects)})`;
    return { deployer, reason, keep: outcomes[0]!.cause!.keep };
  });
}
