import type { PlanEntry, PlanReport } from "./report.ts";

/**
 * Merges two plans, because a profile only predicts. In `expected`, every controller does what its profile says. In
 * `doubted`, a controller may not delete and does not wait. An entry is certain only if it is certain in both plans.
 * An object that either plan deletes is listed.
 */
export function withDoubts(expected: PlanReport, doubted: PlanReport): PlanReport {
  function lowered<T extends PlanEntry>(entries: T[], others: PlanEntry[]): T[] {
    const certain = new Set(
      others.filter(({ confidence }) => confidence === "certain").map(({ object }) => object.uid),
    );
    return entries.map((entry) => (certain.has(entry.object.uid) ? entry : { ...entry, confidence: "likely" }));
  }
  function joined<T extends PlanEntry>(entries: T[], others: T[], change?: Partial<T>): T[] {
    const listed = new Set(entries.map(({ object }) => object.uid));
    const more = others.filter(({ object }) => !listed.has(object.uid));
    return [...lowered(entries, others), ...more.map((entry) => ({ ...entry, ...change, confidence: "likely" }))];
  }
  return {
    ...expected,
    deleted: joined(expected.deleted, doubted.deleted, { step: (expected.deleted.at(-1)?.step ?? 0) + 1 }),
    dataLoss: joined(expected.dataLoss, doubted.dataLoss),
    unknown: joined(expected.unknown, doubted.unknown),
    orphaned: lowered(expected.orphaned, doubted.orphaned),
    refused: lowered(expected.refused, doubted.refused),
    broken: lowered(expected.broken, doubted.broken),
    stuck: lowered(expected.stuck, doubted.stuck).map((entry) =>
      entry.confidence === "certain"
        ? entry
        : { ...entry, causes: entry.causes.map((cause) => ({ ...cause, confidence: "likely" })) },
    ),
  };
}
