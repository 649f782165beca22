import { isDeepStrictEqual } from "node:util";
import { groupKind } from "../../model/object.ts";
import { scopeOf, type TargetScope } from "../../model/rules/spec.ts";
import { otherKinds, sourceOf } from "../../model/rules/stored.ts";
import type { RuleDefinition, RuleStore } from "./enforcement.ts";
import type { RuleSession } from "./session.ts";

/** Remembers, across versions of a rule and across restarts, which scopes it has covered and which kinds it has seen served. */
export class ScopeRecorder {
  covered: TargetScope[];
  servedKinds: readonly string[];
  readonly #store: RuleStore | undefined;
  #saved: unknown;

  constructor({ resource }: RuleDefinition, store: RuleStore | undefined) {
    const { covered = [], servedKinds, awaitedKinds = [] } = store?.previous ?? {};
    this.#store = store;
    this.#saved = [covered, servedKinds];
    this.covered = covered;
    this.servedKinds = resource ? sourceOf(resource.object).servedKinds : (servedKinds ?? awaitedKinds);
  }

  /** Stores the present scope before any finalizer is added, and drops past scopes once no object is left in them. */
  async update(session: RuleSession, signal: AbortSignal): Promise<void> {
    const { rule, served, cache } = session;
    const scope = scopeOf(rule.spec.target);
    const past = this.covered.filter((one) => !isDeepStrictEqual(one, scope));
    const pastIsEmpty = past.length > 0 && session.settled && !cache.error && !session.hasLeftovers();
    const covered = rule.spec.dryRun ? [] : [...(pastIsEmpty ? [] : past), scope];
    const servedKinds = otherKinds(rule.spec).filter(
      (kind) => served.namespaced.has(kind) || this.servedKinds.includes(kind),
    );
    if (!isDeepStrictEqual([covered, servedKinds], this.#saved)) {
      const awaitedKinds = servedKinds.filter((kind) => rule.awaited.some((awaited) => groupKind(awaited) === kind));
      await this.#store?.save({ covered, servedKinds, ...(rule.awaited.length > 0 && { awaitedKinds }) }, signal);
    }
    this.#saved = [covered, servedKinds];
    this.covered = covered;
    this.servedKinds = servedKinds;
    if (session.scopeRecorded) return;
    session.scopeRecorded = true;
    session.judgeAll();
  }
}
