/** Every cause, the most actionable first: what must be done before anything else can help stands above it. */
export const CAUSE_CODES = [
  "UnintendedDeletion",
  "CleanupUnsafe",
  "NamespaceForced",
  "WebhookUnavailable",
  "ConversionUnavailable",
  "APIUnavailable",
  "WebhookDenies",
  "PolicyDenies",
  "WaitCycle",
  "NodeLost",
  "NodeMissing",
  "ControllerScaledDown",
  "ControllerMissing",
  "RightsMissing",
  "DependencyMissing",
  "ControllerUnhealthy",
  "ControllerPaused",
  "ApprovalMissing",
  "CleanupCannotCreate",
  "OwnerUnresolvable",
  "ClaimHeldByFinishedPod",
  "ClaimInUse",
  "VolumeBound",
  "VolumeAttached",
  "RuleHolds",
  "RuleUndecided",
  "MirrorHolds",
  "InUse",
  "EvictionRefused",
  "CleanupFailing",
  "ControllerWaiting",
  "UninstallUnfinished",
  "JobGone",
  "PodNotStopping",
  "NamespaceNotSwept",
  "NamespaceFinalizer",
  "VolumeNotReclaimed",
  "ControllerUnknown",
  "ControllerSilent",
  "SweepFailing",
  "Unreadable",
  "KubernetesBehind",
  "Recreated",
  "InProgress",
] as const;

export type CauseCode = (typeof CAUSE_CODES)[number];

/** Causes that exist only before a delete, so that `plan` gives them and `why` does not. */
export type ForecastCode =
  | "ControllerDeleted"
  | "RightsDeleted"
  | "DependencyDeleted"
  | "WebhookDeleted"
  | "APIServerDeleted"
  | "DependentRemains"
  | "Forbidden";

export function isCauseCode(code: string): code is CauseCode {
  return (CAUSE_CODES as readonly string[]).includes(code);
}

/** Whether someone has to act. The others describe Kubernetes working as it should. */
export function isFault(code: CauseCode): boolean {
  return code !== "InProgress" && code !== "Recreated";
}

/** What is said for want of anything better, and so gives way to a cause that was really found. */
export function isLastResort(code: CauseCode): boolean {
  return ["InProgress", "KubernetesBehind", "ControllerSilent", "SweepFailing", "JobGone"].includes(code);
}
