import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { groupKind, type Kind, type Stored } from "../../model/object.ts";
import { anyKind, between, callback, checkArgument, flag, KIND, labelSelector, listOf } from "../../model/options.ts";
import { mapOf, options, required, text, type Check } from "../../model/options.ts";
import type { LabelSelector } from "../../model/selector.ts";
import type { EventNote } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Children, RetiredChildren } from "../children/index.ts";
import { checkFinalizer, checkRetired } from "../finalizer.ts";
import type { ConditionUpdate, StatusFields } from "../status.ts";
import { checkFilter, type UpdateFilter } from "./filter.ts";
import type { NotYet } from "./results.ts";

/** What every handler is given. It may be destructured. */
export interface Context<T> {
  /** Aborts when the handler times out or the manager stops. Pass it to whatever you await. */
  readonly signal: AbortSignal;
  readonly client: Client;
  /** 1 at first, and one more after each failure or `notYet`. A success, a new generation, deletion or a restart resets it. */
  readonly attempt: number;
  /** Milliseconds since the object's deletion was requested, which a restart does not reset. 0 in `apply`. */
  readonly sinceDeletionMs: number;
  /** The manager's logger, with the controller and the object filled in. */
  readonly log: Logger;
  /** Records a Kubernetes Event on the object, at a bounded rate. A failed write is ignored, and a repeat is dropped. */
  readonly event: (note: EventNote) => void;
  /** Sets these top-level fields of the status, and these conditions, in one write, or in none if nothing changes. */
  readonly setStatus: (fields: StatusFields<T>, ...conditions: ConditionUpdate[]) => Promise<void>;
  readonly setCondition: (...conditions: ConditionUpdate[]) => Promise<void>;
}

export interface ApplyContext<T> extends Context<T> {
  readonly children: Children;
}

/** The type allows no other result, so that a `false` meant as "not done" does not compile. */
export type Cleanup<T> = (object: Stored<T>, context: Context<T>) => void | NotYet | Promise<void | NotYet>;

export interface CleanupStep<T> {
  /** Named in logs and Events when the step fails or waits. */
  name: string;
  run: Cleanup<T>;
}

export interface ControllerOptions<T, Index extends string = never> {
  /** Unique in the manager. Children are labelled with it, so keep it. Default: the kind, in lower case. */
  name?: string;
  /** Such as `example.com/cleanup`. With `cleanup` it is added before the first `apply`, else only for far children. */
  finalizer?: string;
  /** Makes the world match the object. It must be safe to repeat, and may return `notYet` or `requeueAfter`. */
  apply?: (object: Stored<T>, context: ApplyContext<T>) => unknown;
  /** Undoes `apply`, which may have run in part or not at all. Steps run in order, from the first on each try. */
  cleanup?: Cleanup<T> | readonly CleanupStep<T>[];
  /** @internal Runs before the finalizer is added. If it gives false, `apply` runs without the finalizer. */
  needsFinalizer?: (object: Stored<T>, signal: AbortSignal) => Promise<boolean>;
  /** Called when an object has left the cache, after its last handler: drop what you hold in memory for it. */
  forget?: (object: Stored<T>) => void | Promise<void>;
  /** Default: all. */
  namespace?: string;
  /** The objects to apply. An object that stops matching keeps its finalizer, and is still cleaned up when it is deleted. */
  selector?: LabelSelector;
  /** The only objects to load. An object that stops matching is forgotten with its finalizer on, for another shard to take. */
  shard?: LabelSelector;
  /** The changes that run `apply`. Default: all but our own status writes. No filter can hide a deletion. */
  filter?: UpdateFilter<T>;
  /** By name, the terms under which `lookup` finds an object. */
  indexes?: Record<Index, (object: Stored<T>) => string | undefined | readonly string[]>;
  /** What earlier versions of this controller left behind. */
  retired?: {
    /** Taken off an object once `apply` or `cleanup` has succeeded, and off the retired children at once. */
    finalizers?: readonly string[];
    /** Kinds of children that may have those finalizers, a wrong ownerReference, or none of our marks. */
    children?: readonly RetiredChildren[];
  };
  /** Objects worked on at once. Default: 16, as many as the client has connections. */
  concurrency?: number;
  /** For `apply`, and for each step of `cleanup`. Default: 120,000. Return `notYet` for a longer wait. */
  timeoutMs?: number;
  /** Run `apply` again this long after it succeeds, for drift outside the cluster. Default: never. */
  resyncMs?: number;
  /** Annotate an object whose cleanup waits, fails or takes long, so that `why` can explain it. Default: true. */
  reportCleanup?: boolean;
}

const step = options<CleanupStep<unknown>>({ name: text, run: required(callback) }, { shared: true });
const handlerOrSteps: Check = (value, path) => (Array.isArray(value) ? listOf(step) : callback)(value, path);

const CONTROLLER_OPTIONS = options<ControllerOptions<unknown>>({
  name: text,
  finalizer: text,
  apply: callback,
  cleanup: handlerOrSteps,
  needsFinalizer: callback,
  forget: callback,
  namespace: text,
  selector: labelSelector,
  shard: labelSelector,
  filter: checkFilter,
  indexes: mapOf(callback),
  retired: options<NonNullable<ControllerOptions<unknown>["retired"]>>({
    finalizers: listOf(text),
    children: listOf(options({ ...KIND, selector: labelSelector, namespace: text })),
  }),
  concurrency: between(1),
  timeoutMs: between(1),
  resyncMs: between(1),
  reportCleanup: flag,
});

/** Throws now for what would otherwise be ignored, fail on each object, or hang it. Returns the controller's name. */
export function checkController<T>(kind: Kind, given: ControllerOptions<T, string>): string {
  checkArgument("control", kind, anyKind, "the first argument");
  const name = given?.name ?? kind.kind.toLowerCase();
  checkArgument(`controller ${name}`, given ?? null, CONTROLLER_OPTIONS);
  const invalid = (problem: string) => new LastritesError("InvalidOptions", `controller ${name}: ${problem}`);
  const { finalizer, cleanup, retired } = given;
  if (given.namespace === "*") throw invalid('namespace "*" matches nothing: leave it out for all namespaces');
  if (finalizer !== undefined) checkFinalizer(finalizer);
  if (cleanup && !finalizer) throw invalid("cleanup needs a finalizer, or objects would be gone before it ran");
  for (const old of retired?.finalizers ?? []) {
    checkRetired(old);
    if (old === finalizer) throw invalid(`finalizer ${old} is both in use and retired`);
  }
  if (retired?.children?.some((child) => groupKind(child) === groupKind(kind))) {
    throw invalid(`${kind.kind} is its own kind, and no retired child`);
  }
  return name;
}
