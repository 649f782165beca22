import { afterAll, expect, test } from "vitest";
import { cleanup } from "../support/index.ts";
import { compare } from "./compare.ts";
import { account, runTrials, tally } from "./run.ts";

afterAll(cleanup);

test("plans of 60 random graphs hold on a real control plane", async () => {
  const trials = await runTrials(Array.from({ length: 60 }, (_, n) => n + 1));
  expect(trials.filter(({ mismatches }) => mismatches.length > 0).map(account)).toEqual([]);
  expect(tally(trials).certainShare).toBeGreaterThan(0.7);

  // The comparison can fail: had nothing happened, the plans would have been wrong.
  const idle = trials.flatMap(({ report, before }) => {
    const after = new Map(before.map((object) => [object.metadata.uid, object]));
    return compare(report, { before, after, refused: new Set(), named: new Set() });
  });
  expect(idle.length).toBeGreaterThan(50);
});
