import type { PlanReport } from "../analysis/plan/index.ts";
import type { Graph } from "../model/graph.ts";
import { isAutoCreated } from "../model/kinds.ts";
import { describe, groupKind, identify, isTerminating, type Ref } from "../model/object.ts";
import { parseDuration } from "../model/rules/deadline.ts";
import { controllingOwner } from "../model/workloads.ts";

/** A plan, and the cluster on which it was made. */
export interface PlanVerdict {
  graph: Graph;
  report: PlanReport;
}

/** A reason for a command to stop. */
export interface Obstacle {
  object?: Ref;
  reason: string;
}

/** A running cluster creates these all the time, and they hold nothing that anyone chose. */
const SHORT_LIVED = new Set(["Event", "Lease.coordination.k8s.io", "Endpoints", "EndpointSlice.discovery.k8s.io"]);

/** One thing that a plan says of one object. Two plans say the same of an object if their `topic`s are equal. */
interface Statement extends Required<Obstacle> {
  topic: string;
}

function statementsOf(report: PlanReport): Statement[] {
  const say = (object: Ref, topic: string, reason: string) => ({ object, topic, reason });
  const certainHangs = report.stuck.filter(({ confidence }) => confidence === "certain");
  return [
    ...report.dataLoss.map(({ object, reason }) => say(object, "dataLoss", reason)),
    ...[...report.deleted, ...report.afterRelease].map(({ object }) =>
      say(object, "deleted", "it was not in the plan, and would be deleted too"),
    ),
    ...report.broken.map(({ object, needs }) =>
      say(object, `broken ${identify(needs)}`, `it now needs ${describe(needs)}, and would break`),
    ),
    ...report.refused.map(({ object, reason }) => say(object, "refused", `its deletion is now refused: ${reason}`)),
    ...certainHangs.map(({ object }) => say(object, "certain hang", "its deletion would now hang")),
    ...report.stuck.map(({ object }) => say(object, "stuck", "its deletion could now hang")),
    ...report.orphaned.map(({ object, reason }) => say(object, "orphaned", `it would now be left behind: ${reason}`)),
    ...report.kept.map(({ object, reason }) => say(object, "kept", `it would now be kept: ${reason}`)),
    ...report.leaked.map(({ object, reason }) => say(object, "leaked", `its cleanup would now be skipped: ${reason}`)),
    ...report.unknown.map(({ object, finalizer }) =>
      say(object, `unknown ${finalizer}`, `it now has the finalizer ${finalizer}, whose work is not known`),
    ),
  ];
}

/** The losses that a Protection was shown to put off, and that would now come sooner. */
function hastenedLosses(shown: PlanReport, now: PlanReport): Required<Obstacle>[] {
  const delays = new Map(shown.dataLoss.map(({ object, delay }) => [object.uid, delay]));
  const msOf = (delay = "") => parseDuration(delay) ?? 0;
  return now.dataLoss
    .filter(({ object, delay }) => msOf(delay) < msOf(delays.get(object.uid)))
    .map(({ object, reason }) => ({
      object,
      reason: `its data would no longer be kept for ${delays.get(object.uid)}: ${reason}`,
    }));
}

/**
 * All that the plan says now and did not say when it was shown, with one reason for each object. A plan that has only
 * shrunk gives nothing. Neither does routine turnover, such as a pod that replaces another of the same Deployment.
 */
export function newInVerdict(shown: PlanVerdict, now: PlanVerdict): Obstacle[] {
  /** The object, and each controlling owner above it. */
  const controllersOf = (graph: Graph, ref: Ref) => {
    const chain = new Set([graph.find(ref)]);
    for (const link of chain) if (link) chain.add(controllingOwner(graph, link));
    return [...chain].flatMap((link) => link?.metadata.uid ?? []);
  };
  const said = new Set<string>();
  const saidOfOwner = new Set<string>();
  for (const { object, topic } of statementsOf(shown.report)) {
    said.add(`${topic} ${object.uid}`);
    // That a pod is deleted does not show that its Deployment's later pods are. That a pod hangs or breaks does.
    const uids = topic === "deleted" ? [object.uid] : controllersOf(shown.graph, object);
    for (const uid of uids) saidOfOwner.add(`${topic} ${uid}`);
  }

  function isNew({ object, topic }: Statement): boolean {
    if (said.has(`${topic} ${object.uid}`) || SHORT_LIVED.has(groupKind(object))) return false;
    if (topic === "deleted" && isAutoCreated(object)) return false;
    const current = now.graph.find(object);
    if (topic === "deleted" && current && isTerminating(current)) return false;
    if (topic === "dataLoss" || shown.graph.byUid(object.uid ?? "")) return true;
    return !controllersOf(now.graph, object).some((uid) => saidOfOwner.has(`${topic} ${uid}`));
  }
  const news = new Map<string, Obstacle>();
  const changes = [...hastenedLosses(shown.report, now.report), ...statementsOf(now.report).filter(isNew)];
  for (const { object, reason } of changes) {
    if (!news.has(identify(object))) news.set(identify(object), { object, reason });
  }
  const wasUnread = new Set(shown.report.unread.map(({ resource }) => resource));
  const unread = now.report.unread.filter(({ resource }) => !wasUnread.has(resource));
  return [
    ...news.values(),
    ...unread.map(({ resource, reason }) => ({ reason: `${resource} can no longer be read: ${reason}` })),
  ];
}
