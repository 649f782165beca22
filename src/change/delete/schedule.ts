import { plan, reportOnBoth } from "../../analysis/plan/index.ts";
import { refusalBy } from "../../analysis/plan/refused.ts";
import { edgesOf } from "../../graph/index.ts";
import { findUndeployments } from "../../analysis/plan/undeployed.ts";
import type { Graph } from "../../model/graph.ts";
import { refOf, type Ref } from "../../model/object.ts";
import { forecast } from "./forecast.ts";
import { order, type Wave } from "./order.ts";
import type { DeletePlan } from "./report.ts";
import { DeleteScope, type DeletePolicy, type UsersByUid } from "./scope.ts";

/** A delete, put into waves. */
export interface DeleteSchedule {
  scope: DeleteScope;
  waves: Wave[];
  targets: readonly Ref[];
  cascade: DeletePolicy;
}

/** Orders what `kubectl delete` of these objects would take, so that nothing goes while something else needs it. */
export function schedule(
  graph: Graph,
  targets: readonly Ref[],
  cascade: DeletePolicy,
  users: UsersByUid = new Map(),
): DeleteSchedule {
  const named = new Set(targets.flatMap((target) => graph.find(target) ?? []));
  const scope = new DeleteScope(graph, [...named], cascade, users);
  return { scope, waves: order(scope), targets, cascade };
}

export function describeSchedule({ scope, waves, targets, cascade }: DeleteSchedule): DeletePlan {
  const { graph, named, refused } = scope;
  const possible = waves.slice(0, refused.size > 0 ? -1 : undefined);
  const trouble = forecast(graph, possible);
  const refusals = [...refused].map(([target, gate]) => ({
    ...refusalBy(scope.state, target, gate),
    confidence: "certain" as const,
  }));
  const left = new Set([...trouble.stuck, ...trouble.refused, ...refusals].map(({ object }) => object.uid));
  const plain =
    possible.length > 1 ? plan(graph, targets, { cascade: cascade === "Carried" ? "Unset" : cascade }) : undefined;
  const hanging = [...(plain?.stuck ?? []), ...(plain?.refused ?? [])].map(({ object }) => object);
  const report = reportOnBoth((predictions) => scope.withPredictions(predictions), targets);
  // The order keeps what a cleanup needs, so a leak that comes only from losing a need does not happen.
  const leaksInAnyOrder = ({ object }: { object: Ref }) =>
    edgesOf(graph, graph.byUid(object.uid!)!).every((edge) => edge.type !== "leaves" || !edge.ifLost);
  return {
    ...report,
    leaked: report.leaked.filter(leaksInAnyOrder),
    stuck: trouble.stuck,
    refused: [...refusals, ...trouble.refused, ...unaskedUndeployments(scope, hanging)],
    waves: waves.map(({ steps, awaits }) => ({
      deletes: steps.map(({ object, propagation }) => ({
        object: refOf(object),
        propagation,
        named: named.has(object) || refused.has(object),
      })),
      awaits: awaits.map(refOf),
    })),
    cured: [...new Set(hanging)].filter(({ uid }) => !left.has(uid)),
  };
}

/** Deployers that a plain delete would leave hanging, so that only our order would make them undeploy anything. */
function unaskedUndeployments({ state }: DeleteScope, hanging: readonly Ref[]): DeletePlan["refused"] {
  const uids = new Set(hanging.map(({ uid }) => uid));
  return findUndeployments(state).flatMap(({ deployer: { object }, reason, keep }) => {
    if (!uids.has(object.metadata.uid)) return [];
    return {
      object: refOf(object),
      culprit: refOf(object),
      confidence: "certain",
      reason: `it was not named, but ${reason}`,
      remedy: `${keep ? `To keep them, first ${keep}. ` : ""}To delete them too, name the ${object.kind} in the command.`,
    };
  });
}
