import { refOf } from "../../../model/object.ts";
import { MISPLACED_SWEEP, SWEEP_FINALIZER } from "../../../model/propagation.ts";
import type { FinalizerCheck } from "../finding.ts";

export const misplacedSweep: FinalizerCheck = (_, object, finalizer) =>
  finalizer === SWEEP_FINALIZER ? [{ ...MISPLACED_SWEEP, object, culprit: refOf(object), confidence: "certain" }] : [];
