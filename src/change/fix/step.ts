import type { Diagnosis } from "../../analysis/why/trail.ts";
import type { CauseCode } from "../../graph/codes.ts";
import type { Graph } from "../../model/graph.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { identify, refOf, type KubeObject, type Manifest, type Ref } from "../../model/object.ts";
import type { PlannedWrite } from "../write.ts";

/** Everything that `fix` can do, in order. Actions that protect data come first, and actions that skip a cleanup late. */
export const ACTIONS = [
  "RetainVolume",
  "EndLoan",
  "RecreateNamespace",
  "BreakCycle",
  "MendReference",
  "DeleteFinishedPod",
  "DeleteInStoredVersion",
  "DeleteDependent",
  "StartController",
  "WakeController",
  "RemoveWebhook",
  "RemoveAPIService",
  "StopConversion",
  "LendRole",
  "Unpause",
  "ResumeSweep",
  "RebindClaim",
  "UseWayOut",
  "RemoveFinalizer",
  "DeleteNamespace",
  "WakeNamespace",
] as const;

export type RepairAction = (typeof ACTIONS)[number];

/** A write that can be printed as a kubectl command. */
export type RepairWrite = PlannedWrite & {
  verb: Exclude<PlannedWrite["verb"], "custom">;
  /** Tells apart the writes of one step to one object. */
  purpose?: string;
};

/** The wait ends when the object is gone, or has lost this finalizer. */
export interface RepairWait {
  object: Ref;
  finalizer?: string;
}

export interface RepairStep {
  action: RepairAction;
  /** Steps with the same summary are merged, so it does not name an object that may be one of many. */
  summary: string;
  cost: string;
  force: boolean;
  /** What would cost less, and only a person can do. */
  better?: string;
  changes: RepairWrite[];
  /** What the changes should bring about, and the next step must wait for. */
  waits?: RepairWait[];
  /** The wait is only a chance for a controller to act, and so is short. */
  brief?: true;
  /** What follows the wait. */
  afterwards?: RepairWrite[];
  /** `afterwards` takes something back, and so runs however the step ends. */
  temporary?: true;
  /** The step only saves time, so it is left out if the user lacks the right for it. */
  optional?: true;
  /** For RemoveFinalizer. */
  finalizer?: string;
}

export interface PlannedStep extends RepairStep {
  cause: CauseCode;
}

/** The steps for one finding. A string is a stop: the reason why `fix` goes no further there. */
export type Repair = (graph: Graph, finding: Diagnosis) => (RepairStep | string)[];

const WOKEN = "lastrites.dev/woken";

/** Two changes have the same key if they do the same thing, to the same object, for the same cause. */
export function keyOfChange({ action, cause, summary }: PlannedStep, { verb, object, purpose }: RepairWrite): string {
  // A namespace to delete is listed before it has been created again, and so before it has a uid.
  const uid = action === "DeleteNamespace" ? "" : object.uid;
  return JSON.stringify([action, cause, summary, verb, identify(object), uid, purpose]);
}

export const judged = (object: KubeObject) => ({ object: refOf(object), judged: object });

export function edit(object: KubeObject, ...operations: object[]): RepairWrite {
  const json = [{ op: "test", path: "/metadata/uid", value: object.metadata.uid }, ...operations];
  return { ...judged(object), verb: "patch", patch: { json } };
}

export function swap(path: string, from: unknown, to: unknown): object[] {
  return [
    { op: "test", path, value: from },
    { op: "replace", path, value: to },
  ];
}

/** A merge patch, since a snapshot does not show whether there is a map of annotations to add to. */
export function annotate(object: KubeObject, annotations: Record<string, string | null>): RepairWrite {
  return {
    ...judged(object),
    verb: "patch",
    patch: { merge: { metadata: { uid: object.metadata.uid, annotations } } },
  };
}

/** Any change to an object puts it at the front of its controller's queue. */
export function touch(graph: Graph, object: KubeObject): RepairWrite {
  return { ...annotate(object, { [WOKEN]: graph.snapshot.takenAt }), judged: undefined };
}

/** By default with the policy that the object carries, which any other would overwrite. */
export function remove(object: KubeObject, propagation: Propagation = propagationFor(object)): RepairWrite {
  return { ...judged(object), verb: "delete", propagation };
}

export function create<T extends Manifest & Pick<Ref, "apiVersion" | "kind"> & { metadata: { name: string } }>(
  manifest: T,
): RepairWrite {
  const { apiVersion, kind, metadata } = manifest;
  const object = {
    apiVersion,
    kind,
    ...(metadata.namespace && { namespace: metadata.namespace }),
    name: metadata.name,
  };
  return { object, verb: "create", manifest };
}

/** Removes one finalizer. `list` is the finalizers as they will be by then. Each removal tests the entry that it removes. */
export function release(object: KubeObject, finalizer: string, list = object.metadata.finalizers ?? []): RepairWrite {
  const operations = [...list.entries()].toReversed().flatMap(([index, value]) => {
    const path = `/metadata/finalizers/${index}`;
    return value === finalizer
      ? [
          { op: "test", path, value },
          { op: "remove", path },
        ]
      : [];
  });
  return edit(object, ...operations);
}
