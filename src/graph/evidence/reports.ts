// What a controller has said about an object: in conditions, other status fields, Warning Events and log lines.
import { conditionsOf, formatCondition, type Condition } from "../../model/conditions.ts";
import { ABOUT_DELETION, ABOUT_FAILURE, ABOUT_OBSTACLE, ABOUT_WAITING, messagesIn } from "../../model/conventions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { MONITOR } from "../../model/marks.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { defineKind, finalizerManagers, keyOf, type KubeObject, type Ref, type Stored } from "../../model/object.ts";
import { childAt, parsePath, textOf, valuesAt } from "../../model/path.ts";
import { quote } from "../problem.ts";
import { CONTROLLER_PATIENCE_MS, deletedAt, terminatingFor } from "../timing.ts";

/** `error`: something goes wrong. `remark`: about this deletion, but no error. `other`: may be about something else. */
type Weight = "error" | "remark" | "other";
type Report = [weight: Weight, text: string];

const MAX_ERRORS = 4;

/** What the object's controller says is going wrong. */
export function errorsReportedOn(graph: Graph, object: KubeObject): string[] {
  return reportsOn(graph, object, "error").slice(0, MAX_ERRORS);
}

/** What the object's controller says of this deletion, apart from errors. */
export function remarksOn(graph: Graph, object: KubeObject): string[] {
  return reportsOn(graph, object, "remark");
}

/** The two most telling things that the controller has said about the object, ready to print. */
export function lastWordsOn(graph: Graph, object: KubeObject): string[] {
  const weights: Weight[] = ["error", "remark", "other"];
  const all = weights.flatMap((weight) => reportsOn(graph, object, weight));
  return all.slice(0, 2).map(quote);
}

/** Whether a report says that the controller waits, and names no failure. A Warning's reason often starts with `Failed`. */
export function isOnlyWaiting(report: string): boolean {
  return ABOUT_WAITING.test(report) && !ABOUT_FAILURE.test(report.replace(/^Event \w+: /, ""));
}

const reportsByUid = perKey<Report[]>();

function reportsOn(graph: Graph, object: KubeObject, wanted: Weight): string[] {
  const reports = reportsByUid(graph, object.metadata.uid, () => {
    // The status of most built-in kinds is Kubernetes' own, and is about running the object and not about a finalizer.
    const ownStatus = isBuiltIn(object) && object.kind !== "Service" && object.kind !== "PersistentVolume";
    const detach = textOf(valuesAt(object, DETACH_ERROR)[0]);
    const status = ownStatus ? [] : [...inConditions(object), ...inStatus(graph, object)];
    return [
      ...status.filter(([weight]) => weight === "error" || !isBuiltIn(object)),
      ...(detach ? [["error", `status.detachError: ${detach}`] satisfies Report] : []),
      ...inEvents(graph, object, ownStatus),
      ...inLog(graph, object),
    ];
  });
  return [...new Set(reports.flatMap(([weight, text]) => (weight === wanted ? text : [])))];
}

const DETACH_ERROR = parsePath(".status.detachError.message");

const isTrouble = (text: string) => ABOUT_FAILURE.test(text) || ABOUT_OBSTACLE.test(text);

const BAD_WHEN_TRUE = /error|fail|stalled|degraded|blocked/i;
const GOOD_WHEN_TRUE = /^(ready|synced|available|healthy|reconciled|succeeded)$/i;

function isBad({ type, status, reason, message }: Condition): boolean {
  // Some controllers, such as Argo CD, give a condition no status, and remove the condition when it no longer holds.
  if (BAD_WHEN_TRUE.test(type)) return status === "True" || status === "";
  if (GOOD_WHEN_TRUE.test(type) && status === "True") return false;
  return isTrouble(`${reason} ${message}`);
}

function inConditions(object: KubeObject): Report[] {
  return conditionsOf(object).flatMap((condition): Report[] => {
    const text = formatCondition(condition);
    if (isBad(condition)) return [["error", text]];
    const onTopic = ABOUT_DELETION.test(text) || Date.parse(condition.lastTransitionTime) >= deletedAt(object);
    if (onTopic && condition.message) return [["remark", text]];
    return (onTopic && condition.reason) || ABOUT_WAITING.test(text) ? [["other", text]] : [];
  });
}

