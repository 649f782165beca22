import { expect, test } from "vitest";
import { useCluster } from "../../support/index.ts";
import { runArgoTrials } from "./argo-cd.ts";
import { runHelmTrials } from "./helm.ts";
import { account, mismatchesOf, tally } from "./trial.ts";

const cluster = useCluster();

test.each([
  ["Helm", runHelmTrials, [1, 2, 3, 4, 5, 6]],
  ["Argo CD", runArgoTrials, [101, 102, 103, 104]],
])("previews of random uninstalls and changes hold under the real %s", async (_, run, seeds) => {
  const trials = await run(cluster, seeds);
  expect(trials.filter(({ mismatches }) => mismatches.length > 0).map(account)).toEqual([]);
  const { deleted, kept } = tally(trials);
  expect(deleted!.certain / deleted!.entries).toBeGreaterThan(0.6);
  expect(kept!.certain).toBeGreaterThan(0);

  // The comparison can fail: had nothing gone, or everything, the previews would have been wrong.
  const untouched = new Map(trials.flatMap(({ before }) => before.map((one) => [one.metadata.uid, one] as const)));
  for (const after of [untouched, new Map()])
    expect(trials.flatMap((trial) => mismatchesOf(trial, after)).length).toBeGreaterThan(4);
});
