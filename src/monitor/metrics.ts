import { describe, groupOf } from "../model/object.ts";
import { Metrics } from "../runtime/metrics.ts";
import { isIntended } from "./cluster-cache.ts";
import type { Gap } from "./kind-cache.ts";
import type { StuckDeletion } from "./stuck.ts";

/** What the monitor knows at one moment. */
export interface MonitorState {
  /** Why `stuck` is not current, if it is not. */
  problem: string | undefined;
  /** `dropped` counts the stuck deletions that are over the cap. Undefined until the cluster has been analysed once. */
  found: { stuck: StuckDeletion[]; dropped: number } | undefined;
  gaps: Gap[];
}

/** The monitor's metrics. Call `update` before each scrape. */
export function createMonitorMetrics(): { metrics: Metrics; update: (state: MonitorState) => void } {
  const metrics = new Metrics(undefined);
  const stuckSeconds = metrics.gauge(
    "lastrites_stuck_seconds",
    "For each root of a stuck deletion, how long ago it was deleted",
    ..."kind group namespace name code culprit".split(" "),
  );
  const total = metrics.gauge(
    "lastrites_stuck_deletions",
    "Roots of stuck deletions. Absent, and not 0, while anything is unread",
  );
  const dropped = metrics.gauge("lastrites_stuck_series_dropped", "Roots that --max-series leaves without a series");
  const unread = metrics.gauge("lastrites_unread_resources", "Resources that the monitor should read now, and cannot");
  const gapInfo = metrics.gauge(
    "lastrites_resource_gap",
    "1 for each resource that the monitor does not read now, on purpose or not",
    "resource",
    "reason",
  );
  const ready = metrics.gauge("lastrites_monitor_ready", "1 while the monitor sees the cluster, and analyses it");

  function update({ problem, found, gaps }: MonitorState): void {
    for (const gauge of [stuckSeconds, gapInfo]) gauge.reset();
    for (const { object, since, code, culprit } of found?.stuck ?? []) {
      const { namespace = "", name } = object.metadata;
      const root = { kind: object.kind, group: groupOf(object.apiVersion), namespace, name };
      stuckSeconds.set({ ...root, code, culprit: describe(culprit) }, Math.floor((Date.now() - since) / 1000));
    }
    const count = found ? found.stuck.length + found.dropped : 0;
    const missed = gaps.filter((gap) => !isIntended(gap)).length;
    // A zero would say that nothing is stuck.
    if (count === 0 && (problem || missed > 0)) total.remove();
    else total.set(count);
    dropped.set(found?.dropped ?? 0);
    unread.set(missed);
    for (const { resource, code } of gaps) gapInfo.set({ resource, reason: code }, 1);
    ready.set(Number(!problem));
  }

  return { metrics, update };
}
