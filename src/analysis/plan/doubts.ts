import type { PlanEntry, PlanReport } from "./report.ts";

type Hang = PlanReport["stuck"][number];

const uidsOf = (entries: readonly PlanEntry[]) => new Set(entries.map(({ object }) => object.uid));
const asLikely = <T extends object>(entry: T): T => ({ ...entry, confidence: "likely" });

export const asLikelyHang = (hang: Hang): Hang => ({ ...asLikely(hang), causes: hang.causes.map(asLikely) });

/** The entries, of which only those that are certain in `others` too stay certain. */
function lowered<T extends PlanEntry>(entries: T[], others: PlanEntry[]): T[] {
  const certain = uidsOf(others.filter(({ confidence }) => confidence === "certain"));
  return entries.map((entry) => (certain.has(entry.object.uid) ? entry : asLikely(entry)));
}

/** The `others` whose objects are not among the entries. */
function unlisted<T extends PlanEntry>(entries: T[], others: T[]): T[] {
  const listed = uidsOf(entries);
  return others.filter(({ object }) => !listed.has(object.uid));
}

function joined<T extends PlanEntry>(entries: T[], others: T[], change?: Partial<T>): T[] {
  const more = unlisted(entries, others).map((entry) => asLikely({ ...entry, ...change }));
  return [...lowered(entries, others), ...more];
}

/**
 * Merges two plans, because a profile only predicts. In `expected`, every controller does what its profile says. In
 * `doubted`, a controller may not delete and does not wait. An entry is certain only if it is certain in both plans.
 * An object that either plan deletes is listed.
 */
export function withDoubts(expected: PlanReport, doubted: PlanReport): PlanReport {
  return {
    ...expected,
    deleted: joined(expected.deleted, doubted.deleted, { step: (expected.deleted.at(-1)?.step ?? 0) + 1 }),
    dataLoss: joined(expected.dataLoss, doubted.dataLoss),
    unknown: joined(expected.unknown, doubted.unknown),
    orphaned: lowered(expected.orphaned, doubted.orphaned),
    refused: lowered(expected.refused, doubted.refused),
    broken: lowered(expected.broken, doubted.broken),
    ...(expected.dangling && { dangling: lowered(expected.dangling, doubted.dangling ?? []) }),
    ...((expected.addressesLost ?? doubted.addressesLost) && {
      addressesLost: joined(expected.addressesLost ?? [], doubted.addressesLost ?? []),
    }),
    stuck: lowered(expected.stuck, doubted.stuck).map((hang) =>
      hang.confidence === "certain" ? hang : asLikelyHang(hang),
    ),
  };
}

/** What can happen if a tool deletes the `most` that it may, or the `least`. */
export function eitherOf(most: PlanReport, least: PlanReport): PlanReport {
  const report = withDoubts(most, least);
  return {
    ...report,
    stuck: [...report.stuck, ...unlisted(report.stuck, least.stuck).map(asLikelyHang)],
    refused: joined(most.refused, least.refused),
    broken: joined(most.broken, least.broken),
    kept: lowered(most.kept, least.kept),
    leaked: lowered(most.leaked, least.leaked),
  };
}
