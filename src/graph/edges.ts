// The edges that start at an object. Each says one thing that follows from deleting the object.
import type { Operation, Sender } from "../model/admission-match.ts";
import type { Graph } from "../model/graph.ts";
import type { Propagation } from "../model/marks.ts";
import type { KubeObject, Ref } from "../model/object.ts";
import type { FindingCode } from "./hazards/codes.ts";
import type { Hazard } from "./hazards/hazard.ts";
import type { Problem } from "./problem.ts";

export type Edge = Takes | Hold | Destroys | GivesUp | KeepSwitch | Leaves | UnknownWork;

/** An edge that can keep an object from going, or a write from being accepted. */
export type Hold = WaitsFor | Needs | Lacks;

export const isHold = (edge: Edge): edge is Hold =>
  edge.type === "waitsFor" || edge.type === "needs" || edge.type === "lacks";

/**
 * Who sends a DELETE. `named` is the user, and `terminating` stands for a DELETE that was sent earlier. `controller` is
 * another project's controller, whose DELETEs are only predicted.
 */
export type Route =
  | "named"
  | "terminating"
  | "owner"
  | "namespace"
  | "crd"
  | "rule"
  | "mirror"
  | "reclaim"
  | "follows"
  | "controller";

/** A DELETE that somebody sends once `source` has been asked to go. */
export interface DeleteRequest {
  route: Route;
  reason: string;
  source?: KubeObject;
  /** The DELETE is sent only once the source is gone. */
  afterGone?: boolean;
  /** Holds of the source that have to end first. */
  after?: readonly Hold[];
  /** A further wait that has to end first, and that does not hold the source. */
  provided?: WaitsFor;
  /** Default: the policy that the deleted object carries as a finalizer. */
  policy?: Propagation;
  /** The sender does nothing while one of these is terminating, so one that others delete and that hangs stops it. */
  pausedBy?: readonly KubeObject[];
  /** The DELETE is sent to a terminating object too, and rewrites its policy. */
  repeats?: boolean;
  /** The user sends the DELETE again if it is refused. */
  retried?: boolean;
  /** The DELETE does not pass admission. */
  direct?: boolean;
  /** The DELETE may never be sent: in any case, or if the object given here is deleted too. */
  unsure?: boolean | KubeObject;
  /** With `controller`: the source's own record in the cluster says so, and not only a profile. */
  recorded?: boolean;
  /** Set where the deleted objects are data that the user may not expect to lose. */
  dataLoss?: string;
  /** What to do to the source beforehand, so that the DELETE is not sent. An instruction: `set spec.x`. */
  keep?: string;
}

/** Deleting `source` deletes `objects`. The cascade along ownerReferences is in simulator/collector.ts. */
export interface Takes extends DeleteRequest {
  type: "takes";
  source: KubeObject;
  objects: readonly KubeObject[];
}

interface HoldBase {
  /** The finalizer through which the edge holds. `edgesOf` fills this in for a source's `finalizer` and `cleanup`. */
  finalizer?: string;
  /** The edge holds only under this policy. */
  under?: Propagation;
  /** The edge ends when this object goes. */
  liftedBy?: KubeObject;
  /** The edge does not hold at this moment, though it may later. `why` passes over it. */
  later?: boolean;
  /** `why` gives the edge only if no other edge explains the finalizer. */
  lastResort?: boolean;
}

