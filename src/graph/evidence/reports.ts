import { conditionsOf, formatCondition, type Condition } from "../../model/conditions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { defineKind, keyOf, type KubeObject, type Ref, type Stored } from "../../model/object.ts";
import { childAt, parsePath, textOf, valuesAt } from "../../model/path.ts";
import { deletedAt } from "../timing.ts";

interface EventShape {
  involvedObject?: Partial<Ref>;
  type?: string;
  reason?: string;
  message?: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { lastObservedTime?: string };
}
const EVENT = defineKind<EventShape>("v1", "Event");

const warnings = perGraph((graph) => {
  const index = new Map<string, Stored<EventShape>[]>();
  for (const event of graph.ofKind(EVENT)) {
    const { kind, namespace, name = "" } = event.involvedObject ?? {};
    if (event.type === "Warning") append(index, `${kind}/${keyOf({ namespace, name })}`, event);
  }
  return index;
});

const seenAt = (event: Stored<EventShape>) =>
  Date.parse(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "");

const ABOUT_DELETION = /delet|terminat|finaliz|clean|destroy|uninstall|remov|detach|kill/i;
const TROUBLE =
  /err|fail|cannot|can't|could not|couldn't|unable|denied|forbidden|refused|not ?found|missing|unauthori|timed? ?out|invalid|blocked|in ?use|not ?empty|stalled|protect|depend|does not exist|unreachable|unavailable|expired|exceeded|no such|conflict|locked|rejected|not allowed|still (has|contains|holds|exists?)|(status|code|http)[ :=]*[45]\d\d/i;
const BAD_WHEN_TRUE = /error|fail|stalled|degraded|blocked/i;
const GOOD_WHEN_TRUE = /^(ready|synced|available|healthy|reconciled|succeeded)$/i;

const ERRORS = [
  ...["error", "lastError"].flatMap((name) => [name, `${name}.message`]),
  "errorMessage",
  "failureMessage",
  "lastErrors[*].description",
  "lastErrors[*].message",
];

function isTrouble({ type, status, reason, message }: Condition): boolean {
  // Some controllers, such as Argo CD, give a condition no status: it is there only while it holds.
  if (BAD_WHEN_TRUE.test(type)) return status === "True" || status === "";
  if (GOOD_WHEN_TRUE.test(type) && status === "True") return false;
  return TROUBLE.test(`${reason} ${message}`);
}

/** What the object's controller says is going wrong: in its conditions, its status and its Warning Events. */
export function errorsReportedOn(graph: Graph, object: KubeObject): string[] {
  const { uid } = object.metadata;
  const status = childAt(object, "status");
  const field = (name: string) => textOf(valuesAt(status, parsePath(`.${name}`))[0]) ?? "";
  // What Kubernetes writes in the status of its own kinds is about running them, not about anyone's finalizer.
  const own = isBuiltIn(object) && object.kind !== "Service" && object.kind !== "PersistentVolume";
  const fields = [
    ...ERRORS.filter(field),
    ...(TROUBLE.test(field("lastOperation.state")) ? ["lastOperation.description"].filter(field) : []),
    ...["message", "reason"].filter(
      (name) => field(name) && TROUBLE.test(field("phase") + field("state") + field(name)),
    ),
  ];
  const detach = textOf(childAt(childAt(status, "detachError"), "message"));
  const events = (warnings(graph).get(`${object.kind}/${keyOf(object.metadata)}`) ?? [])
    .filter((event) => (event.involvedObject?.uid || uid) === uid && event.reason !== "OwnerRefInvalidNamespace")
    .filter((event) => {
      const onTopic = ABOUT_DELETION.test(`${event.reason} ${event.message}`);
      return onTopic || (!own && !(seenAt(event) < deletedAt(object)));
    })
    .sort((a, b) => seenAt(b) - seenAt(a));
  return [
    ...(own ? [] : conditionsOf(object).filter(isTrouble).map(formatCondition)),
    ...(own ? [] : fields.map((name) => `status.${name}: ${field(name)}`)),
    ...(detach ? [`status.detachError: ${detach}`] : []),
    ...new Set(events.map(({ reason, message }) => `Event ${reason}: ${message}`)),
  ].slice(0, 4);
}

/** What the object's controller says of this deletion, short of an error. */
export function remarksOn(object: KubeObject): string[] {
  if (isBuiltIn(object)) return [];
  const status = childAt(object, "status");
  const [phase = "", state = "", message] = ["phase", "state", "message"].map((name) => textOf(childAt(status, name)));
  const conditions = conditionsOf(object).filter(
    (one) =>
      one.message &&
      !isTrouble(one) &&
      (ABOUT_DELETION.test(formatCondition(one)) || Date.parse(one.lastTransitionTime) >= deletedAt(object)),
  );
  const onTopic = message && ABOUT_DELETION.test(phase + state + message) && !TROUBLE.test(phase + state + message);
  return [...conditions.map(formatCondition), ...(onTopic ? [`status.message: ${message}`] : [])];
}
