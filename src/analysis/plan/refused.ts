import type { Hold } from "../../graph/edges.ts";
import { confidenceOf } from "../../graph/problem.ts";
import { mayCollect, mustCollect } from "../../graph/simulator/collector.ts";
import { isAdmitted } from "../../graph/simulator/holds.ts";
import { isSent, refusingGate } from "../../graph/simulator/index.ts";
import { ASKED, CAUSED, SURELY_ASKED, type Simulation } from "../../graph/simulator/state.ts";
import { propagationFor } from "../../model/marks.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { closedGate, problemOf } from "./problems.ts";
import type { PlanReport, RefOf } from "./report.ts";

/** The entry of a plan for an object whose DELETE this gate refuses. */
export function refusalBy(
  state: Simulation,
  object: KubeObject,
  gate: Hold,
): Omit<PlanReport["refused"][number], "confidence"> {
  const problem = gate.type === "waitsFor" ? gate.refusal!() : problemOf(state, object, gate)!;
  const { summary, forecast = summary, evidence = [], culprit = refOf(object), remedy } = problem;
  return { object: refOf(object), reason: [forecast, ...evidence].join("; "), culprit, remedy };
}

/** The objects whose DELETE may be refused for good, whether the user sends it or a controller. */
export function findRefused(state: Simulation, ref: RefOf): PlanReport["refused"] {
  const refused: PlanReport["refused"] = [];
  for (const { object, facts, requests } of state.outcomes.values()) {
    const add = (gate: Hold, certain: boolean) =>
      refused.push({ ...refusalBy(state, object, gate), object: ref(object), confidence: confidenceOf(certain) });
    const named = requests.find(({ route }) => route === "named")?.policy;
    const gate = named && refusingGate(state, object, named);
    if (gate) {
      add(gate, !isAdmitted(state, object, named, "may"));
      continue;
    }
    if (facts & SURELY_ASKED || isTerminating(object)) continue;
    const sent = requests.filter(
      (request) =>
        !request.direct && request.source && state.can(request.source, CAUSED) && isSent(state, object, request, "may"),
    );
    const closed = closedGate(state, object, sent[0]?.policy ?? propagationFor(object));
    if (!closed) continue;
    const owners = state.owners(object);
    const collected = mayCollect(state, object, owners)?.owners.some((owner) => state.can(owner, CAUSED));
    if (sent.length === 0 && !collected) continue;
    const surely =
      sent.some((request) => isSent(state, object, request, "must")) ||
      (collected && mustCollect(state, object, owners));
    add(closed, Boolean(surely) && !(facts & ASKED));
  }
  return refused;
}
