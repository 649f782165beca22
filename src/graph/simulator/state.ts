import type { Graph } from "../../model/graph.ts";
import type { Propagation } from "../../model/marks.ts";
import type { KubeObject } from "../../model/object.ts";
import { isCollectable, ownersOf } from "../../model/ownership.ts";
import type { DeleteRequest, Edge, Hold, Write } from "../edges.ts";
import { writeHolds } from "../writes.ts";

/** The two bounds on the outcome: what happens in some order of events, and what happens in every order. */
export type Bound = "may" | "must";

// What may happen to an object. "Asked" means that a DELETE of the object is accepted.
export const ASKED = 1 << 0;
export const GONE = 1 << 1;
/** The propagation policies with which the object may be asked. */
export const ASKED_WITH: Record<Propagation, number> = { Background: 1 << 2, Foreground: 1 << 3, Orphan: 1 << 4 };
export const ANY_POLICY = ASKED_WITH.Background | ASKED_WITH.Foreground | ASKED_WITH.Orphan;
/** The object may be asked while the pods of its namespace still run. */
export const EARLY = 1 << 5;
/** Someone other than the garbage collector may put the object into foreground deletion. */
export const FOREGROUND_FROM_OUTSIDE = 1 << 6;
/** The object may be asked because of the planned delete, and not only because of a deletion that is under way. */
export const CAUSED = 1 << 7;
/** The garbage collector may delete the object. */
export const COLLECTED = 1 << 8;

// What must happen to an object.
export const SURELY_ASKED = 1 << 9;
/** Once a DELETE of the object is accepted, the object disappears. */
export const FINISHES = 1 << 10;
/**
 * Once asked, the object stops blocking its owners: it disappears, or the collector breaks a foreground cycle at it.
 */
export const RELEASES_OWNERS = 1 << 11;
export const SURELY_GONE = SURELY_ASKED | FINISHES;

export type Owners = ReturnType<typeof ownersOf>;

/** What is known about the deletion of one object. Facts are only ever added. */
export class Outcome {
  readonly object: KubeObject;
  facts = 0;
  owners: Owners | undefined;
  dependents: readonly KubeObject[] | undefined;
  requests: readonly DeleteRequest[] = NONE;
  holds: readonly Hold[] = NONE;
  /** The object's edges that neither delete nor hold anything, such as `destroys` and `leaves`. */
  effects: readonly Edge[] = NONE;
  /** The first request that was found by which the planned delete reaches the object. */
  cause: DeleteRequest | undefined;
  /** The object whose foreground deletion the collector passes down to this object. */
  root: Outcome | undefined;
  /** The rounds in which the object's DELETE is accepted and in which the object disappears. */
  askedAt = 0;
  goneAt = 0;
  watchers: Outcome[] | undefined;
  queued = false;

  constructor(object: KubeObject) {
    this.object = object;
  }
}

const NONE: readonly never[] = [];

/**
 * Derives facts until no more can be added. A rule that asks for a fact that is not yet known runs again when the
 * object that it asked about changes, so the work is linear in the number of edges, and nothing recurses.
 */
export class Simulation {
  predictions: "trusted" | "unsure" | "doubted" = "trusted";
  /** Whether an edge that a profile predicts was followed. */
  hasPredictions = false;
  /** Simulates the same delete with no hold on any terminating object. Unset in that simulation. */
  onceReleased: (() => Simulation) | undefined;
  readonly graph: Graph;
  readonly outcomes = new Map<KubeObject, Outcome>();
  /** The order of discovery. An object is listed when it is found to be asked, and again when it is found to go. */
  readonly history: Outcome[] = [];
  /** The holds that are known to end. */
  readonly ended: Record<Bound, Set<Hold>> = { may: new Set(), must: new Set() };
  /** For each list that is waited for, how many of its first objects are known to be settled. */
  readonly settledCount: Record<Bound, Map<readonly KubeObject[], number>> = { may: new Map(), must: new Map() };
  /** Whether a hold takes part in the simulation. */
  readonly counts: (object: KubeObject, hold: Hold, isGate: boolean) => boolean;
  /** The target whose DELETE is accepted before anything else happens. */
  first: KubeObject | undefined;
  #queue: Outcome[] = [];
  #current: Outcome | undefined;

  constructor(graph: Graph, counts: Simulation["counts"]) {
    this.graph = graph;
    this.counts = counts;
  }

  /** The holds on an update of the object, or on a DELETE of the object with this propagation policy. */
  gates(object: KubeObject, write: Propagation | "UPDATE"): readonly Hold[] {
    const routes = write === "UPDATE" ? NONE : this.outcome(object).requests;
    const sender = routes.some(({ route }) => route === "named")
      ? "user"
      : routes.some(({ route }) => route === "namespace")
        ? "sweep"
        : undefined;
    const request: Write = write === "UPDATE" ? { operation: write } : { operation: "DELETE", policy: write, sender };
    return writeHolds(this.graph, object, request).filter((hold) => this.counts(object, hold, true));
  }

  outcome(object: KubeObject): Outcome {
    let outcome = this.#current?.object === object ? this.#current : this.outcomes.get(object);
    if (!outcome) this.outcomes.set(object, (outcome = new Outcome(object)));
    return outcome;
  }

  owners(object: KubeObject): Owners {
    return (this.outcome(object).owners ??= ownersOf(this.graph, object));
  }

  /** The dependents that the collector sees. */
  dependents(object: KubeObject): readonly KubeObject[] {
    const outcome = this.outcome(object);
    if (outcome.dependents) return outcome.dependents;
    const all = this.graph.dependents(object.metadata.uid);
    return (outcome.dependents = all.every(isCollectable) ? all : all.filter(isCollectable));
  }

  /** Whether all these facts are known by now. If not, the current rule runs again when the object's facts change. */
  has(object: KubeObject, facts: number): boolean {
    const outcome = this.outcome(object);
    return (outcome.facts & facts) === facts || this.watch(outcome);
  }

  /** Whether any of these facts is possible. Only for use once all that may happen is known. */
  can(object: KubeObject, facts: number): boolean {
    return ((this.outcomes.get(object)?.facts ?? 0) & facts) !== 0;
  }

  /** Runs the current rule again when this outcome changes. Returns false, so that a failed test can end with it. */
  watch(outcome: Outcome): false {
    const current = this.#current;
    if (current && outcome.watchers?.at(-1) !== current) {
      if (outcome.watchers) outcome.watchers.push(current);
      else outcome.watchers = [current];
    }
    return false;
  }

  add(outcome: Outcome, facts: number): void {
    if ((outcome.facts & facts) === facts) return;
    outcome.facts |= facts;
    this.changed(outcome);
  }

  changed(outcome: Outcome): void {
    for (const watcher of outcome.watchers ?? NONE) this.visit(watcher);
    outcome.watchers = undefined;
  }

  visit(outcome: Outcome): void {
    if (!outcome.queued) this.#queue.push(outcome);
    outcome.queued = true;
  }

  /** Runs the rule on every queued outcome until the queue is empty. */
  settle(rule: (outcome: Outcome) => void): void {
    while (this.#queue.length > 0) {
      for (const outcome of this.#queue.splice(0)) {
        outcome.queued = false;
        rule((this.#current = outcome));
      }
    }
    this.#current = undefined;
    for (const outcome of this.outcomes.values()) outcome.watchers = undefined;
  }
}
