import type { Propagation } from "../../model/marks.ts";
import type { Ref } from "../../model/object.ts";
import type { PlanReport } from "../../analysis/plan/report.ts";
import type { WhyReport } from "../../analysis/why/index.ts";
import type { FailOn, Obstacle } from "../index.ts";
import type { ReleaseSummary } from "../../analysis/plan/uninstall.ts";

/** As `plan`, but `stuck` and `refused` hold only what the waves do not cure. */
export interface DeletePlan extends PlanReport {
  waves: { deletes: { object: Ref; propagation: Propagation; named: boolean }[]; awaits: Ref[] }[];
  /** What could hang or be refused under `kubectl delete`, and does not in this order. */
  cured: Ref[];
  /** The volumes that `--retain-volumes` sets to `Retain` first. The rest of the plan takes that as done. */
  retains?: Ref[];
  /** With `--release`. The last wave is then the one that `helm uninstall` sends. */
  release?: ReleaseSummary;
}

export type DeleteOutcome =
  | "planned"
  | "blocked"
  | "deleted"
  | "refused"
  | "changed"
  | "timed-out"
  | "unreclaimed"
  | "unconfirmed"
  | "interrupted"
  | "failed";

export interface DeleteResult {
  outcome: DeleteOutcome;
  /** The DELETEs that the server accepted. */
  sent: Ref[];
  /** Whether `helm uninstall` was started. What it deleted is not in `sent`. */
  handedOver?: boolean;
  /** The volumes that were set to `Retain`. */
  retained: Ref[];
  /** The values of `--fail-on` that stopped it. */
  failedOn?: FailOn[];
  /** What the waves delete or await, and was not seen to go. */
  remaining: Ref[];
  /** What made it stop. */
  obstacles: Obstacle[];
  /** After a time-out. */
  why?: WhyReport["targets"];
}

export type DeleteReport = DeletePlan & DeleteResult;

/** Whether it takes `--force` to start. */
export function isBlocked({ stuck, refused }: PlanReport): boolean {
  return [...stuck, ...refused].some(({ confidence }) => confidence === "certain");
}
