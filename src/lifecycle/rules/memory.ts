import { isDeepStrictEqual } from "node:util";
import { groupKind } from "../../model/object.ts";
import type { TargetScope } from "../../model/rules/spec.ts";
import type { RuleRecord, RuleStore } from "./enforcement.ts";
import type { Session } from "./session.ts";

/** What a rule remembers across its versions and across restarts. */
export class Memory implements RuleRecord {
  covered: TargetScope[];
  awaitedKinds: string[];
  readonly #store: RuleStore | undefined;

  constructor(store: RuleStore | undefined) {
    this.#store = store;
    this.covered = store?.previous.covered ?? [];
    this.awaitedKinds = store?.previous.awaitedKinds ?? [];
  }

  /** Puts the present scope on record before any finalizer goes on, and drops past ones when nothing is left of them. */
  async update(session: Session, signal: AbortSignal): Promise<void> {
    const { selector, namespaceSelector, names } = session.rule.spec.target;
    const scope = JSON.parse(JSON.stringify({ selector, namespaceSelector, names })) as TargetScope;
    const past = this.covered.filter((one) => !isDeepStrictEqual(one, scope));
    const spent = past.length > 0 && session.settled && !session.cache.error && !session.hasLeftovers();
    const covered = spent ? [scope] : [...past, scope];
    const seen = session.rule.awaited.filter(
      (one) => one.namespaced !== undefined || this.awaitedKinds.includes(groupKind(one)),
    );
    const awaitedKinds = [...new Set(seen.map(groupKind))];
    if (!isDeepStrictEqual([covered, awaitedKinds], [this.covered, this.awaitedKinds])) {
      await this.#store?.save({ covered, ...(session.rule.awaited.length > 0 && { awaitedKinds }) }, signal);
    }
    this.covered = covered;
    this.awaitedKinds = awaitedKinds;
    if (session.mayAdd) return;
    session.mayAdd = true;
    session.sweep();
  }
}
