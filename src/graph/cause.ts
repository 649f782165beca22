import type { Ref } from "../model/object.ts";

export type Confidence = "certain" | "likely";

/** Why a deletion has not finished, or would not. The JSON of `why` and of `plan`'s `stuck`. */
export interface Cause {
  code: string;
  /** What someone must act on. Without a uid, it is needed and missing. */
  culprit: Ref;
  /** From the object asked about to the culprit. */
  chain: Ref[];
  confidence: Confidence;
  evidence: string[];
  remedy: string;
}
