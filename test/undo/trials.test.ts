import { beforeAll, expect, test } from "vitest";
import { useCluster } from "../support/index.ts";
import { account, defineKinds, runTrials } from "./trials.ts";

const cluster = useCluster();
let Queue;

beforeAll(async () => void (Queue = await defineKinds(cluster)));

test.for([
  { seeds: [1, 2, 3, 4], compact: false },
  { seeds: [7, 8, 9, 10], compact: true },
])("random deletions are undone, also when undo is killed (compacted: $compact)", async ({ seeds, compact }) => {
  const trials = await runTrials(cluster, Queue, seeds, compact);
  expect(trials.filter(({ problems }) => problems.length > 0).map(account)).toEqual([]);
  expect(trials.filter(({ changed }) => changed === 0)).toEqual([]);
  expect(trials.some(({ kills }) => kills > 0)).toBe(true);
});
