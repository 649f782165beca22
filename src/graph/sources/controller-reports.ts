import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, isNamespace } from "../../model/kinds.ts";
import { perKey } from "../../model/memo.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { pluralOf } from "../../model/rbac.ts";
import { isReady } from "../../model/workloads.ts";
import { kubectl } from "../commands.ts";
import { controllerDown } from "../controllers/down.ts";
import { controllerOf, type Controller } from "../controllers/find.ts";
import { rightsReported } from "../controllers/rights.ts";
import { lacks, lastResort, type Hold, type Source } from "../edges.ts";
import { currentReport } from "../evidence/cleanup-reports.ts";
import { dependencyMissing, waitForUsers } from "../evidence/dependencies.ts";
import { mentionedIn } from "../evidence/mentions.ts";
import { refusalIn } from "../evidence/refusals.ts";
import { errorsReportedOn, isOnlyWaiting, remarksOn } from "../evidence/reports.ts";
import { labelledWith, namersOf } from "../evidence/ties.ts";
import { removerOf } from "../finalizers.ts";
import { confidenceOf, quote, type Problem } from "../problem.ts";
import { isHeldByProfile } from "../profiles/behaviour.ts";

/** A controller often says what its cleanup waits for or lacks: in a condition, a status field, an Event or its log. */
export const controllerReports: Source = {
  finalizer(graph, object, finalizer) {
    const remover = removerOf(graph, object, finalizer);
    if (remover !== "other" && remover !== "lastrites") return [];
    if (!isTerminating(object)) return remover === "other" ? lackedAlready(graph, object) : [];
    const controller = controllerOf(graph, object, finalizer);
    const understood = understoodReports(graph, object, finalizer);
    const isExplained =
      understood.length > 0 || currentReport(graph, object, finalizer) || isHeldByProfile(graph, object, finalizer);
    const holds = isExplained ? understood : otherErrors(graph, object, controller);
    // A rule's own verdict says more than the operator's Events about it.
    if (remover === "lastrites") {
      return holds.flatMap((hold) => (hold.type === "lacks" ? lastResort(hold.problem) : []));
    }
    // The controller tries again, so what it reports may pass.
    return holds.map((hold) => (hold.type === "lacks" ? { ...hold, outlook: "mayHang" } : { ...hold }));
  },
};

/** A controller that cannot find an object while it runs a resource will likely not find that object in its cleanup either. */
function lackedAlready(graph: Graph, object: KubeObject): Hold[] {
  if (isBuiltIn(object) || isReady(object)) return [];
  const problems = errorsReportedOn(graph, object).flatMap((error) => dependencyReported(graph, object, error) ?? []);
  const proven = problems.find(({ confidence }) => confidence === "certain");
  return proven ? [lacks({ ...proven, confidence: "likely" })] : [];
}

const understoodByObject = perKey<Hold[]>();

/** The edges that follow from what the controller says about a terminating object. They replace the guesses of other sources. */
export function understoodReports(graph: Graph, object: KubeObject, finalizer: string): Hold[] {
  if (!isTerminating(object)) return [];
  const [errors, remarks] = latestMessages(graph, object, finalizer);
  if (errors.length + remarks.length === 0) return [];
  return understoodByObject(graph, `${object.metadata.uid} ${finalizer}`, () => [
    ...errors.flatMap((error) => understand(graph, object, controllerOf(graph, object, finalizer), error)),
    ...remarks.flatMap((said) => usersReported(graph, object, said)),
  ]);
}

/** The errors and the other messages. The report of a library controller replaces its older Events and conditions. */
function latestMessages(graph: Graph, object: KubeObject, finalizer: string): [string[], string[]] {
  const report = currentReport(graph, object, finalizer);
  if (!report) return [errorsReportedOn(graph, object), remarksOn(graph, object)];
  return report.state === "Waiting" ? [[], [report.reason]] : [[report.reason], []];
}

function understand(graph: Graph, object: KubeObject, controller: Controller, error: string): Hold[] {
  const asHolds = (problem: Problem | undefined) => (problem ? [lacks(problem)] : []);
  const readings = [
    () => asHolds(cannotCreate(graph, object, error)),
    () => refusalIn(graph, object, error, "its controller was refused"),
    () => asHolds(rightsReported(graph, object, controller, error)),
    () => asHolds(dependencyReported(graph, object, error)),
    () => usersReported(graph, object, error),
  ];
  for (const read of readings) {
    const holds = read();
    if (holds.length > 0) return holds;
  }
  return [];
}

