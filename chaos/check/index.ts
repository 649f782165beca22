// Holds a history to the laws. It is pure, and knows the product from its manual alone: nothing here imports from src/.
import type { Change, History, Side, Version } from "../history.ts";
import { Authors } from "./authors.ts";
import * as meaning from "./meaning.ts";
import { mayCopy, mayDeleteLocal, mayReleaseSource, type Clusters } from "./mirrors.ts";
import { hadToRefuse, POLICY_SETTLES_MS, takesTarget } from "./refuse.ts";
import { claimOf, coveringAt, isRetained, mayRestorePolicy, retentionOn, VOLUME_CLAIMS, VOLUMES } from "./retain.ts";
import { isInUse, undone } from "./rest.ts";
import { mayDelete, mayRelease, mayUnmark } from "./rules.ts";
import { AGES, Reads, Sight } from "./sight.ts";
import { describe, DEFINITIONS, pluralOf, POLICY_RESOURCES, Timeline } from "./timeline.ts";

export type Law =
  | "released early"
  | "wrongly deleted"
  | "foreign finalizer lost"
  | "protected object deleted"
  | "disk reclaimed early"
  | "stuck"
  | "copied before the finalizer"
  | "crashed"
  | "gap in the history";

export interface Violation {
  law: Law;
  message: string;
  side?: Side;
  object?: string;
  revision?: number;
}

export interface Verdict {
  violations: Violation[];
  /** The operators' writes that were judged, by sort. */
  judged: Record<string, number>;
  /** What fell into the windows that cannot be closed. */
  windows: {
    /** Targets that were deleted before a rule's finalizer had landed. */
    beforeFinalizer: number;
    /** Targets in use whose delete was accepted, since the mark had not landed. */
    beforeMark: number;
    /** Owners of a protected object, and covered claims, that were deleted before their Protection had caught up. */
    beforeProtection: number;
    /** Writes that were right by a read and wrong by the time they were stored, by the read's greatest age in ms. */
    afterRead: Record<number, number>;
  };
}

const isOurs = (finalizer: string) => finalizer.includes("lastrites.dev/");

export function check(history: History): Verdict {
  const clusters: Clusters = {
    member: new Timeline(history.member.changes),
    hub: new Timeline(history.hub.changes),
    reads: { member: new Reads(history.member.reads), hub: new Reads(history.hub.reads) },
    ticks: history.ticks,
  };
  const verdict: Verdict = {
    violations: history.crashes.map((message) => ({ law: "crashed", message })),
    judged: {},
    windows: { beforeFinalizer: 0, beforeMark: 0, beforeProtection: 0, afterRead: {} },
  };
  for (const side of ["member", "hub"] as const) {
    const authors = new Authors(history[side], clusters[side]);
    const rests = history.rests.map((rest) => rest[side]);
    for (const change of history[side].changes) new ChangeCheck(clusters, verdict, side, change).check(authors, rests);
    for (const { uid, revision, propagation, ...place } of history[side].deletions) {
      if (uid && revision && propagation) continue;
      const message = "was deleted without naming a uid, a version and a propagation policy";
      verdict.violations.push({ law: "wrongly deleted", side, object: describe(place), message });
    }
  }
  for (const rest of history.rests) {
    for (const one of undone(clusters, rest))
      verdict.violations.push({ law: "stuck", ...one, revision: rest[one.side] });
  }
  return verdict;
}

/** Checks one change against the version that it replaced. */
class ChangeCheck {
  readonly #clusters: Clusters;
  readonly #verdict: Verdict;
  readonly #side: Side;
  readonly #change: Change;

  constructor(clusters: Clusters, verdict: Verdict, side: Side, change: Change) {
    this.#clusters = clusters;
    this.#verdict = verdict;
    this.#side = side;
    this.#change = change;
  }

