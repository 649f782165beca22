// `undo`. recover.ts reads a deletion from the cluster's history into an archive, and recent.ts lists deletions.
// plan.ts compares an archive with the cluster, and run.ts makes the writes, over and over until nothing is left to do.
// So a first run and a resumed run are the same code. What is particular to a kind is in the table in kinds.ts.
export { readPresent, withNewDependents } from "./present.ts";
export { hasWork, planUndo, type UndoPlan } from "./plan.ts";
export { volumesAtRisk } from "./plan-volumes.ts";
export { recentDeletions, type RecentDeletion } from "./recent.ts";
export { combined, merged, recover, withInstances, withSecretValues } from "./recover.ts";
export { reportOn, type UndoOutcome, type UndoReport } from "./report.ts";
export { missingRights } from "./rights.ts";
export { retainFirst, runUndo } from "./run.ts";
export { recoverFromBin } from "./from-bin.ts";
