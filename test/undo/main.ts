import { startCluster } from "../support/cluster.ts";
import { runInBatches, seedsFrom } from "../support/long-run.ts";
import { account, defineKinds, runTrials, type Trial } from "./trials.ts";

const USAGE = "npm run undo-trials -- [count] [first seed]";
/** Six seeds in a row have each policy once with and once without a kill. Every other batch is compacted. */
const BATCH = 6;

const failures = (trials: Trial[]) => trials.filter(({ problems }) => problems.length > 0).map(account);
const wanted = seedsFrom(process.argv.slice(2), 300, USAGE);
const cluster = await startCluster();
try {
  const Queue = await defineKinds(cluster);
  const trials = await runInBatches(wanted, {
    size: BATCH,
    run: (seeds) => runTrials(cluster, Queue, seeds, Math.floor((seeds[0]! - 1) / BATCH) % 2 === 1),
    failures,
  });
  const kills = trials.reduce((sum, trial) => sum + trial.kills, 0);
  console.log(`${trials.length} seeds: ${failures(trials).length} failed, ${kills} kills`);
} finally {
  await cluster.stop();
}