/** The object cannot go until the objects in `on` have. */
export interface WaitsFor extends HoldBase {
  type: "waitsFor";
  /** Edges with the same `until`, `direct` and `racy` may share one array, and the analyses then walk it once. */
  on: readonly KubeObject[];
  /**
   * `gone`: somebody else deletes all of `on`. `asked`: the same, but it is enough that they are terminating.
   * `anyAsked`: one of them is terminating. `taken`: the holder deletes them itself. `collected`: the collector deletes
   * them or removes their reference. `disowned`: the collector removes their reference.
   */
  until: "gone" | "asked" | "anyAsked" | "taken" | "collected" | "disowned";
  /** With `taken`: the holder's DELETEs do not pass admission. */
  direct?: boolean;
  /** The wait can also end early, if a race falls that way. */
  racy?: boolean;
  /** Kubernetes does not enforce the wait, and it is only inferred. */
  likely?: boolean;
  /** A profile says so. Unlike a `racy` wait it orders a plan, but what follows from it is never certain. */
  predicted?: boolean;
  /** The problem with a `blocker` that nobody has deleted. */
  explain?: (blocker: KubeObject) => Problem;
  /** For a wait that refuses a DELETE: the problem as the sender of that DELETE sees it. */
  refusal?: () => Problem;
  /** What keeps the holder from deleting a live `blocker`. Default with `taken`: what admission has against that. */
  stalled?: (blocker: KubeObject) => Hold[];
  /** How to end a cycle at this edge, where `blocker` waits for the held object in turn. */
  breakCycle?: (blocker: KubeObject) => Pick<Problem, "evidence" | "remedy" | "forcing" | "reference">;
  /** The finding under which `audit` reports a blocker that nobody has deleted. */
  hazard?: FindingCode;
}

/** The object's deletion cannot finish without other objects, which are there now. */
export interface Needs extends HoldBase {
  type: "needs";
  /** Any one of these lists is enough, if all of its objects are there. */
  ways: readonly (readonly KubeObject[])[];
  /** The problem if the same delete takes `lost`. */
  explain: (lost: KubeObject) => Problem;
  /** The need is a pod in the object's own namespace, which a namespace deletion ends before the object is deleted. */
  diesInSweep?: boolean;
  /** A common owner's controller keeps the need until the object is gone, so only a user or a sweep can delete it too early. */
  orderedByOwner?: boolean;
  /** What the needed objects are to the finalizer's controller. `audit` warns where a namespace would take them. */
  role?: "controller" | "rights" | "credentials";
  /** For credentials: the field of the object that names them. */
  field?: string;
}

/** A need that is not met: what the deletion needs is missing or broken already. */
export interface Lacks extends HoldBase {
  type: "lacks";
  problem: Problem;
  /** What `plan` expects. With `passes` the problem is worth telling of a deletion under way, and predicts no hang. */
  outlook: "hangs" | "mayHang" | "passes";
  /** `why` gives this problem and no other, since any other remedy would do harm. */
  exclusive?: boolean;
  /** The finding under which `audit` reports the problem. Unset where the signs are too weak for a warning. */
  hazard?: FindingCode;
}

/** Deleting the object destroys data. `object` is where the report lists the loss. */
export interface Destroys {
  type: "destroys";
  object: KubeObject;
  reason: string;
  /** What is destroyed, as a noun. Default: the data of `object`. */
  what?: string;
  /** Set if the loss comes only once the deleted object has gone. It replaces `reason` if that object hangs. */
  reasonIfHeld?: string;
  /** How long the data is kept after the deleted object has gone, such as `168h`. */
  delay?: string;
  likely?: boolean;
  /** What to do to the deleted object beforehand, so that the data stays. */
  keep?: string;
}

/** Deleting the object gives up network addresses, which a new object may not get again. */
export interface GivesUp {
  type: "givesUp";
  addresses: string[];
}

/** What to do to the object beforehand, so that the data of its dependents stays. */
export interface KeepSwitch {
  type: "keepSwitch";
  keep: string;
}

/** `object` stays behind when the deleted object has gone. `list` is the list of the plan that names it. */
export interface Leaves {
  type: "leaves";
  object: KubeObject;
  list: "orphaned" | "kept" | "leaked";
  reason: string;
  likely?: boolean;
  /** It stays only if the same delete may take these first: a need without which the cleanup is skipped. */
  ifLost?: Needs["ways"];
}

/** Nothing is known of what this finalizer's cleanup does. */
export interface UnknownWork {
  type: "unknown";
  finalizer: string;
}

