// npm run differential:deployers -- helm|argo-cd [count] [first seed]
import { cleanup } from "../../support/cli.ts";
import { startCluster } from "../../support/cluster.ts";
import { runArgoTrials } from "./argo-cd.ts";
import { runHelmTrials } from "./helm.ts";
import { account, tally, type Trial } from "./trial.ts";

/** What hangs stays, so each batch gets a fresh control plane. */
const BATCH = 30;
const RUNNERS = { helm: runHelmTrials, "argo-cd": runArgoTrials };

const [tool = "", countText = "120", firstText = "1"] = process.argv.slice(2);
const [count, first] = [Number(countText), Number(firstText)];
if (!Object.hasOwn(RUNNERS, tool) || ![count, first].every((number) => Number.isSafeInteger(number) && number > 0)) {
  console.error("usage: npm run differential:deployers -- helm|argo-cd [count] [first seed]");
  process.exit(1);
}

const trials: Trial[] = [];
try {
  while (trials.length < count) {
    const seeds = Array.from({ length: Math.min(BATCH, count - trials.length) }, (_, n) => first + trials.length + n);
    const cluster = await startCluster();
    const batch = await RUNNERS[tool](cluster, seeds).finally(() => cluster.stop());
    for (const trial of batch) if (trial.mismatches.length > 0) console.log(account(trial));
    trials.push(...batch);
    console.error(`${trials.length} of ${count} scenarios`);
  }
} finally {
  await cleanup();
}

const mismatches = trials.flatMap((trial) => trial.mismatches);
const unlisted = mismatches.filter(({ type }) => type === "unlisted").length;
console.table(tally(trials));
console.log(`${count} scenarios: ${mismatches.length - unlisted} wrong certain, ${unlisted} unlisted`);
process.exitCode = mismatches.length > 0 ? 1 : 0;
