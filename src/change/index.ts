// The commands that write. Each makes a list of steps, and `Executor` checks, journals, sends and awaits them.
// `delete/` and `fix/` make the steps of those two commands. The files beside this one are what all of them share.
export { Executor, type ChangeStep } from "./executor.ts";
export { failedConditions, type FailOn } from "./fail-on.ts";
export { asRetained, retainWrite, volumesToRetain, withRetained } from "./retain.ts";
export { newInVerdict, type Obstacle, type PlanVerdict } from "./verdict.ts";
export type { PlannedWrite } from "./write.ts";