/** What a live object cannot work without. It does not bear on the object's own deletion. */
export interface Uses {
  /** As in `Needs`. */
  ways: readonly (readonly KubeObject[])[];
  reason: string;
}

/** A live object names `to`, and goes on naming it after it has gone. `to` need not exist. */
export interface Pointer {
  to: Ref;
  /** What the object does once `to` has gone: `still grants ClusterRole admin to …`. */
  reason: string;
}

type Rest<T> = Partial<Omit<T, "type">>;

export function takes(source: KubeObject, objects: readonly KubeObject[], request: DeleteRequest): Takes {
  return { type: "takes", ...request, source, objects };
}

export function waitsFor(on: readonly KubeObject[], until: WaitsFor["until"], rest?: Rest<WaitsFor>): WaitsFor {
  return { type: "waitsFor", on, until, ...rest };
}

export function needs(ways: Needs["ways"], explain: Needs["explain"], rest?: Rest<Needs>): Needs {
  return { type: "needs", ways, explain, ...rest };
}

/** By default a certain problem hangs the deletion, and a likely problem may. */
export function lacks(problem: Problem, rest?: Rest<Lacks>): Lacks {
  return { type: "lacks", problem, outlook: problem.confidence === "likely" ? "mayHang" : "hangs", ...rest };
}

/** A problem that only `why` gives. */
export function remark(problem: Problem, rest?: Rest<Lacks>): Lacks {
  return lacks(problem, { outlook: "passes", ...rest });
}

/** What `why` says of a deletion that nothing else explains. */
export function lastResort(problem: Problem): Lacks {
  return remark(problem, { lastResort: true });
}

/** A write that a deletion takes. */
export interface Write {
  operation: Operation;
  /** For a DELETE. Default: `Background`. */
  policy?: Propagation;
  /** Default: the part of Kubernetes that would send the write now. */
  sender?: Sender;
}

/** An object that should have gone with others, and has no deletionTimestamp. */
export interface Leftover {
  object: KubeObject;
  /** The objects whose deletion should have taken it. */
  of: Ref[];
}

/** One fact about deletion. Every function is optional and pure, and returns new edges on each call. */
export interface Source {
  /** The fields that the source reads and that a snapshot would not otherwise keep: paths by `Kind.group`. */
  reads?: Record<string, string[]>;
  /** The edges of any object. */
  edges?(graph: Graph, object: KubeObject): Edge[];
  /** The edges behind any finalizer. */
  finalizer?(graph: Graph, object: KubeObject, finalizer: string): Edge[];
  /** The edges behind a finalizer that neither Kubernetes nor lastrites removes. */
  cleanup?(graph: Graph, object: KubeObject, finalizer: string): Edge[];
  /** What a write to the object needs in order to be accepted. Such a source is listed in writes.ts too. */
  write?(graph: Graph, object: KubeObject, write: Write): Hold[];
  /** For a live object that should have been deleted: what holds that DELETE up. The first source to answer counts. */
  overdue?(graph: Graph, object: KubeObject): Hold[];
  leftovers?(graph: Graph): Leftover[];
  uses?(graph: Graph, object: KubeObject): Uses[];
  pointers?(graph: Graph, object: KubeObject): Pointer[];
  /** The servers that `delete` keeps until the object is gone, although `plan` predicts no hang without them. */
  servers?(graph: Graph, object: KubeObject): Needs["ways"][];
  /** What may explain why a live object is there, for someone who thought that it had been deleted. */
  notes?(graph: Graph, object: KubeObject): (string | false | undefined)[];
  /** Who creates the object again if it is deleted, and when. The first source to answer counts. */
  putBack?(graph: Graph, object: KubeObject): { by: Ref; reason: string } | undefined;
  /** What a plan that deletes these objects has to assume. */
  assumptions?(graph: Graph, deleted: ReadonlySet<KubeObject>): (string | false)[];
  /** Findings for `audit` that belong to the cluster, and not to the edges of one object. */
  hazards?(graph: Graph): Iterable<Hazard>;
}

export type WriteSource = Source & Required<Pick<Source, "write">>;
