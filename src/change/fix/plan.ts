import { why, type WhyCause, type WhyTarget } from "../../analysis/why/index.ts";
import type { Diagnosis } from "../../analysis/why/trail.ts";
import { diagnosesBehind } from "../../analysis/why/walk.ts";
import type { CauseCode } from "../../graph/codes.ts";
import { terminatingNamespace } from "../../graph/timing.ts";
import { writeHolds } from "../../graph/writes.ts";
import type { Graph } from "../../model/graph.ts";
import { homeNamespace, isNamespace } from "../../model/kinds.ts";
import { identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { describeWithDetails } from "../../model/volumes.ts";
import { sweptFrom } from "../../model/ownership.ts";
import { volumesDestroyedWith, withDataRetained } from "./data.ts";
import { finishRecreated, recreatedNamespace } from "./repairs/forced-namespace.ts";
import { REPAIRS } from "./repairs/index.ts";
import { actForKubernetes, isBackingOff, wakeNamespace } from "./repairs/kubernetes.ts";
import { loansHeldIn, loansLentFor, withLentFor } from "./repairs/loan.ts";
import { claimRefOf, resumeRebinding, volumesBeingRebound } from "./repairs/rebind.ts";
import { withLossNamed } from "./repairs/unsafe-cleanup.ts";
import { ACTIONS, keyOfChange, release, type RepairWrite, type PlannedStep, type RepairStep } from "./step.ts";

/** Where `fix` goes no further, with or without `--force`. */
export interface RepairStop {
  cause: CauseCode;
  objects: Ref[];
  reason: string;
  /** What a person can do. */
  remedy: string;
}

export interface FixPlan {
  graph: Graph;
  targets: WhyTarget[];
  steps: PlannedStep[];
  stops: RepairStop[];
  /** The volumes that are destroyed when the deletion finishes. */
  dataLoss: Ref[];
}

export interface FixOptions {
  /** Repair only this cause. What an earlier run lent is taken back all the same. */
  cause?: CauseCode;
  /** With `cause`: only where this object is the culprit. */
  culprit?: Ref;
  /** Set once a step has been taken. Kubernetes has been failing, so what it has not done yet may be far off. */
  afterRepair?: boolean;
  /** What `why` says of the objects, if the caller has asked it already. */
  targets?: WhyTarget[];
}

/** The repair of one finding, with the data that it endangers secured first. */
function repairOf(graph: Graph, finding: Diagnosis, afterRepair = false): (RepairStep | string)[] {
  const outcomes =
    afterRepair && finding.code === "InProgress"
      ? actForKubernetes(graph, finding).filter(
          (step) => typeof step !== "string" && step.action === "DeleteDependent" && !step.force,
        )
      : REPAIRS[finding.code](graph, finding);
  const named = outcomes.map((one) => (typeof one === "string" ? one : withLossNamed(graph, one, finding)));
  return named.flatMap<RepairStep | string>((one) =>
    typeof one === "string" ? one : withDataRetained(graph, one, finding.object),
  );
}

/** Whether there is a step for the first object that this cause holds. */
export function hasRepair(graph: Graph, cause: WhyCause): boolean {
  const [first] = diagnosesBehind(cause);
  return first !== undefined && repairOf(graph, first).some((outcome) => typeof outcome !== "string");
}

/** The steps that repair what holds these objects, and that finish or take back what earlier runs left undone. */
export function planFix(graph: Graph, refs: readonly Ref[], options: FixOptions = {}): FixPlan {
  const { afterRepair } = options;
  const isChosen = (cause: CauseCode, culprit: Ref) =>
    (options.cause ?? cause) === cause && identify(options.culprit ?? culprit) === identify(culprit);
  const homes = new Set(refs.map(homeNamespace));
  const recreated = [...homes].flatMap((name) => recreatedNamespace(graph, name) ?? []);
  const targets =
    (recreated.length === 0 && options.targets) || why(graph, withRecreated(graph, refs, recreated)).targets;
  const steps = loansLentFor(graph, refs).map((step): PlannedStep => ({ ...step, cause: "RightsMissing" }));
  const stops = new Map<string, RepairStop>();
  function add(outcomes: (RepairStep | string)[], object: Ref, cause: CauseCode, remedy: string) {
    for (const outcome of outcomes) {
      if (typeof outcome !== "string") steps.push({ ...withLentFor(outcome, refs), cause });
      else {
        const key = `${cause} ${outcome}`;
        if (!stops.has(key)) stops.set(key, { cause, objects: [], reason: outcome, remedy });
        stops.get(key)!.objects.push(object);
      }
    }
  }

  const causes = targets.flatMap((target) => target.causes);
  for (const finding of new Set(causes.flatMap(diagnosesBehind))) {
    const { object, code, culprit, remedy } = finding;
    const loans = loansHeldIn(graph, finding);
    if (loans.length > 0) add(loans, refOf(object), code, remedy);
    else if (isChosen(code, culprit)) add(repairOf(graph, finding, afterRepair), refOf(object), code, remedy);
  }
  for (const volume of volumesBeingRebound(graph, refs)) {
    const claim = claimRefOf(volume);
    const remedy = `Bind a claim to ${describeWithDetails(volume)}, which has the data, and scale its Deployments up again.`;
    if (isChosen("UnintendedDeletion", claim)) add(resumeRebinding(graph, volume), claim, "UnintendedDeletion", remedy);
  }
  const releases = steps.filter(({ action }) => action === "RemoveFinalizer").flatMap(({ changes }) => changes);
  const released = new Set(releases.map(({ object }) => object.uid!));
  for (const namespace of recreated.filter((one) => !isTerminating(one) && isChosen("NamespaceForced", refOf(one)))) {
    const remedy = "Let those finish or repair them, then run fix on the namespace.";
    add(finishRecreated(graph, namespace, released), refOf(namespace), "NamespaceForced", remedy);
  }
  if (afterRepair || steps.some(({ action }) => action !== "RetainVolume")) {
    for (const one of namespacesBackingOff(graph, causes))
      steps.push({ ...wakeNamespace(graph, one), cause: "KubernetesBehind" });
  }

  const ordered = inOrder(graph, merged(steps));
  const retained = new Set(
    ordered.flatMap(({ action, changes }) => (action === "RetainVolume" ? changes : [])).map(uidOf),
  );
  const going = targets.flatMap(({ object, causes: held }) => (held.length > 0 && graph.find(object)) || []);
  const deletes = ordered.flatMap(({ changes }) => changes.filter(({ verb }) => verb === "delete"));
  const deleted = deletes.flatMap((change) => graph.byUid(uidOf(change) ?? "") ?? []);
  const dataLoss = volumesDestroyedWith(graph, [...going, ...deleted], released).filter(
    ({ metadata }) => !retained.has(metadata.uid),
  );
  const distinct = [...stops.values()].map((stop) => ({ ...stop, objects: unique(stop.objects, identify) }));
  return { graph, targets, steps: ordered, stops: distinct, dataLoss: dataLoss.map(refOf) };
}

const uidOf = ({ object }: RepairWrite) => object.uid;

function unique<T>(items: readonly T[], key: (item: T) => string): T[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(key(item)) && seen.add(key(item)));
}

