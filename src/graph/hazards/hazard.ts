import type { KubeObject, Ref } from "../../model/object.ts";
import type { DependentSpec } from "../../model/rules/spec.ts";
import type { Confidence } from "../problem.ts";
import type { FindingCode } from "./codes.ts";

/** What a check finds. */
export interface Hazard {
  code: FindingCode;
  object: KubeObject | Ref;
  /** Speaks of the object as "it", so that many objects can share one message. */
  message: string;
  remedy: string;
  /** Default: `certain`. */
  confidence?: Confidence;
  /** The other objects involved. One without a uid is missing. */
  related?: readonly Ref[];
  /** Hazards of one code that share this are shown together. Default: the message. */
  likeness?: string;
  /** For a cluster-scoped object, whether it bears on deletions in a namespace. */
  reaches?: (namespace: string) => boolean;
  /** Together, these would prevent it. */
  safeguards?: Safeguard[];
}

/** One entry of a DeletionRule, for one target. */
export interface Safeguard {
  target: Ref;
  dependent: DependentSpec;
}
