/** Each value of `--fail-on`, and the list in a plan that has to be empty for it. */
const LISTS = {
  "data-loss": "dataLoss",
  kept: "kept",
  broken: "broken",
  leak: "leaked",
  unknown: "unknown",
  unread: "unread",
} as const;

export type FailOn = keyof typeof LISTS;

export const FAIL_ON = Object.keys(LISTS) as FailOn[];

/** The conditions that this plan fails. An entry that is only `likely` counts too. */
export function failedConditions(
  plan: Partial<Record<(typeof LISTS)[FailOn], readonly unknown[]>>,
  conditions: readonly FailOn[] = [],
): FailOn[] {
  return conditions.filter((condition) => plan[LISTS[condition]]?.length);
}
