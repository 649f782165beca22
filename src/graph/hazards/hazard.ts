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
  /** The other objects involved. A Ref without a uid names a missing object. */
  related?: readonly Ref[];
  /** Hazards with the same code and the same `likeness` are shown together. Default: the message. */
  likeness?: string;
  /** For a hazard on a cluster-scoped object, whether the hazard affects deletions in this namespace. */
  reaches?: (namespace: string) => boolean;
  /** The rule entries that together would prevent the hazard. */
  safeguards?: Safeguard[];
}

/** One entry of a DeletionRule, for one target. */
export interface Safeguard {
  target: Ref;
  dependent: DependentSpec;
}
