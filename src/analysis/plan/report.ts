import type { Unread } from "../../model/kinds.ts";
import type { Propagation } from "../../model/marks.ts";
import type { Ref } from "../../model/object.ts";
import type { Cause, Confidence } from "../../graph/cause.ts";

export interface PlanOptions {
  /** Default: `Background`, as kubectl has it. */
  cascade?: Propagation;
}

export interface Entry {
  object: Ref;
  confidence: Confidence;
}

export interface Deletion extends Entry {
  /** The round, from 1, in which it disappears. Within a round there is no order. */
  step: number;
  reason: string;
  /** The object whose deletion takes it. Absent for one that was named. */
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
  /** What stays behind without its owner or claim. */
  orphaned: (Entry & { reason: string; via: Ref })[];
  stuck: (Entry & { causes: PlanCause[] })[];
  refused: (Entry & { reason: string; culprit: Ref; remedy: string })[];
  broken: (Entry & { needs: Ref; reason: string })[];
  dataLoss: (Entry & { reason: string })[];
  /** What a deployer or an operator spares on purpose. */
  kept: (Entry & { reason: string })[];
  /** What goes with its cleanup skipped. */
  leaked: (Entry & { reason: string })[];
  /** What has a finalizer whose work is not known. */
  unknown: (Entry & { finalizer: string })[];
  /** Named, and not there. */
  missing: Ref[];
  /** What the plan had to assume. */
  notes: string[];
  unread: Unread[];
}

export const confidenceOf = (certain: unknown): Confidence => (certain ? "certain" : "likely");
