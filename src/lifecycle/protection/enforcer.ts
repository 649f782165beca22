import type { ProtectionCounts, StoredProtection } from "../../model/protection/spec.ts";

/** A Protection's `Ready` condition and counts. */
export interface ProtectionReport extends ProtectionCounts {
  ready: boolean;
  reason: string;
  message: string;
}

/**
 * Enforces the Protections that have one value of `onDelete`. The calls for one Protection come one at a time, and a
 * call that throws is repeated. An enforcer is given a function that wakes a Protection by name, to be called again.
 */
export interface ProtectionEnforcer {
  /** Called for a live Protection whenever it changes or is woken. Undefined leaves its status as it is. */
  enforce(protection: StoredProtection, signal: AbortSignal): Promise<ProtectionReport | undefined>;
  /**
   * With this method, a Protection gets a finalizer before its first `enforce`. It is called in place of `enforce` once the
   * Protection is deleted, and gives what the withdrawal still waits for, or undefined to remove the finalizer.
   */
  withdraw?(protection: StoredProtection, signal: AbortSignal): Promise<string | undefined>;
  /** The Protection is gone, or has moved to another operator's shard. */
  forget(protection: StoredProtection): void | Promise<void>;
}

/** What to add to the message of a Protection for which the operator lacks a right. */
export const roleAdvice = (name: string) =>
  `The operator needs the roles that this prints: kubectl get protection ${name} -o yaml | lastrites rbac -f -`;
