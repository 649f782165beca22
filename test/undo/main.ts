// npm run undo-trials -- [count] [first seed]
import { cleanup } from "../support/cli.ts";
import { startCluster } from "../support/cluster.ts";
import { account, defineKinds, runTrials, type Trial } from "./trials.ts";

/** Six seeds in a row have each policy once with and once without a kill. Every other batch is compacted. */
const BATCH = 6;

const [count = 300, first = 1] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(count) || count < 1 || !Number.isSafeInteger(first) || first < 1) {
  console.error("usage: npm run undo-trials -- [count] [first seed]");
  process.exit(1);
}

const trials: Trial[] = [];
const cluster = await startCluster();
try {
  const Queue = await defineKinds(cluster);
  while (trials.length < count) {
    const seeds = Array.from({ length: Math.min(BATCH, count - trials.length) }, (_, n) => first + trials.length + n);
    const batch = await runTrials(cluster, Queue, seeds, Math.floor((seeds[0]! - 1) / BATCH) % 2 === 1);
    for (const trial of batch) if (trial.problems.length > 0) console.log(account(trial));
    trials.push(...batch);
    const failed = trials.filter(({ problems }) => problems.length > 0).length;
    const kills = trials.reduce((sum, trial) => sum + trial.kills, 0);
    console.error(`${trials.length} of ${count} seeds: ${failed} failed, ${kills} kills`);
    process.exitCode = failed > 0 ? 1 : 0;
  }
} finally {
  await cluster.stop();
  await cleanup();
}
