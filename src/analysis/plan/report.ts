import type { Cause, Confidence } from "../../graph/problem.ts";
import type { Unread } from "../../model/kinds.ts";
import type { RequestedPropagation } from "../../model/marks.ts";
import type { KubeObject, Ref } from "../../model/object.ts";
import type { VolumeDetails } from "../../model/volumes.ts";

export interface PlanOptions {
  /** Default: `Background`, as kubectl has it. */
  cascade?: RequestedPropagation;
}

export interface PlanEntry {
  object: Ref;
  confidence: Confidence;
}

export interface Deletion extends PlanEntry {
  /** The round, from 1, in which the object disappears. Within a round there is no order. */
  step: number;
  reason: string;
  /** The object whose deletion causes this deletion. Absent for an object that the user named. */
  via?: Ref;
}

export interface PlanCause extends Cause {
  /** One sentence, alike for all objects that are held for this reason. */
  summary: string;
  /** Where a long `chain` was cut, how many objects are left out before the culprit. */
  omitted?: number;
}

export interface PlanReport {
  deleted: Deletion[];
  /** What an object that hangs takes as well, once somebody releases it. Always `likely`. */
  afterRelease: Deletion[];
  /** What stays behind without its owner or claim. */
  orphaned: (PlanEntry & { reason: string; via: Ref })[];
  stuck: (PlanEntry & { causes: PlanCause[] })[];
  refused: (PlanEntry & { reason: string; culprit: Ref; remedy: string })[];
  broken: (PlanEntry & { needs: Ref; reason: string })[];
  /** `delay` is how long a Protection keeps the data first, such as `168h`. */
  dataLoss: (PlanEntry & { reason: string; delay?: string })[];
  /** What a deployer or an operator spares on purpose. */
  kept: (PlanEntry & { reason: string })[];
  /** What goes with its cleanup skipped. */
  leaked: (PlanEntry & { reason: string })[];
  /** What has a finalizer whose work is not known. */
  unknown: (PlanEntry & { finalizer: string })[];
  /** What a deployer creates again after it has been deleted. Absent if there is nothing. */
  putBack?: (PlanEntry & { by: Ref; reason: string })[];
  /** The load balancers that give up their addresses. Absent if there is none. */
  addressesLost?: (PlanEntry & { addresses: string[] })[];
  /** What stays and works, and still names `to`, which goes. Absent if there is nothing. */
  dangling?: (PlanEntry & { to: Ref; reason: string })[];
  /** The claim, size and class of the volumes and claims that the plan names. Absent if it names none. */
  volumes?: VolumeDetails[];
  /** The named objects that do not exist. */
  missing: Ref[];
  /** What the plan had to assume. */
  notes: string[];
  unread: Unread[];
}

/** Gives the one Ref of an object that all lists of a report share. */
export type RefOf = (object: KubeObject) => Ref;
