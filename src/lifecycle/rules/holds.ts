import { describe, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import type { RuleHold } from "../../model/rules/hold.ts";
import type { HeldTarget } from "../../model/rules/spec.ts";
import type { Recorder } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { RuleStatus } from "./enforcement.ts";

const SAMPLE = 10;
const BLOCKERS = 3;
const MAX_MESSAGE = 500;
/** Holds that do not end when some dependent goes. They need a person, or a change to something else. */
const STALLED = ["InvalidRule", "NotInForce", "Suspended", "Unknown"];

interface TrackerOptions {
  events: Recorder;
  logger: Logger;
  onChange: () => void;
  /** The status from before a restart. */
  previous: Partial<RuleStatus>;
}

/** Tracks which targets a rule holds and why, for its status and for Events. No verdict is taken from here. */
export class HoldTracker {
  /** What the rule's deadline has released. */
  released: RuleStatus["released"];
  readonly #rule: string;
  readonly #options: TrackerOptions;
  readonly #held = new Map<string, HeldTarget>();
  readonly #overdue = new Set<string>();
  readonly #failures = new Map<string, unknown>();

  constructor(rule: string, options: TrackerOptions) {
    this.#rule = rule;
    this.#options = options;
    this.released = options.previous.released;
  }

  get size(): number {
    return this.#held.size;
  }

  get overdue(): number {
    return this.#overdue.size;
  }

  /** An error that keeps some target from being reconciled. */
  get failure(): unknown {
    return this.#failures.values().next().value;
  }

  /** The keys of the targets that are held for one of the `STALLED` reasons. */
  stalled(): string[] {
    return [...this.#held].flatMap(([key, { reason }]) => (STALLED.includes(reason) ? key : []));
  }

  /** The oldest holds, and the newest. */
  sample(): HeldTarget[] {
    const order = ({ since, object }: HeldTarget) => `${since} ${object.namespace} ${object.name}`;
    const sorted = [...this.#held.values()]
      .map((held) => [order(held), held] as const)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.filter((_, at) => at < SAMPLE - 1 || at === sorted.length - 1).map(([, held]) => held);
  }

  hold(key: string, target: KubeObject, hold: RuleHold): void {
    const { events, logger, onChange, previous } = this.#options;
    const { reason, message, overdue = false } = hold;
    const before = this.#held.get(key);
    const held = heldTarget(target, hold);
    const becameOverdue = overdue && !this.#overdue.has(key);
    const same = before?.message === held.message && before.heldBy[0]?.uid === held.heldBy[0]?.uid;
    if (same && overdue === this.#overdue.has(key)) return;
    this.#held.set(key, held);
    if (overdue) this.#overdue.add(key);
    else this.#overdue.delete(key);
    onChange();

    const announced = before
      ? !becameOverdue && before.reason === reason && before.heldBy[0]?.kind === held.heldBy[0]?.kind
      : wasAnnounced(held, overdue, previous);
    if (announced) return;
    events.schedule(`${this.#rule}|${key}`, target, {
      type: overdue || (STALLED.includes(reason) && reason !== "Suspended") ? "Warning" : "Normal",
      reason: overdue ? "DeadlineExceeded" : "DeletionHeld",
      message: `DeletionRule ${this.#rule}: ${describe(target)} ${message}`,
    });
    logger.debug({ rule: this.#rule, object: describe(target), reason }, message);
  }

  clear(key: string): void {
    if (!this.#held.delete(key)) return;
    this.#overdue.delete(key);
    this.#options.events.cancel(`${this.#rule}|${key}`);
    this.#options.onChange();
  }

  /** Notes that the deadline released this target, and what still held it. */
  noteRelease(target: KubeObject, left: RuleHold): void {
    const { count = 0, latest = [] } = this.released ?? {};
    this.released = { count: count + 1, latest: [...latest, heldTarget(target, left)].slice(-SAMPLE) };
    this.#options.onChange();
  }

  /** Pass undefined once the target has been reconciled. */
  setFailure(key: string, error: unknown): void {
    if (error !== undefined) this.#failures.set(key, error);
    else if (!this.#failures.delete(key)) return;
    this.#options.onChange();
  }
}

function heldTarget(target: KubeObject, { reason, message, blockers }: RuleHold): HeldTarget {
  const first = blockers.toSorted((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1)).slice(0, BLOCKERS);
  const since = target.metadata.deletionTimestamp!;
  return { object: refOf(target), since, reason, message: message.slice(0, MAX_MESSAGE), heldBy: first.map(refOf) };
}

/** Whether this hold had its Event before the restart. The stored sample runs from the oldest hold to the newest. */
function wasAnnounced({ object, reason, since }: HeldTarget, overdue: boolean, previous: Partial<RuleStatus>): boolean {
  const { held = [], heldTargets = 0, overdueTargets = 0 } = previous;
  const position = held.findIndex((one) => one.object.uid === object.uid);
  // The oldest holds become overdue first.
  if (overdue && overdueTargets < heldTargets && !(position >= 0 && position < overdueTargets)) return false;
  if (position >= 0) return held[position]!.reason === reason;
  return held.length < heldTargets && since <= (held.at(-1)?.since ?? "");
}
