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
export const ASKED_WITH: Record<Propagation, number> = { Background: 1 << 2, Foreground: 1 << 3, Orphan: 1 << 4 };
export const ANY_POLICY = ASKED_WITH.Background | ASKED_WITH.Foreground | ASKED_WITH.Orphan;
/** Asked while the pods of its namespace still run. */
export const EARLY = 1 << 5;
/** Put into foreground deletion by someone other than the collector. */
export const FOREGROUND_FROM_OUTSIDE = 1 << 6;
/** Asked because of the delete that is planned, and not only because of one that is under way. */
export const CAUSED = 1 << 7;
/** Asked by the collector. */
export const COLLECTED = 1 << 8;

// What must happen to it.
export const SURELY_ASKED = 1 << 9;
/** If it is asked, it goes. */
export const FINISHES = 1 << 10;
/** The same, but for a foreground cycle that the collector breaks here. */
export const RELEASES_OWNERS = 1 << 11;
export const SURELY_GONE = SURELY_ASKED | FINISHES;

export type Owners = ReturnType<typeof ownersOf>;

/** What is known of one object's end. Facts are only ever added. */
export class Outcome {
  readonly object: KubeObject;
  facts = 0;
  owners: Owners | undefined;
  dependents: readonly KubeObject[] | undefined;
  requests: readonly DeleteRequest[] = NONE;
  holds: readonly Hold[] = NONE;
  /** Its edges that neither take nor hold. */
  effects: readonly Edge[] = NONE;
  /** The first way that was found for the planned delete to reach it. */
  cause: DeleteRequest | undefined;
  /** The object under foreground deletion from which the collector's cascade comes down to this one. */
  root: Outcome | undefined;
  /** When it is asked and when it goes, in rounds. */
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
 * Works facts out until none is left to add. A rule that asks for a fact that is not yet known is run again when the
 * object that it asked about changes, so the work is linear in the ties between objects, and nothing recurses.
 */
export class Simulation {
  predictions: "trusted" | "unsure" | "doubted" = "trusted";
  /** Whether an edge that a profile predicts was followed. */
  hasPredictions = false;
  /** Simulates the same delete with no hold on any terminating object. Unset in that simulation. */
  onceReleased: (() => Simulation) | undefined;
  readonly graph: Graph;
  readonly outcomes = new Map<KubeObject, Outcome>();
  /** Each object when it was first found to be asked, and again when it was found to go. */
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

  /** The holds on an update of the object, or on a DELETE with this policy from whoever is to send that. */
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

  /** Whether all these facts are known by now. */
  has(object: KubeObject, facts: number): boolean {
    const outcome = this.outcome(object);
    return (outcome.facts & facts) === facts || this.watch(outcome);
  }

  /** Whether any of these facts is possible. Only for use once all that may happen is known. */
  can(object: KubeObject, facts: number): boolean {
    return ((this.outcomes.get(object)?.facts ?? 0) & facts) !== 0;
  }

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
