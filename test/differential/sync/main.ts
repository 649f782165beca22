import { runInBatches, seedsFrom } from "../../support/long-run.ts";
import { failures, runSyncTrials, totals } from "./run.ts";

const USAGE = "npm run differential:sync -- [count] [first seed]";

const trials = await runInBatches(seedsFrom(process.argv.slice(2), 500, USAGE), {
  // Each prune reads the whole cluster, so each batch gets a fresh control plane.
  size: 100,
  run: runSyncTrials,
  failures,
});

console.table(totals(trials));
console.log(`${trials.length} bundles: ${failures(trials).length} with a violation`);
