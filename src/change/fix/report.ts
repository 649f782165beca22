import type { Unread } from "../../model/kinds.ts";
import { identify, type Ref } from "../../model/object.ts";
import type { CauseCode } from "../../graph/codes.ts";
import type { WhyTarget } from "../../analysis/why/index.ts";
import { commandsFor } from "./commands.ts";
import type { FixPlan, RepairStop } from "./plan.ts";
import type { RepairAction, PlannedStep } from "./step.ts";

export type FixOutcome =
  | "NotStuck"
  | "Planned"
  | "Repaired"
  | "NeedsForce"
  | "Held"
  | "Changed"
  | "TimedOut"
  | "Failed";

export interface StepReport {
  action: RepairAction;
  cause: CauseCode;
  summary: string;
  cost: string;
  force: boolean;
  better?: string;
  objects: Ref[];
  commands: string[];
  /** `planned`: not begun. `unfinished`: begun, and not all of it was done. */
  status: "planned" | "done" | "unfinished";
}

export interface FixReport {
  outcome: FixOutcome;
  /** As `why` last saw them. */
  targets: WhyTarget[];
  /** Those that were begun, then those that are still to do. */
  steps: StepReport[];
  stops: RepairStop[];
  dataLoss: Ref[];
  journal?: string;
  error?: { code: string; message: string };
  unread: Unread[];
}

export function reportStep({ graph }: FixPlan, step: PlannedStep): StepReport {
  const { action, cause, summary, cost, force, better, changes, afterwards = [] } = step;
  const objects = new Map([...changes, ...afterwards].map(({ object }) => [identify(object), object]));
  const commands = commandsFor(graph).ofStep(step);
  return { action, cause, summary, cost, force, better, objects: [...objects.values()], commands, status: "planned" };
}

/** Whether anything is stuck, or an earlier repair is still to be finished. */
function isOpen({ targets, steps, stops }: FixPlan): boolean {
  return steps.length > 0 || stops.length > 0 || targets.some(({ stuck }) => stuck);
}

export function reportPlan(plan: FixPlan): FixReport {
  const { targets, stops, dataLoss, graph } = plan;
  const steps = plan.steps.map((step) => reportStep(plan, step));
  const outcome = steps.length > 0 ? "Planned" : isOpen(plan) ? "Held" : "NotStuck";
  return { outcome, targets, steps, stops, dataLoss, unread: graph.snapshot.unread };
}
