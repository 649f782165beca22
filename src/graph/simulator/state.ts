import type { Graph } from "../../model/graph.ts";
import type { Propagation } from "../../model/marks.ts";
import type { KubeObject } from "../../model/object.ts";
import { isCollectable, ownersOf } from "../../model/ownership.ts";
import type { Ask, Bound, Hold } from "./types.ts";

// What may happen to an object.
export const ASKED = 1 << 0;
export const GONE = 1 << 1;
export const POLICY: Record<Propagation, number> = { Background: 1 << 2, Foreground: 1 << 3, Orphan: 1 << 4 };
export const ANY_POLICY = POLICY.Background | POLICY.Foreground | POLICY.Orphan;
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
export class Fate {
  readonly object: KubeObject;
  facts = 0;
  owners: Owners | undefined;
  dependents: readonly KubeObject[] | undefined;
  asks: readonly Ask[] = NONE;
  holds: readonly Hold[] = NONE;
  /** The first way that was found for the planned delete to reach it. */
  cause: Ask | undefined;
  /** The object under foreground deletion from which the collector's cascade comes down to this one. */
  root: Fate | undefined;
  /** When it is asked and when it goes, in rounds. */
  askedAt = 0;
  goneAt = 0;
  watchers: Fate[] | undefined;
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
export class State {
  readonly graph: Graph;
  readonly fates = new Map<KubeObject, Fate>();
  /** Each object when it was first found to be asked, and again when it was found to go. */
  readonly history: Fate[] = [];
  /** For each hold, how many of the objects that it waits for are settled, or `Infinity` once it has let go. */
  readonly progress: Record<Bound, Map<Hold, number>> = { may: new Map(), must: new Map() };
  readonly gates: (object: KubeObject, write: Propagation | "UPDATE") => readonly Hold[];
  /** The target whose DELETE is accepted before anything else happens. */
  first: KubeObject | undefined;
  #queue: Fate[] = [];
  #current: Fate | undefined;

  constructor(graph: Graph, gates: State["gates"]) {
    this.graph = graph;
    this.gates = gates;
  }

  fate(object: KubeObject): Fate {
    let fate = this.#current?.object === object ? this.#current : this.fates.get(object);
    if (!fate) this.fates.set(object, (fate = new Fate(object)));
    return fate;
  }

  owners(object: KubeObject): Owners {
    return (this.fate(object).owners ??= ownersOf(this.graph, object));
  }

  /** Those that the collector sees. */
  dependents(object: KubeObject): readonly KubeObject[] {
    const fate = this.fate(object);
    if (fate.dependents) return fate.dependents;
    const all = this.graph.dependents(object.metadata.uid);
    return (fate.dependents = all.every(isCollectable) ? all : all.filter(isCollectable));
  }

  /** Whether all these facts are known by now. */
  has(object: KubeObject, facts: number): boolean {
    const fate = this.fate(object);
    return (fate.facts & facts) === facts || this.watch(fate);
  }

  /** Whether any of these facts is possible. Only for use once all that may happen is known. */
  can(object: KubeObject, facts: number): boolean {
    return ((this.fates.get(object)?.facts ?? 0) & facts) !== 0;
  }

  watch(fate: Fate): false {
    const current = this.#current;
    if (current && fate.watchers?.at(-1) !== current) {
      if (fate.watchers) fate.watchers.push(current);
      else fate.watchers = [current];
    }
    return false;
  }

  add(fate: Fate, facts: number): void {
    if ((fate.facts & facts) === facts) return;
    fate.facts |= facts;
    this.changed(fate);
  }

  changed(fate: Fate): void {
    for (const watcher of fate.watchers ?? NONE) this.visit(watcher);
    fate.watchers = undefined;
  }

  visit(fate: Fate): void {
    if (!fate.queued) this.#queue.push(fate);
    fate.queued = true;
  }

  settle(rule: (fate: Fate) => void): void {
    while (this.#queue.length > 0) {
      for (const fate of this.#queue.splice(0)) {
        fate.queued = false;
        rule((this.#current = fate));
      }
    }
    this.#current = undefined;
    for (const fate of this.fates.values()) fate.watchers = undefined;
  }
}
