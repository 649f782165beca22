// Bundles: `syncBundle` applies a set of manifests, and deletes what an earlier sync applied and the set no longer has.
// `survey.ts` finds the members, `plan.ts` decides what becomes of each, `apply.ts` writes, and `record.ts` keeps the
// object that lists the bundle's kinds. `prune/` deletes, with the plan and the order of the `delete` command.
export type { BundleOptions } from "./options.ts";
export { BundleError, type BundleEntry, type BundleReport } from "./report.ts";
export { syncBundle } from "./sync.ts";
