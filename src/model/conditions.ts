import { isRecord, type KubeObject } from "./object.ts";
import { childAt, elementsOf, textOf } from "./path.ts";

/** A status condition. A field that the object leaves out is `""`. */
export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime: string;
}

/** A custom resource may hold anything under `status.conditions`, so nothing about its shape is assumed. */
export function conditionsOf(object: KubeObject): Condition[] {
  return elementsOf(childAt(childAt(object, "status"), "conditions"))
    .filter(isRecord)
    .map((condition) => ({
      type: textOf(condition.type) ?? "",
      status: textOf(condition.status) ?? "",
      reason: textOf(condition.reason) ?? "",
      message: textOf(condition.message) ?? "",
      lastTransitionTime: textOf(condition.lastTransitionTime) ?? "",
    }));
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return conditionsOf(object).find((condition) => condition.type === type);
}

/** `Ready=False (Reason): message`. */
export function formatCondition({ type, status, reason, message }: Condition): string {
  return `${type}${status && `=${status}`}${reason && ` (${reason})`}${message && `: ${message}`}`;
}

/** A condition of our own resources, in which every field is filled in. */
export interface WrittenCondition extends Condition {
  observedGeneration?: number;
}
