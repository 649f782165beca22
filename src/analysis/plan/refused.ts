import { propagationFor } from "../../model/marks.ts";
import { isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { mayCollect, mustCollect } from "../../graph/simulator/collector.ts";
import { isAdmitted } from "../../graph/simulator/holds.ts";
import { isSent, refusingGate } from "../../graph/simulator/index.ts";
import { lostNeed } from "../../graph/simulator/needs.ts";
import { ASKED, CAUSED, SURELY_ASKED, type State } from "../../graph/simulator/state.ts";
import type { Obstacle } from "../../graph/simulator/types.ts";
import { confidenceOf, type PlanReport } from "./report.ts";
import { closedGate } from "./stuck.ts";

/** The objects whose DELETE may be refused for good, whether the user sends it or a controller. */
export function findRefused(state: State, ref: (object: KubeObject) => Ref): PlanReport["refused"] {
  const refused: PlanReport["refused"] = [];
  for (const { object, facts, asks } of state.fates.values()) {
    const add = ({ summary, evidence = [], culprit = ref(object), remedy }: Obstacle, certain: boolean) => {
      const reason = [summary, ...evidence].join("; ");
      refused.push({ object: ref(object), reason, culprit, remedy, confidence: confidenceOf(certain) });
    };
    const named = asks.find(({ route }) => route === "named")?.policy;
    const gate = named && refusingGate(state, object, named);
    if (gate) {
      add(gate.explain(lostNeed(state, object, gate)), !isAdmitted(state, object, named, "may"));
      continue;
    }
    if (facts & SURELY_ASKED || isTerminating(object)) continue;
    const sent = asks.filter(
      (ask) => !ask.direct && ask.source && state.can(ask.source, CAUSED) && isSent(state, object, ask, "may"),
    );
    const obstacle = closedGate(state, object, sent[0]?.policy ?? propagationFor(object));
    if (!obstacle) continue;
    const owners = state.owners(object);
    const collected = mayCollect(state, object, owners)?.owners.some((owner) => state.can(owner, CAUSED));
    if (sent.length === 0 && !collected) continue;
    const surely =
      sent.some((ask) => isSent(state, object, ask, "must")) || (collected && mustCollect(state, object, owners));
    add(obstacle, Boolean(surely) && !(facts & ASKED));
  }
  return refused;
}
