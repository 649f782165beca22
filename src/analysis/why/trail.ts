// One step of `why`: from an object, along the edges that hold it now, to problems and to other objects.
import { isCauseCode, isFault, isLastResort, type CauseCode } from "../../graph/codes.ts";
import { withFinalizerContext } from "../../graph/controllers/context.ts";
import { isHold, remark, type Hold, type WaitsFor } from "../../graph/edges.ts";
import { costOfForcing } from "../../graph/finalizers.ts";
import { edgesOf, overdueHolds } from "../../graph/index.ts";
import type { Cause, CauseDetails, Problem } from "../../graph/problem.ts";
import { heldByNothing } from "../../graph/timing.ts";
import { deleteHolds, isEvident, releaseHolds } from "../../graph/writes.ts";
import { groupBy, type Graph } from "../../model/graph.ts";
import { propagationFor } from "../../model/marks.ts";
import { isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";

/** A problem that holds one object, with nothing left to a default. */
export interface Diagnosis extends CauseDetails, Omit<Cause, "code" | "chain"> {
  code: CauseCode;
  /** The object that is held. */
  object: KubeObject;
  /** The objects between that object and the culprit. */
  via?: Ref[];
}

/** A wait for the object `on`, which is itself terminating. The walk continues at that object. */
export interface TrailWait {
  on: KubeObject;
  edge: WaitsFor;
}

export type TrailStep = Diagnosis | TrailWait;

export const isWait = (step: TrailStep): step is TrailWait => "on" in step;

/** The long lists that one walk has followed. Many objects can wait for the same list. */
export type FollowedLists = Set<readonly KubeObject[]>;

const LONG_LIST = 50;

const isInEffect = (object: KubeObject) => (hold: Hold) =>
  !hold.later && (!hold.under || hold.under === propagationFor(object));

/** The edges that hold an object at this moment. */
export function holdsNow(graph: Graph, object: KubeObject): Hold[] {
  if (!isTerminating(object)) return overdueHolds(graph, object);
  return edgesOf(graph, object).filter(isHold).filter(isInEffect(object));
}

/** What keeps one object from going: the problems and waits of each finalizer, or else its first `lastResort` hold. */
export function stepsFrom(graph: Graph, object: KubeObject, followed: FollowedLists = new Set()): TrailStep[] {
  const holds = holdsNow(graph, object);
  const stepsOf = (some: Hold[]) => some.flatMap((hold) => follow(graph, object, hold, followed));
  if (!isTerminating(object)) return stepsOf(holds);
  const exclusive = holds.filter((hold) => hold.type === "lacks" && hold.exclusive);
  if (exclusive.length > 0) return stepsOf(exclusive);

  const steps = [...groupBy(holds, ({ finalizer }) => finalizer).values()].flatMap((group) => {
    const found = stepsOf(group.filter((hold) => !hold.lastResort));
    return found.length > 0 ? found : stepsOf(group.filter((hold) => hold.lastResort).slice(0, 1));
  });
  if (steps.length === 0) steps.push(...stepsOf([remark(heldByNothing(graph, object))]));
  const refusals = stepsOf(releaseHolds(graph, object).filter(isInEffect(object)).filter(isEvident));
  if (refusals.length === 0) return steps;
  return [...refusals, ...steps.filter((step) => isWait(step) || !isLastResort(step.code))];
}

function follow(graph: Graph, object: KubeObject, hold: Hold, followed: FollowedLists): TrailStep[] {
  const { finalizer } = hold;
  const diagnose = (problem: Problem, culprit: KubeObject) =>
    diagnosisOf(object, finalizer ? withFinalizerContext(graph, object, finalizer, problem) : problem, culprit);
  if (hold.type === "needs") return [];
  if (hold.type === "lacks") return diagnose(hold.problem, object);

  const deletes = hold.until === "taken" && !hold.direct;
  const stalled = hold.stalled ?? (deletes ? (blocker: KubeObject) => deleteHolds(graph, blocker) : undefined);
  // Of a long list that has been followed in full, one object is enough to show that this object is held too.
  const blockers = followed.has(hold.on) ? hold.on.slice(0, 1) : hold.on;
  if (blockers.length > LONG_LIST) followed.add(hold.on);
  return blockers.flatMap((blocker): TrailStep[] => {
    if (isTerminating(blocker) && hold.until !== "disowned") return [{ on: blocker, edge: hold }];
    if (!stalled) return hold.explain && hold.until !== "taken" ? diagnose(hold.explain(blocker), blocker) : [];
    // The problem lies with the blocker, but the cost of forcing is that of the finalizer that waits for the blocker.
    return stalled(blocker)
      .flatMap((inner) => follow(graph, blocker, inner, followed))
      .map((step) =>
        isWait(step) || !finalizer || !isFault(step.code)
          ? step
          : { ...step, forcing: step.forcing ?? costOfForcing(graph, object, finalizer) },
      );
  });
}

function diagnosisOf(object: KubeObject, problem: Problem, defaultCulprit: KubeObject): Diagnosis[] {
  const { code, summary, remedy, finalizer, forcing, controller, related, reference, via } = problem;
  if (!isCauseCode(code)) return [];
  const { culprit = refOf(defaultCulprit), confidence = "certain", evidence = [] } = problem;
  return [
    {
      code,
      object,
      culprit,
      confidence,
      summary,
      evidence,
      remedy,
      finalizer,
      forcing,
      controller,
      related,
      reference,
      via,
    },
  ];
}

/** The problems with one object that are found without following any wait. */
export function diagnosesOf(graph: Graph, object: KubeObject): Diagnosis[] {
  return stepsFrom(graph, object).filter((step): step is Diagnosis => !isWait(step));
}
