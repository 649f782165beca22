import type { Operation } from "../../model/admission.ts";
import type { Propagation } from "../../model/marks.ts";
import type { KubeObject, Ref } from "../../model/object.ts";

/** The two bounds on the outcome: what happens in some order of events, and what happens in every order. */
export type Bound = "may" | "must";

/** Why a hold would not let go, in words. */
export interface Obstacle {
  code: string;
  /** Alike for all objects that are held for the same reason, so it names none of them. */
  summary: string;
  /** Default: the object that is waited for, or else the one that is held. */
  culprit?: Ref;
  evidence?: string[];
  remedy: string;
}

/** Something that keeps an object from going, or a request from being admitted. All that is given must be met. */
export interface Hold {
  /** `blocker` is the object that it still waits for, or that it needs and loses. */
  explain: (blocker: KubeObject | undefined) => Obstacle;
  /** Whether it lets go once the rest is met. Default: `yes`. */
  outlook?: "yes" | "maybe" | "no";
  on?: readonly KubeObject[];
  /**
   * `gone`, `asked`: somebody else has to delete all of `on`. `anyAsked`: one of them. `taken`: the holder deletes
   * them itself. `collected`: the collector deletes or disowns them. `disowned`: it takes the reference off them.
   */
  until?: "gone" | "asked" | "anyAsked" | "taken" | "collected" | "disowned";
  /** `taken` without passing admission. */
  direct?: boolean;
  /** It can also let go without that, if a race falls its way. */
  racy?: boolean;
  /** It applies only under this policy. */
  under?: Propagation;
  /** It ends when this object goes. */
  liftedBy?: KubeObject;
  /** What whoever lets go cannot work without: any one of these lists, whole. */
  needs?: readonly (readonly KubeObject[])[];
  /** Whoever lets go runs in the object's own namespace, whose sweep ends all pods before it deletes anything else. */
  diesInSweep?: boolean;
}

/** How an object comes to be deleted. */
export type Route = "named" | "terminating" | "owner" | "namespace" | "crd" | "rule" | "mirror" | "reclaim" | "follows";

/** A DELETE that somebody sends once `source` is asked to go. */
export interface Ask {
  route: Route;
  reason: string;
  source?: KubeObject;
  /** Wait until the source is gone. */
  afterGone?: boolean;
  /** Holds of the source that have to let go first. */
  after?: readonly Hold[];
  /** A condition of its own. */
  provided?: Hold;
  /** Default: the one that the object carries. */
  policy?: Propagation;
  /** It is sent to a terminating object too, and rewrites its policy. */
  repeats?: boolean;
  /** For a named object: it is sent again if it is refused. */
  retried?: boolean;
  /** It does not pass admission. */
  direct?: boolean;
  /** It may never be sent: always, or if this object is deleted too. */
  unsure?: boolean | KubeObject;
}

/** What asking an object to go sets off. */
export interface Effects {
  holds: Hold[];
  asks: { ask: Ask; of: readonly KubeObject[] }[];
}

/** What the simulator is told of the programs outside Kubernetes' own. */
export interface Surroundings {
  /** What stands between a finalizer and its removal by a controller. `ours` is for those of this product. */
  finalizer(object: KubeObject, name: string, ours: boolean): Hold[];
  /** What admission puts in the way of a write, DeletionRules aside. */
  admission(object: KubeObject, operation: Operation): Hold[];
  /** Other things that must work for the object to go, such as a pod's kubelet. */
  infrastructure(object: KubeObject): Hold[];
}
