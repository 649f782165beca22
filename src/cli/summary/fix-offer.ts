import type { WhyCause, WhyTarget } from "../../analysis/why/index.ts";
import { hasRepair, planFix } from "../../change/fix/plan.ts";
import { rightsForStep } from "../../change/fix/rights.ts";
import { argumentsFor } from "../../graph/commands.ts";
import type { Graph } from "../../model/graph.ts";
import { identify } from "../../model/object.ts";
import { volumesIn } from "../../model/volumes.ts";
import { shellCommand } from "../../model/words.ts";
import { spellCulprit } from "../targets/culprit.ts";
import { command } from "./lines.ts";
import { naming } from "./names.ts";
import { delayText } from "./undo-offer.ts";

/** With more different costs than this, the command that is offered only shows its steps. */
const MAX_COSTS = 4;
/** The same where a cause holds more objects than this: planning for all of them would make `why` slow. */
const MAX_HELD = 500;

/**
 * The `fix` command that `why` offers for one cause, and then what it costs. The costs come from the plan of that very
 * command, so the command does nothing that they leave out.
 */
export function fixOffer(graph: Graph, target: WhyTarget, cause: WhyCause, program: string) {
  const { code, otherCulprits } = cause;
  const hasRival = target.causes.some((one) => one.code === code && identify(one.culprit) !== identify(cause.culprit));
  const culprit = hasRival && !otherCulprits ? cause.culprit : undefined;
  const choice = ["--cause", code, ...(culprit ? ["--culprit", spellCulprit(graph, culprit)] : [])];
  const profiles = graph.snapshot.commandFlags?.profiles ?? [];
  const fix = `${program} ${shellCommand("fix", ...argumentsFor(graph, target.object), ...choice, ...profiles)}`;
  const preview = {
    lines: [command(fix), { text: "This shows the steps, each with its cost, and changes nothing." }],
    isForced: false,
  };
  const causes = target.causes.filter((one) => one.code === code);
  if (causes.reduce((sum, { held }) => sum + held.length, 0) > MAX_HELD) {
    return causes.some((one) => hasRepair(graph, one)) ? preview : { lines: [], isForced: false };
  }

  const plan = planFix(graph, [target.object], { cause: code, culprit, targets: [{ ...target, causes }] });
  const steps = plan.steps.filter(
    ({ optional }) => !optional || code === "KubernetesBehind" || code === "SweepFailing",
  );
  const isForced = steps.some(({ force }) => force);
  if (steps.length === 0) return { lines: [], isForced };
  const costs = new Set(steps.map(({ summary, cost }) => (cost === "nothing" ? summary : `${summary}. Cost: ${cost}`)));
  if (costs.size > MAX_COSTS) return preview;
  const loss = naming(
    plan.dataLoss,
    volumesIn(graph),
    (names) => `When the deletion finishes, the data on ${names} is destroyed${delayText(graph, plan.dataLoss)}.`,
  );
  const apply = { ...command(`${fix} --apply${isForced ? " --force" : ""}`), rights: steps.flatMap(rightsForStep) };
  return {
    lines: [...(plan.dataLoss.length > 0 ? [loss] : []), apply, ...[...costs].map((text) => ({ text }))],
    isForced,
  };
}
