import { describe, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import type { Hold } from "../../model/rules/judge.ts";
import type { HeldTarget } from "../../model/rules/spec.ts";
import type { Recorder } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";

const SAMPLE = 10;
const BLOCKERS = 3;

/** What a rule holds and why, for its status and for Events. Nothing is decided from it. */
export class Ledger {
  readonly #rule: string;
  readonly #events: Recorder;
  readonly #logger: Logger;
  readonly #onChange: () => void;
  readonly #held = new Map<string, HeldTarget>();
  readonly #failures = new Map<string, unknown>();
  readonly #announced: (held: HeldTarget) => boolean;

  constructor(
    rule: string,
    { events, logger, onChange }: { events: Recorder; logger: Logger; onChange: () => void },
    previous: { held?: HeldTarget[]; heldTargets?: number } = {},
  ) {
    this.#rule = rule;
    this.#events = events;
    this.#logger = logger;
    this.#onChange = onChange;
    // A restart must not repeat its Events. The sample runs from the oldest hold and ends with the newest.
    const { held = [], heldTargets = 0 } = previous;
    const newest = held.length < heldTargets ? held.at(-1)?.since : undefined;
    this.#announced = ({ object, reason, since }) => {
      const listed = held.find((one) => one.object.uid === object.uid);
      return listed ? listed.reason === reason : newest !== undefined && since <= newest;
    };
  }

  get size(): number {
    return this.#held.size;
  }

  /** Why some target cannot be dealt with. */
  get failure(): unknown {
    return this.#failures.values().next().value;
  }

  /** The oldest holds, and the newest. */
  sample(): HeldTarget[] {
    const order = ({ since, object }: HeldTarget) => `${since} ${object.namespace} ${object.name}`;
    const sorted = [...this.#held.values()]
      .map((held) => [order(held), held] as const)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.filter((_, at) => at < SAMPLE - 1 || at === sorted.length - 1).map(([, held]) => held);
  }

  hold(key: string, target: KubeObject, { reason, message, blockers }: Hold): void {
    const before = this.#held.get(key);
    const heldBy = blockers
      .toSorted((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1))
      .slice(0, BLOCKERS)
      .map(refOf);
    const held = {
      object: refOf(target),
      since: target.metadata.deletionTimestamp!,
      reason,
      message: message.slice(0, 500),
      heldBy,
    };
    if (before?.message === held.message && before.heldBy[0]?.uid === heldBy[0]?.uid) return;
    this.#held.set(key, held);
    this.#onChange();
    if (before ? before.reason === reason && before.heldBy[0]?.kind === heldBy[0]?.kind : this.#announced(held)) return;
    const type = reason === "Unknown" || reason === "InvalidRule" ? "Warning" : "Normal";
    const text = `DeletionRule ${this.#rule}: ${describe(target)} ${message}`;
    this.#events.schedule(`${this.#rule}|${key}`, target, { type, reason: "DeletionHeld", message: text });
    this.#logger.debug({ rule: this.#rule, object: describe(target), reason }, message);
  }

  clear(key: string): void {
    if (!this.#held.delete(key)) return;
    this.#events.cancel(`${this.#rule}|${key}`);
    this.#onChange();
  }

  /** Undefined once the target's work has succeeded. */
  fail(key: string, error: unknown): void {
    if (error !== undefined) this.#failures.set(key, error);
    else if (!this.#failures.delete(key)) return;
    this.#onChange();
  }
}
