import { exitWithUsage, runInBatches, seedsFrom } from "../support/long-run.ts";
import { account, runTrials, tally } from "./run.ts";

const USAGE = "npm run differential:argo-cd -- [count] [first seed] [annotation|label]";

const tracking = process.argv[4] ?? "annotation";
if (tracking !== "annotation" && tracking !== "label") exitWithUsage(USAGE);
const trials = await runInBatches(seedsFrom(process.argv.slice(2, 4), 200, USAGE), {
  // Applications that hang keep Argo CD busy, so each batch gets a fresh control plane.
  size: 40,
  run: (seeds) => runTrials(seeds, tracking),
  failures: (batch) => batch.filter(({ mismatches }) => mismatches.length > 0).map(account),
});

const mismatches = trials.flatMap((trial) => trial.mismatches);
const unlisted = mismatches.filter(({ type }) => type === "unlisted").length;
console.table(tally(trials));
console.log(`${trials.length} trees: ${mismatches.length - unlisted} wrong certain, ${unlisted} unlisted`);
