import type { Propagation } from "../../model/marks.ts";
import type { Ref } from "../../model/object.ts";
import type { PlanReport } from "../../analysis/plan/report.ts";
import type { WhyReport } from "../../analysis/why/index.ts";

/** As `plan`, but `stuck` and `refused` hold only what the waves do not cure. */
export interface DeletePlan extends PlanReport {
  waves: { deletes: { object: Ref; propagation: Propagation; named: boolean }[]; awaits: Ref[] }[];
  /** What could hang or be refused under `kubectl delete`, and does not in this order. */
  cured: Ref[];
}

export type Outcome =
  | "planned"
  | "blocked"
  | "deleted"
  | "refused"
  | "changed"
  | "timed-out"
  | "unconfirmed"
  | "interrupted"
  | "failed";

export interface Result {
  outcome: Outcome;
  /** The DELETEs that the server accepted. */
  sent: Ref[];
  /** What the waves delete or await, and was not seen to go. */
  remaining: Ref[];
  /** What made it stop. */
  obstacles: { object?: Ref; reason: string }[];
  /** After a time-out. */
  why?: WhyReport["targets"];
}

export type DeleteReport = DeletePlan & Result;

/** Whether it takes `--force` to start. */
export function isBlocked({ stuck, refused }: PlanReport): boolean {
  return [...stuck, ...refused].some(({ confidence }) => confidence === "certain");
}
