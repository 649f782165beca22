import { afterAll, expect, test } from "vitest";
import { cleanup } from "../../support/index.ts";
import { failures, runSyncTrials, totals } from "./run.ts";

afterAll(cleanup);

test("of 16 random bundles, nothing kept or shipped goes, and all that goes was shown", async () => {
  const trials = await runSyncTrials(Array.from({ length: 16 }, (_, n) => n + 1));
  expect(failures(trials)).toEqual([]);
  expect(Object.entries(totals(trials)).filter(([, n]) => n === 0)).toEqual([]);
});
