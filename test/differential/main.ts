// npm run differential -- [count] [first seed]
import { cleanup } from "../support/cli.ts";
import { account, runTrials, tally, type Trial } from "./run.ts";

/** Stuck namespaces are swept again and again, so each batch gets a fresh control plane. */
const BATCH = 250;

const [count = 1000, first = 1] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(count) || count < 1 || !Number.isSafeInteger(first) || first < 0) {
  console.error("usage: npm run differential -- [count] [first seed]");
  process.exit(1);
}

const trials: Trial[] = [];
try {
  while (trials.length < count) {
    const seeds = Array.from({ length: Math.min(BATCH, count - trials.length) }, (_, n) => first + trials.length + n);
    const batch = await runTrials(seeds);
    for (const trial of batch) if (trial.mismatches.length > 0) console.log(account(trial));
    trials.push(...batch);
    console.error(`${trials.length} of ${count} graphs`);
  }
} finally {
  await cleanup();
}

const { wrongCertain, unlisted, certainShare, lists } = tally(trials);
console.table(lists);
console.log(
  `${count} graphs: ${wrongCertain} wrong certain, ${unlisted} unlisted, ${(certainShare * 100).toFixed(1)}% certain`,
);
process.exitCode = wrongCertain + unlisted > 0 ? 1 : 0;
