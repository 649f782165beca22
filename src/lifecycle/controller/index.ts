// A controller runs a user's `apply` and `cleanup` for each object of one kind, under a finalizer.
// `controller.ts` turns watch events into queued work, `reconcile.ts` does that work for one object, and `context.ts`
// builds what the handlers are given. `options.ts` and `results.ts` define what users pass in and return.
// `cleanup-reporter.ts` annotates objects whose cleanup is held up, which is what `why` reads.
export type { Cache } from "./cache.ts";
export { RunningController, type Controller } from "./controller.ts";
export {
  checkController,
  type ApplyContext,
  type CleanupStep,
  type Context,
  type ControllerOptions,
} from "./options.ts";
export { notYet, PermanentError, requeueAfter, type NotYet, type Requeue } from "./results.ts";
export type { WatchOptions } from "./watch.ts";