/** Fields of a status that hold the controller's present error. */
const ERROR_FIELDS = [
  ...["error", "lastError"].flatMap((name) => [name, `${name}.message`]),
  "errorMessage",
  "failureMessage",
  "lastErrors[*].description",
  "lastErrors[*].message",
];
const STATUS_PATHS = new Map(
  [...ERROR_FIELDS, "phase", "state", "message", "reason", "lastOperation.state", "lastOperation.description"].map(
    (name) => [name, parsePath(`.status.${name}`)],
  ),
);

function inStatus(graph: Graph, object: KubeObject): Report[] {
  const field = (name: string) => textOf(valuesAt(object, STATUS_PATHS.get(name)!)[0]) ?? "";
  const state = `${field("phase")} ${field("state")}`;
  const errors = [
    ...ERROR_FIELDS,
    ...(isTrouble(field("lastOperation.state")) ? ["lastOperation.description"] : []),
    ...["message", "reason"].filter((name) => isTrouble(`${state} ${field(name)}`)),
  ].filter(field);
  // Any other message may be left from before the delete, so it counts only once the controller has had time to act.
  const isLate = !(terminatingFor(graph, object) < CONTROLLER_PATIENCE_MS);
  const others = textsIn(messagesIn(childAt(object, "status"), String), "status")
    .filter(([path]) => !errors.includes(path.slice("status.".length)))
    .map(([path, message]): Report => {
      const text = `${path}: ${message}`;
      const onTopic = ABOUT_DELETION.test(path === "status.message" ? state + message : text);
      if ((onTopic || isLate) && isTrouble(text)) return ["error", text];
      return [onTopic || (isLate && ABOUT_WAITING.test(message)) ? "remark" : "other", text];
    });
  return [...errors.map((name): Report => ["error", `status.${name}: ${field(name)}`]), ...others];
}

function textsIn(value: unknown, path: string): [path: string, text: string][] {
  if (typeof value === "string") return [[path, value]];
  if (Array.isArray(value)) return value.flatMap((element) => textsIn(element, `${path}[*]`));
  return Object.entries(value ?? {}).flatMap(([field, child]) => textsIn(child, `${path}.${field}`));
}

interface EventShape {
  involvedObject?: Partial<Ref>;
  type?: string;
  reason?: string;
  message?: string;
  source?: { component?: string };
  reportingComponent?: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { lastObservedTime?: string };
}
const EVENT = defineKind<EventShape>("v1", "Event");

const warnings = perGraph((graph) => {
  const index = new Map<string, Stored<EventShape>[]>();
  for (const event of graph.ofKind(EVENT)) {
    // The monitor's Events repeat our own diagnosis, and are not the word of a controller.
    if (event.reportingComponent === MONITOR) continue;
    const { kind, namespace, name = "" } = event.involvedObject ?? {};
    if (event.type === "Warning") append(index, `${kind}/${keyOf({ namespace, name })}`, event);
  }
  return index;
});

const seenAt = (event: Stored<EventShape>) =>
  Date.parse(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "");

/** With `ownStatus`, Kubernetes reports on the object too, so an Event has to be about deletion or from a finalizer's writer. */
function inEvents(graph: Graph, object: KubeObject, ownStatus: boolean): Report[] {
  const { uid, finalizers = [] } = object.metadata;
  const isFromWriter = ({ reportingComponent, source }: EventShape) =>
    finalizers.some((name) => finalizerManagers(object, name).includes(reportingComponent || source?.component || ""));
  return (warnings(graph).get(`${object.kind}/${keyOf(object.metadata)}`) ?? [])
    .filter((event) => (event.involvedObject?.uid || uid) === uid && event.reason !== "OwnerRefInvalidNamespace")
    .sort((a, b) => seenAt(b) - seenAt(a))
    .flatMap((event): Report[] => {
      const text = `Event ${event.reason}: ${event.message}`;
      if (ABOUT_DELETION.test(text)) return [["error", text]];
      if (ownStatus && !isFromWriter(event)) return [];
      return [seenAt(event) < deletedAt(object) ? ["other", `before the delete, ${text}`] : ["error", text]];
    });
}

function inLog(graph: Graph, object: KubeObject): Report[] {
  const lines = graph.output?.lines.get(object.metadata.uid) ?? [];
  return lines.map((line) => [isTrouble(line) ? "error" : "remark", `its controller logged: ${line}`]);
}
