import { failedConditions, newInVerdict } from "../../../change/index.ts";
import { LastritesError } from "../../../model/errors.ts";
import { resourceName } from "../../../model/kinds.ts";
import { describe, identify, type Ref } from "../../../model/object.ts";
import { sample } from "../../../model/words.ts";
import type { SyncContext } from "../context.ts";
import type { PruneVerdict } from "./judge.ts";

/** Throws if going on would delete, lose or break something that the plan did not show. */
export function assertNothingNew({ failOn }: SyncContext, shown: PruneVerdict, now: PruneVerdict): void {
  // A deletion that now waits or is refused only makes the sync do less. So does an object that was to go and stays.
  const wasToGo = new Set(shown.report.deleted.map(({ object }) => object.uid));
  const wasToStay = ({ object }: { object: Ref }) => !wasToGo.has(object.uid);
  // An object that the sync creates had another uid in the plan.
  const pair = ({ object, needs }: { object: Ref; needs: Ref }) => `${identify(object)} ${identify(needs)}`;
  const shownBreaks = new Set(shown.report.broken.map(pair));
  // A kind that the sync has only just added had no part in the plan.
  const wasServed = new Set(shown.graph.snapshot.resources.map(resourceName));
  const report = {
    ...now.report,
    stuck: [],
    refused: [],
    orphaned: now.report.orphaned.filter(wasToStay),
    broken: now.report.broken.filter((entry) => wasToStay(entry) && !shownBreaks.has(pair(entry))),
    unread: now.report.unread.filter(({ resource }) => wasServed.has(resource)),
  };
  const news = newInVerdict(shown, { graph: now.graph, report });
  const reasons = news.map(({ object, reason }) => (object ? `${describe(object)}: ${reason}` : reason));
  const failed = failedConditions(now.report, failOn).map((condition) => `it now fails --fail-on ${condition}`);
  if (reasons.length + failed.length === 0) return;
  const problem = `the cluster changed after the plan was made (${sample([...reasons, ...failed], 1)})`;
  throw new LastritesError("ClusterChanged", `stopped: ${problem}. Sync again`);
}