/**
 * What to ask `why` about. That includes a namespace that an earlier step created and has deleted again, and the
 * terminating contents of such a namespace if it was named and is still live.
 */
function withRecreated(graph: Graph, refs: readonly Ref[], recreated: KubeObject[]): Ref[] {
  const more = recreated.flatMap((namespace) => {
    if (isTerminating(namespace)) return [namespace];
    const named = refs.some((ref) => identify(ref) === identify(namespace));
    return named ? sweptFrom(graph, namespace.metadata.name).filter(isTerminating) : [];
  });
  return unique([...refs, ...more.map(refOf)], identify);
}

function namespacesBackingOff(graph: Graph, causes: WhyCause[]): KubeObject[] {
  const names = causes.flatMap(({ chain }) => chain.filter(isNamespace).map(({ name }) => name));
  return [...new Set(names)].flatMap((name) => terminatingNamespace(graph, name) ?? []).filter(isBackingOff);
}

/** Merges the steps that have the same summary and cost, and drops repeated writes. */
function merged(steps: PlannedStep[]): PlannedStep[] {
  const groups = new Map<string, Required<Pick<RepairStep, "waits" | "afterwards">> & PlannedStep>();
  const seen = new Set<string>();
  const isNew = (key: string) => !seen.has(key) && seen.add(key);
  // Where two findings lead to one change, the step that needs force is the one that is kept.
  for (const step of steps.toSorted((a, b) => Number(b.force) - Number(a.force))) {
    const anyCause = { ...step, cause: "InProgress" as const };
    const key = JSON.stringify([step.action, step.cause, step.summary, step.cost, step.force]);
    const group = groups.get(key) ?? { ...step, changes: [], waits: [], afterwards: [] };
    groups.set(key, group);
    group.changes.push(...step.changes.filter((change) => isNew(keyOfChange(anyCause, change))));
    group.afterwards.push(
      ...(step.afterwards ?? []).filter((change) => isNew(`then ${keyOfChange(anyCause, change)}`)),
    );
    group.waits.push(...(step.waits ?? []));
  }
  return [...groups.values()].filter(({ changes }) => changes.length > 0);
}

/** Harmless steps go first, unless a dead webhook would refuse them until it has been removed. */
function inOrder(graph: Graph, steps: PlannedStep[]): PlannedStep[] {
  const removedWebhooks = steps
    .filter(({ action }) => action === "RemoveWebhook")
    .flatMap(({ changes }) => changes.map(uidOf));
  const isRefusedNow = ({ object, verb }: RepairWrite) => {
    const found = graph.byUid(object.uid ?? "");
    const operation = verb === "delete" ? "DELETE" : "UPDATE";
    const holds = found ? writeHolds(graph, found, { operation, sender: "user" }) : [];
    return holds.some(({ liftedBy }) => liftedBy && removedWebhooks.includes(liftedBy.metadata.uid));
  };
  function tier({ action, force, changes }: PlannedStep): number {
    if (action === "RetainVolume") return 0;
    if (action === "RecreateNamespace") return 1;
    if (action === "RemoveWebhook") return 3;
    if (action === "WakeNamespace") return 5;
    return force || (removedWebhooks.length > 0 && changes.some(isRefusedNow)) ? 4 : 2;
  }
  const ranked = steps.map((step) => ({ step, rank: tier(step) * ACTIONS.length + ACTIONS.indexOf(step.action) }));
  const lists = new Map<KubeObject, string[]>();
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .map(({ step }) => {
      const { finalizer } = step;
      if (!finalizer) return step;
      // An earlier step may have shortened the list, and the commands have to work when run in order.
      const changes = step.changes.map(({ object: { uid } }) => {
        const object = graph.byUid(uid!)!;
        const list = lists.get(object) ?? object.metadata.finalizers ?? [];
        lists.set(
          object,
          list.filter((name) => name !== finalizer),
        );
        return release(object, finalizer, list);
      });
      return { ...step, changes };
    });
}