/** Errors that name no object and no known fault. They are left out if the controller has stopped since, or only waits. */
function otherErrors(graph: Graph, object: KubeObject, controller: Controller): Hold[] {
  const { name, state, confidence, workload } = controller;
  const errors = errorsReportedOn(graph, object);
  if (errors.length === 0 || state === "scaled-down") return [];
  if ((state === "running" || state === "outside") && errors.every(isOnlyWaiting)) return [];
  if (confidence === "certain" && controllerDown(graph, object, controller)) return [];
  return [
    lacks({
      code: "CleanupFailing",
      confidence: "likely",
      summary: `${name} reports that the cleanup fails`,
      evidence: errors.slice(0, 2).map(quote),
      remedy: `Mend what the message names, and it will try again.${workload ? ` For more: ${kubectl(graph, "logs", workload)}` : ""}`,
    }),
  ];
}

const NAMESPACE_TERMINATING =
  /unable to create new content in namespace|NamespaceTerminating|namespace \S+ is (being )?terminat/i;

/** The cleanup starts by creating something, such as a Job, and a terminating namespace accepts nothing new. */
function cannotCreate(graph: Graph, object: KubeObject, error: string): Problem | undefined {
  if (!NAMESPACE_TERMINATING.test(error)) return undefined;
  const wanted = mentionedIn(graph, error, object).find((ref) => !ref.uid && !isNamespace(ref));
  return {
    code: "CleanupCannotCreate",
    summary: `its cleanup has to create ${wanted ? describe(wanted) : "something"}, and a terminating namespace accepts nothing new`,
    evidence: [quote(error)],
    remedy:
      "Run that cleanup from another namespace, or by hand, then remove the finalizer. Next time, delete such objects before their namespace.",
    ...(wanted && { related: [wanted] }),
  };
}

const NOT_FOUND =
  /not ?found|(does not|doesn't|no longer) exists?|missing|(cannot|could not|unable to|failed to) find|is gone|deleted/i;

/** The controller reports that it cannot find something, and that object is indeed gone. */
function dependencyReported(graph: Graph, object: KubeObject, error: string): Problem | undefined {
  // Errors wrap one another, so the last object that a message names is the reason.
  const lost = NOT_FOUND.test(error) && mentionedIn(graph, error, object).findLast(({ uid }) => !uid);
  if (!lost) return undefined;
  const confidence = confidenceOf(graph.isComplete(lost, lost.namespace));
  return { ...dependencyMissing(graph, lost, quote(error)), confidence };
}

const WAITING = /in ?use|used by|still|wait|depend|referenc|blocked|remain/i;

/** The controller reports that it waits for objects that are still there. */
function usersReported(graph: Graph, object: KubeObject, message: string): Hold[] {
  if (!WAITING.test(message)) return [];
  const named = mentionedIn(graph, message, object).flatMap((ref) => (!isNamespace(ref) && graph.find(ref)) || []);
  return waitForUsers(graph, object, named.length > 0 ? named : usersCounted(graph, object, message), quote(message));
}

/** As in "waiting for 2 members": the message gives only a kind, and objects of that kind are tied to this object. */
function usersCounted(graph: Graph, object: KubeObject, message: string): KubeObject[] {
  const words = new Set(message.toLowerCase().split(/[^a-z\d]+/));
  const labelled = labelledWith(graph, object).map((tie) => tie.object);
  const tied = new Set([...graph.dependents(object.metadata.uid), ...namersOf(graph, object), ...labelled]);
  const isCounted = (user: KubeObject) => {
    // People write "claim" for a PersistentVolumeClaim. The last word of the object's own kind means the object itself.
    const short = lastWord(user.kind);
    const names = [
      user.kind.toLowerCase(),
      pluralOf(graph, user),
      ...(short === lastWord(object.kind) ? [] : [short, `${short}s`]),
    ];
    return names.some((name) => words.has(name));
  };
  return [...tied].filter((user) => user.kind !== object.kind && isCounted(user));
}

const lastWord = (kind: string) =>
  kind
    .split(/(?=[A-Z][a-z])/)
    .at(-1)!
    .toLowerCase();