  check(authors: Authors, rests: number[]): void {
    const [change, clusters] = [this.#change, this.#clusters];
    const before = clusters[this.#side].at(change, change.revision - 1);
    const after = change.gone ? undefined : change;
    if (after ? after.sequence !== (before?.sequence ?? 0) + 1 : !before)
      return this.#report("gap in the history", "has a change missing");
    if (before && this.#side === "member") this.#checkProtections(before, after, rests);
    if ([DEFINITIONS, ...POLICY_RESOURCES].includes(change.resource)) return;
    if (after && !before && after.resource === meaning.SOURCES && meaning.originOf(after)) {
      const message = "was made while its source lacked the finalizer";
      this.#judge("copy", "copied before the finalizer", message, (age) => mayCopy(clusters, after, age));
    }
    if (!before) return;
    if (!before.terminating && (after?.terminating ?? true)) {
      const author = authors.ofDeletion(before, change);
      if (author === "operator") this.#deleted(before);
      else if (author === "user") this.#countWindows(before);
      // Without a precondition, the server's own delete can overtake a finalizer that is being added.
      else return;
    }
    const removed = before.finalizers.filter((finalizer) => !after?.finalizers.includes(finalizer));
    for (const finalizer of removed) {
      if (isOurs(finalizer)) this.#released(before, finalizer, removed);
      else if (!authors.hasDropped(before, finalizer)) this.#report("foreign finalizer lost", `lost ${finalizer}`);
    }
  }

  #checkProtections(before: Version, after: Version | undefined, rests: number[]): void {
    const [{ member }, change, { windows }] = [this.#clusters, this.#change, this.#verdict];
    const earlier = change.revision - 1;
    const isDeleted = !before.terminating && (after?.terminating ?? true);
    if (isDeleted && takesTarget(member, earlier, before)) {
      if (!hadToRefuse(member, rests, before, change)) windows.beforeProtection++;
      else this.#report("protected object deleted", "was deleted, though it is protected or takes a protected object");
    }
    if (before.resource === VOLUME_CLAIMS && !after && coveringAt(member, earlier, before).length > 0) {
      const volume = member.list(VOLUMES, earlier).find((one) => claimOf(member, one, earlier) === before);
      if (volume && !isRetained(volume)) windows.beforeProtection++;
    }
    if (before.resource !== VOLUMES || !after || !isRetained(before)) return;
    if (!retentionOn(before) && retentionOn(after))
      this.#report("disk reclaimed early", "was taken by a Protection, though it was Retain already");
    if (!isRetained(after)) {
      const sort = before.phase === "Bound" ? "policy given back" : "disk reclaimed";
      this.#judge(sort, "disk reclaimed early", "got reclaim policy Delete while its disk was to be kept", (age) =>
        mayRestorePolicy(this.#sight(age), before, change),
      );
    }
  }

  #deleted(object: Version): void {
    if (this.#side === "hub") this.#report("wrongly deleted", "was deleted on the hub");
    else if ([meaning.SOURCES, meaning.COMPANIONS].includes(object.resource)) {
      const sort = object.resource === meaning.SOURCES ? "copy deleted" : "companion deleted";
      this.#judge(sort, "wrongly deleted", "was deleted though it is wanted, or is no Mirror's", (age) =>
        mayDeleteLocal(this.#clusters, this.#change, object, age),
      );
    } else {
      this.#judge("dependent deleted", "wrongly deleted", "was deleted though no rule called for it", (age) =>
        mayDelete(this.#sight(age), object),
      );
    }
  }

  #released(object: Version, finalizer: string, removed: string[]): void {
    const rule = finalizer.slice(finalizer.indexOf("/") + 1);
    const judge = (sort: string, allows: (age: number) => boolean) =>
      this.#judge(sort, "released early", `lost ${finalizer} while it was still needed`, allows);
    if (this.#side === "hub") {
      judge("source released", (age) => mayReleaseSource(this.#clusters, this.#change, object, age));
    } else if (finalizer.startsWith(meaning.FINALIZER)) {
      judge(object.terminating ? "target released" : "withdrawal", (age) => mayRelease(this.#sight(age), rule, object));
    } else if (finalizer.startsWith(meaning.MARK) && !removed.includes(meaning.FINALIZER + rule)) {
      judge("mark removed", (age) => mayUnmark(this.#sight(age), rule, object));
    }
  }

  #countWindows(target: Version): void {
    const { member } = this.#clusters;
    const { revision, time } = this.#change;
    const has = (finalizer: string) => target.finalizers.includes(finalizer);
    const rules = member
      .list(meaning.RULES, revision)
      .filter((rule) => pluralOf(meaning.specOf(rule).target) === target.resource && meaning.covers(rule, target));
    if (rules.some(({ name }) => !has(meaning.FINALIZER + name))) this.#verdict.windows.beforeFinalizer++;
    for (const rule of rules.filter((one) => !meaning.isReleased(one, target))) {
      const marked = has(meaning.MARK + rule.name);
      const inForce = () =>
        member
          .of(rule)
          .some((old) => !old.gone && old.uid === rule.uid && old.ready && old.time < time - POLICY_SETTLES_MS);
      if (marked && inForce())
        this.#report("wrongly deleted", `was deleted though rule ${rule.name} had marked it in use`);
      else if (isInUse(member, revision - 1, rule, target)) this.#verdict.windows.beforeMark++;
    }
  }

  /** `allows(0)` goes by the truth alone. Anything else is an excuse, and is counted. */
  #judge(sort: string, law: Law, message: string, allows: (age: number) => boolean): void {
    const { judged, windows } = this.#verdict;
    judged[sort] = (judged[sort] ?? 0) + 1;
    if (allows(0)) return;
    const age = AGES.find(allows);
    if (age === undefined) this.#report(law, message);
    else windows.afterRead[age] = (windows.afterRead[age] ?? 0) + 1;
  }

  #sight(age: number): Sight {
    return new Sight(this.#clusters.member, this.#clusters.reads.member, this.#change, age);
  }

  #report(law: Law, message: string): void {
    const change = this.#change;
    this.#verdict.violations.push({
      law,
      side: this.#side,
      object: describe(change),
      revision: change.revision,
      message,
    });
  }
}
