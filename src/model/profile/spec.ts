import type { ConditionSpec } from "../rules/condition.ts";
import type { DependentMatch } from "../rules/spec.ts";
import type { LabelSelector } from "../selector.ts";

export const DELETION_PROFILE = { apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionProfile" } as const;

/** On a CRD: the `spec` of a profile for that CRD's kind as JSON, or a list of them. */
export const PROFILE_ANNOTATION = "lastrites.dev/profile";

/** What someone else's controller does when one of its objects is deleted. */
export interface DeletionProfile {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: ProfileSpec;
}

/** The comments on the fields of this file become docs/reference/resources.md. */
export interface ProfileSpec {
  /** The kind, or a list of kinds, in any version of its group. Both fields can have `*`. */
  target: { apiVersion: string; kind: string | string[] };
  /** The profile applies while the object has one of these, where `*` is any text. Omit it for a controller that acts without holding the object. */
  finalizer?: string | string[];
  /** `Cleanup`, the default, does work. A `Guard` waits for the object's users. A `Record` only takes note. */
  role?: "Cleanup" | "Guard" | "Record";
  /** The controller that removes the finalizer. */
  controller?: {
    name: string;
    /** Parts of the names that its workloads or images usually have. */
    programs?: string[];
    /** It often runs where the cluster cannot see it, so its absence proves nothing. */
    outside?: boolean;
  };
  /** What follows if the finalizer is removed by hand. With `destroys`, `fix` never removes it. */
  forcing?: { cost: string; destroys?: boolean };
  /** Objects that somebody else has to delete first. */
  waitsFor?: WaitSpec[];
  /** Objects that the controller then deletes, entry by entry. */
  takes?: TakeSpec[];
  /** Objects that the cleanup needs; any match will do. Default: the credentials that the target names. */
  needs?: NeedSpec[];
  /** What stays, though users may expect it to go. */
  spares?: SpareSpec[];
  /** What the cleanup destroys outside the cluster. */
  destroys?: DestroySpec[];
  /** What to do before the delete to keep what it takes or destroys, as an instruction. */
  keep?: string;
  /** One or several conditions under which the controller leaves the object alone. */
  paused?: PauseSpec | PauseSpec[];
  /** How the controller itself can be made to let go. With `patch`, a merge patch of the target, `fix` can do it. */
  wayOut?: { how: string; cost: string; patch?: Record<string, unknown> };
  /** The cleanup does more than this profile says, so `plan` still lists the finalizer as unknown. */
  incomplete?: boolean;
  /** What a preview should also say. */
  note?: string;
  /** What the profile was checked against. */
  source?: {
    project: string;
    repository?: string;
    commit?: string;
    files?: string[];
    /** `Run`: compared with what the real controller does. `Read`: compared with its source or docs. */
    checked: "Read" | "Run";
  };
  /** What in this profile the source did not show. */
  unconfirmed?: string;
}

/** Some objects, named from the target's point of view as a rule names its dependents. */
export interface RelatedSpec {
  /** Default: the target's API group, or the nearest parent of that group which has the kind. */
  apiVersion?: string;
  /** One or a list. This and `apiVersion` can have `*` and placeholders. */
  kind: string | string[];
  selector?: LabelSelector;
  match?: DependentMatch;
  matchAny?: DependentMatch[];
  /** With `unless`, tests each of these objects. */
  when?: ConditionSpec;
  unless?: ConditionSpec;
}

export interface EntrySpec extends RelatedSpec {
  /** The entry counts only for targets that meet this condition. */
  if?: ConditionSpec;
  /** An object in between. The entry's placeholders then read that object in place of the target. */
  via?: RelatedSpec;
}

export interface WaitSpec extends EntrySpec {
  /** The wait ends when the objects are `Gone`, the default, or `Terminating`. */
  until?: "Gone" | "Terminating";
  /** How to end the wait other than by deleting the object that is waited for. */
  remedy?: string;
}

export interface TakeSpec extends EntrySpec {
  /** Whether the controller waits for these objects to go. Default: true. */
  wait?: boolean;
  /** The pods are evicted, so a PodDisruptionBudget can stop them from going. */
  evicts?: boolean;
  /** The propagation policy of the controller's DELETE. Default: the one that each object carries. */
  propagation?: "Background" | "Foreground" | "Orphan";
}

export interface NeedSpec extends EntrySpec {
  /** Without them, the cleanup will `Hang`, the default, or `Skip` its work. */
  otherwise?: "Hang" | "Skip";
}

export interface SpareSpec extends EntrySpec {
  reason: string;
}

export interface DestroySpec {
  what: string;
  when?: ConditionSpec;
  unless?: ConditionSpec;
  /** False for what can be made again, such as a load balancer. Default: true. */
  data?: boolean;
}

export interface PauseSpec {
  when?: ConditionSpec;
  unless?: ConditionSpec;
  /** `key`, or `key=value`. Both can have `*`. Unlike `when`, this tells an empty annotation from an absent one. */
  annotation?: string;
  /** The object that is tested in place of the target. */
  via?: RelatedSpec;
  /** The cleanup will `Hang`, the default, or `Skip` its work. */
  outcome?: "Hang" | "Skip";
  /** Why the controller stops, where that is not a plain pause. */
  reason?: string;
  remedy?: string;
}
