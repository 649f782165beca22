// npm run differential:argo-cd -- [count] [first seed] [annotation|label]
import { cleanup } from "../support/cli.ts";
import { account, runTrials, tally, type Trial } from "./run.ts";

/** Applications that hang keep Argo CD busy, so each batch gets a fresh control plane. */
const BATCH = 40;

const [countText = "200", firstText = "1", tracking = "annotation"] = process.argv.slice(2);
const [count, first] = [Number(countText), Number(firstText)];
const areNumbers = Number.isSafeInteger(count) && count > 0 && Number.isSafeInteger(first) && first >= 0;
if (!areNumbers || (tracking !== "annotation" && tracking !== "label")) {
  console.error("usage: npm run differential:argo-cd -- [count] [first seed] [annotation|label]");
  process.exit(1);
}

const trials: Trial[] = [];
try {
  while (trials.length < count) {
    const seeds = Array.from({ length: Math.min(BATCH, count - trials.length) }, (_, n) => first + trials.length + n);
    const batch = await runTrials(seeds, tracking);
    for (const trial of batch) if (trial.mismatches.length > 0) console.log(account(trial));
    trials.push(...batch);
    console.error(`${trials.length} of ${count} trees`);
  }
} finally {
  await cleanup();
}

const mismatches = trials.flatMap((trial) => trial.mismatches);
const unlisted = mismatches.filter(({ type }) => type === "unlisted").length;
console.table(tally(trials));
console.log(`${count} trees: ${mismatches.length - unlisted} wrong certain, ${unlisted} unlisted`);
process.exitCode = mismatches.length > 0 ? 1 : 0;
