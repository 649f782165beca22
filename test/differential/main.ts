import { runInBatches, seedsFrom } from "../support/long-run.ts";
import { account, runTrials, tally } from "./run.ts";

const USAGE = "npm run differential -- [count] [first seed]";

const trials = await runInBatches(seedsFrom(process.argv.slice(2), 1000, USAGE), {
  // Stuck namespaces are swept again and again, so each batch gets a fresh control plane.
  size: 250,
  run: runTrials,
  failures: (batch) => batch.filter(({ mismatches }) => mismatches.length > 0).map(account),
});

const { wrongCertain, unlisted, certainShare, lists } = tally(trials);
console.table(lists);
console.log(
  `${trials.length} graphs: ${wrongCertain} wrong certain, ${unlisted} unlisted, ${(certainShare * 100).toFixed(1)}% certain`,
);
