import { startCluster } from "../../support/cluster.ts";
import { exitWithUsage, runInBatches, seedsFrom } from "../../support/long-run.ts";
import { runArgoTrials } from "./argo-cd.ts";
import { runHelmTrials } from "./helm.ts";
import { account, tally, type Trial } from "./trial.ts";

const USAGE = "npm run differential:deployers -- helm|argo-cd [count] [first seed]";
const RUNNERS = { helm: runHelmTrials, "argo-cd": runArgoTrials };

const [tool = "", ...range] = process.argv.slice(2);
if (!Object.hasOwn(RUNNERS, tool)) exitWithUsage(USAGE);
const trials = await runInBatches<Trial>(seedsFrom(range, 120, USAGE), {
  // What hangs stays, so each batch gets a fresh control plane.
  size: 30,
  async run(seeds) {
    const cluster = await startCluster();
    return RUNNERS[tool](cluster, seeds).finally(() => cluster.stop());
  },
  failures: (batch) => batch.filter(({ mismatches }) => mismatches.length > 0).map(account),
});

const mismatches = trials.flatMap((trial) => trial.mismatches);
const unlisted = mismatches.filter(({ type }) => type === "unlisted").length;
console.table(tally(trials));
console.log(`${trials.length} scenarios: ${mismatches.length - unlisted} wrong certain, ${unlisted} unlisted`);
