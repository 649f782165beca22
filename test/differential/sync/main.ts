// npm run differential:sync -- [count] [first seed]
import { cleanup } from "../../support/cli.ts";
import { failures, runSyncTrials, totals, type SyncTrial } from "./run.ts";

/** Each prune reads the whole cluster, so each batch gets a fresh control plane. */
const BATCH = 100;

const [count = 500, first = 1] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(count) || count < 1 || !Number.isSafeInteger(first) || first < 0) {
  console.error("usage: npm run differential:sync -- [count] [first seed]");
  process.exit(1);
}

const trials: SyncTrial[] = [];
try {
  while (trials.length < count) {
    const seeds = Array.from({ length: Math.min(BATCH, count - trials.length) }, (_, n) => first + trials.length + n);
    const batch = await runSyncTrials(seeds);
    for (const failure of failures(batch)) console.log(failure);
    trials.push(...batch);
    console.error(`${trials.length} of ${count} bundles`);
  }
} finally {
  await cleanup();
}

console.table(totals(trials));
console.log(`${count} bundles: ${failures(trials).length} with a violation`);
process.exitCode = failures(trials).length > 0 ? 1 : 0;
