import type { Diagnosis } from "../../analysis/why/trail.ts";
import type { CauseCode } from "../../graph/codes.ts";
import type { Graph } from "../../model/graph.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { identify, refOf, type KubeObject, type Manifest, type Ref } from "../../model/object.ts";
import type { Write } from "../write.ts";

/** Everything that `fix` can do, in the order in which it does it: what secures comes first, what skips comes late. */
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
  "RemoveFinalizer",
  "DeleteNamespace",
  "WakeNamespace",
] as const;

export type Action = (typeof ACTIONS)[number];

/** A write that can be printed as a kubectl command. */
export type Change = Write & {
  verb: Exclude<Write["verb"], "custom">;
  /** Tells apart the writes of one step to one object. */
  purpose?: string;
};

/** Over once the object is gone, or has lost this finalizer. */
export interface Wait {
  object: Ref;
  finalizer?: string;
}

export interface Step {
  action: Action;
  /** Names no object that is one of many, so that steps which say the same become one. */
  summary: string;
  cost: string;
  force: boolean;
  /** What would cost less, and only a person can do. */
  better?: string;
  changes: Change[];
  /** What the changes should bring about, and the next step must wait for. */
  waits?: Wait[];
  /** The wait is only a chance for a controller to act, and so is short. */
  brief?: true;
  /** What follows the wait. */
  afterwards?: Change[];
  /** `afterwards` takes something back, and so runs however the step ends. */
  temporary?: true;
  /** It only hurries things, so without the right to it the repair goes on. */
  optional?: true;
  /** For RemoveFinalizer. */
  finalizer?: string;
}

export interface PlannedStep extends Step {
  cause: CauseCode;
}

/** The steps for one finding. A string is a stop: the reason why `fix` goes no further there. */
export type Repair = (graph: Graph, finding: Diagnosis) => (Step | string)[];

const WOKEN = "lastrites.dev/woken";

/** What makes a change the one that was shown: the same thing, to the same object, for the same reason. */
export function keyOfChange({ action, cause, summary }: PlannedStep, { verb, object, purpose }: Change): string {
  // That namespace is listed before it has been made, and so before it has a uid.
  const uid = action === "DeleteNamespace" ? "" : object.uid;
  return JSON.stringify([action, cause, summary, verb, identify(object), uid, purpose]);
}

export const judged = (object: KubeObject) => ({ object: refOf(object), judged: object });

export function edit(object: KubeObject, ...operations: object[]): Change {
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
export function annotate(object: KubeObject, annotations: Record<string, string | null>): Change {
  return {
    ...judged(object),
    verb: "patch",
    patch: { merge: { metadata: { uid: object.metadata.uid, annotations } } },
  };
}

/** Any change to an object puts it at the front of its controller's queue. */
export function touch(graph: Graph, object: KubeObject): Change {
  return { ...annotate(object, { [WOKEN]: graph.snapshot.takenAt }), judged: undefined };
}

/** By default with the policy that the object carries, which any other would overwrite. */
export function remove(object: KubeObject, propagation: Propagation = propagationFor(object)): Change {
  return { ...judged(object), verb: "delete", propagation };
}

export function create<T extends Manifest & Pick<Ref, "apiVersion" | "kind"> & { metadata: { name: string } }>(
  manifest: T,
): Change {
  const { apiVersion, kind, metadata } = manifest;
  const object = {
    apiVersion,
    kind,
    ...(metadata.namespace && { namespace: metadata.namespace }),
    name: metadata.name,
  };
  return { object, verb: "create", manifest };
}

/** Takes out one name, given the list as it will be by then. Each removal tests the entry that it removes. */
export function release(object: KubeObject, finalizer: string, list = object.metadata.finalizers ?? []): Change {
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
