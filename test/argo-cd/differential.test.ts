import { afterAll, expect, test } from "vitest";
import { cleanup } from "../support/index.ts";
import { account, mismatchesOf, runTrials, tally } from "./run.ts";

afterAll(cleanup);

test("plans of 6 random trees of Applications hold under the real Argo CD", async () => {
  const trials = await runTrials(
    Array.from({ length: 6 }, (_, n) => n + 15),
    "annotation",
  );
  expect(trials.filter(({ mismatches }) => mismatches.length > 0).map(account)).toEqual([]);
  const { deleted, kept } = tally(trials);
  expect(deleted.certain / deleted.entries).toBeGreaterThan(0.6);
  expect(kept.certain).toBeGreaterThan(0);

  // The comparison can fail: had nothing gone, or everything, the plans would have been wrong.
  const untouched = new Map(
    trials.flatMap(({ before }) => before.map((object) => [object.metadata.uid, object] as const)),
  );
  for (const after of [untouched, new Map()])
    expect(trials.flatMap((trial) => mismatchesOf(trial, after)).length).toBeGreaterThan(3);
});
