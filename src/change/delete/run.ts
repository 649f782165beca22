import { isDeepStrictEqual } from "node:util";
import { leftoversIn } from "../../graph/index.ts";
import type { Client } from "../../kube/client.ts";
import { scrub } from "../../kube/snapshot/shape.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { Graph } from "../../model/graph.ts";
import { DELETION_ANNOTATIONS } from "../../model/marks.ts";
import { identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { isClaim, isVolume, losesDataOnRelease, volumeOf, type Volume } from "../../model/volumes.ts";
import { Executor, retainWrite, withRetained, type ChangeStep, type Obstacle, type PlannedWrite } from "../index.ts";
import type { Archiver } from "../archive/index.ts";
import { changesIn } from "./changes.ts";
import { isInUseMark } from "./forecast.ts";
import type { DeleteOutcome, DeletePlan, DeleteResult } from "./report.ts";
import type { DeleteSchedule } from "./schedule.ts";

/** Another program, which sends the DELETEs of the last wave in our place. */
export interface HandOver {
  /** What the program is run for. */
  object: Ref;
  /** The ways in which it would no longer do what was shown. */
  changes(): Promise<Obstacle[]>;
  /** Throws if it fails. */
  run(signal: AbortSignal): Promise<void>;
}

export interface DeleteRunOptions {
  handOver?: HandOver;
  /** Reads the cluster anew. */
  read(signal: AbortSignal): Promise<Snapshot>;
  /** The selector that picked the named objects, which must still match. */
  selector?: LabelSelector;
  /** The volumes to set to `Retain` before anything is deleted. */
  retain: readonly KubeObject[];
  /** The volumes that an earlier run released, and that are not reclaimed yet. */
  released: readonly Volume[];
  archiver?: Archiver;
  /** For all waves together. 0 is no limit. */
  timeoutMs: number;
  signal: AbortSignal;
  onWave(at: number): void;
  /** `pending` is kept up to date: read it when it is to be shown. */
  onWait(pending: ReadonlyMap<string, KubeObject>, trouble?: string): void;
}

/** Admission hears of a deleted webhook configuration a moment late. */
const GATE_LAG_MS = 5000;

class PlanChanged extends Error {
  readonly obstacles: Obstacle[];

  constructor(obstacles: Obstacle[]) {
    super("the plan has changed");
    this.obstacles = obstacles;
  }
}

/** Takes the waves in order. It starts no wave before the last one is gone, and none on a changed plan. */
export async function runDelete(
  client: Client,
  shown: DeleteSchedule,
  report: DeletePlan,
  options: DeleteRunOptions,
): Promise<DeleteResult & { waitingFor: KubeObject[] }> {
  const deadline = new AbortController();
  const timeOut = () => deadline.abort(new LastritesError("TimedOut", "timed out"));
  const timer = options.timeoutMs > 0 ? setTimeout(timeOut, options.timeoutMs) : undefined;
  const signal = AbortSignal.any([options.signal, deadline.signal]);
  const policy = shown.cascade === "Carried" ? undefined : shown.cascade;
  const archive = { archiver: options.archiver, graph: shown.scope.graph, roots: shown.targets, policy };
  const executor = new Executor(client, { signal, archive });
  const sure = volumesReclaimedAfter(shown);
  const volumes = [...new Set([...sure, ...volumesLost(shown, report)]), ...options.released];
  const sureUids = new Set(sure.map(({ metadata }) => metadata.uid));
  // A controller that was only expected to delete a claim may have spared it.
  const isSettled = (volume: Volume) =>
    isPastReclaiming(volume) || (!sureUids.has(volume.metadata.uid) && volume.status?.phase === "Bound");
  // A refusal that an earlier wave lifts says nothing of the cluster after that wave.
  const gated = new Set(shown.waves.flatMap(({ steps }) => steps.filter((step) => step.gated)).map(uidOfObject));
  const probes = shown.scope.graph.snapshot.probes.filter(({ uid }) => !gated.has(uid));

  /** The wave under way. After the last wave, it is waiting for the volumes. */
  let at = 0;
  let handedOver = false;
  /** What the last wait has not seen to go. `isForGate` if that wait came before the wave's deletes. */
  let waiting: { pending: ReadonlyMap<string, KubeObject>; isForGate: boolean } | undefined;
  const showWait = (isForGate: boolean) => (pending: ReadonlyMap<string, KubeObject>, trouble?: string) => {
    waiting = { pending, isForGate };
    options.onWait(pending, trouble);
  };

  function end(outcome: DeleteOutcome, obstacles: Obstacle[] = []) {
    const [due = [], ...later] = [...shown.waves.map(({ awaits }) => awaits), volumes].slice(at);
    const pending = [...(waiting?.pending.values() ?? [])];
    const left = waiting && !waiting.isForGate ? pending : due;
    const objectsOf = (verb: PlannedWrite["verb"]) =>
      executor.written.flatMap((one) => (one.verb === verb ? one.object : []));
    return {
      outcome,
      sent: objectsOf("delete"),
      retained: objectsOf("patch"),
      remaining: [...new Set([...left, ...later.flat()])].map(refOf),
      obstacles,
      ...(handedOver && { handedOver }),
      waitingFor: pending.length > 0 ? pending : left,
    };
  }

  /** Reads the cluster, and throws if the plan has changed. `assumedRetained` are not retained yet. */
  async function judge(assumedRetained: readonly KubeObject[] = []): Promise<Graph> {
    const graph = new Graph({ ...withRetained(await options.read(signal), assumedRetained), probes });
    const obstacles = [
      ...((await options.handOver?.changes()) ?? []),
      ...changesIn(graph, shown, report, at, options.selector),
    ];
    if (obstacles.length > 0) throw new PlanChanged(obstacles);
    return graph;
  }

  function handingOver(handOver: HandOver): ChangeStep {
    const send = async () => {
      handedOver = true;
      await handOver.run(signal);
      return "done" as const;
    };
    return {
      writes: [{ verb: "custom", object: handOver.object, send }],
      check: (writes) => judge().then(() => writes),
    };
  }

  function* steps(): Generator<ChangeStep> {
    // Each wave is judged just before it is sent, which also shows that these volumes have stayed retained.
    const stillExist = (graph: Graph, writes: readonly PlannedWrite[]) =>
      writes.filter(({ object }) => graph.byUid(object.uid!));
    yield {
      writes: options.retain.map(retainWrite),
      check: async (writes) => stillExist(await judge(options.retain), writes),
    };
    for (const wave of shown.waves) {
      options.onWave(at);
      const isUnmarked = (object: KubeObject) =>
        isTerminating(object) || !object.metadata.finalizers?.some(isInUseMark);
      yield {
        awaits: wave.steps.flatMap((step) => (step.gated ? step.object : [])),
        wait: { isDone: isUnmarked, onChange: showWait(true) },
      };
      if (options.handOver && wave === shown.waves.at(-1)) yield handingOver(options.handOver);
      else
        yield {
          writes: wave.steps.map(({ object, gated }) => ({
            verb: "delete",
            object: refOf(object),
            judged: object,
            propagation: shown.scope.policyToSend(object),
            retryRefusalMs: gated ? GATE_LAG_MS : undefined,
          })),
          check: (writes) => judge().then((graph) => writes.flatMap((write) => asJudgedIn(graph, write))),
        };
      yield { awaits: wave.awaits, wait: { onChange: showWait(false) } };
      at++;
      waiting = undefined;
    }
    yield { awaits: volumes, wait: { isDone: isSettled, readWhole: true, onChange: showWait(false) } };
  }

  try {
    const { refused } = await executor.run(steps());
    const refusals = refused.map(({ write, error }) => ({ object: write.object, reason: scrub(error.message) }));
    return end(refused.length > 0 ? "refused" : "deleted", refusals);
  } catch (error) {
    if (options.signal.aborted) return end("interrupted");
    if (signal.aborted) return end(at < shown.waves.length ? "timed-out" : "unreclaimed");
    if (error instanceof PlanChanged) return end("changed", error.obstacles);
    if (!(error instanceof LastritesError)) throw error;
    return end(hasCode(error, "Unconfirmed") ? "unconfirmed" : "failed", [{ reason: messageOf(error) }]);
  } finally {
    clearTimeout(timer);
  }
}

const uidOfObject = ({ object }: { object: KubeObject }) => object.metadata.uid;

/** The write, for the version in this graph or a later one that differs in nothing that the plan read. */
function asJudgedIn(graph: Graph, write: PlannedWrite): PlannedWrite | never[] {
  const judged = graph.find(write.object) ?? write.judged!;
  if (judged.metadata.uid !== write.object.uid) return [];
  return { ...write, judged, stillApplies: (latest) => isDeepStrictEqual(judgedFields(latest), judgedFields(judged)) };
}

/** What the plan read of an object, as far as its metadata shows. A write to the status changes none of it. */
function judgedFields({ metadata }: KubeObject) {
  const { generation, labels = {}, annotations = {}, finalizers = [], ownerReferences = [] } = metadata;
  const owners = ownerReferences.map((owner) => owner.uid);
  return [generation, labels, finalizers, owners, DELETION_ANNOTATIONS.map((key) => annotations[key])];
}

/** The volumes that their provisioner has to reclaim once the claims are gone. */
function volumesReclaimedAfter({ scope }: DeleteSchedule): Volume[] {
  const claims = scope.graph.snapshot.objects.filter((object) => isClaim(object) && scope.takes(object));
  return claims.flatMap((claim) => volumeOf(scope.graph, claim) ?? []).filter(losesDataOnRelease);
}

/** All volumes whose data the plan may destroy, also by a controller's cleanup or once a hang has ended. */
function volumesLost({ scope }: DeleteSchedule, { dataLoss }: DeletePlan): Volume[] {
  const objects = dataLoss.flatMap(({ object }) => scope.graph.find(object) ?? []);
  return objects.filter(isVolume).filter(losesDataOnRelease);
}

/** The unreclaimed volumes of these claims, and of the claims that were in these namespaces. */
export function volumesLeftBy(graph: Graph, deleted: readonly Ref[]): Volume[] {
  const identities = new Set(deleted.map(identify));
  const left = leftoversIn(graph).filter(({ of }) => of.some((ref) => identities.has(identify(ref))));
  return left.map(({ object }) => object).filter(isVolume);
}

/** Whether a volume that still exists has been recycled, or retained since, and so awaits no provisioner. */
function isPastReclaiming(volume: Volume): boolean {
  return !losesDataOnRelease(volume) || !volume.spec?.claimRef?.uid;
}
