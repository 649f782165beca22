/** Every cause, the most actionable first: what must be done before anything else can help stands above it. */
export const CODES = [
  "UnintendedDeletion",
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
  "CleanupFailing",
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

export type Code = (typeof CODES)[number];

/** Whether someone has to act. The others describe Kubernetes working as it should. */
export function isFault(code: Code): boolean {
  return code !== "InProgress" && code !== "Recreated";
}

/** What is said for want of anything better, and so gives way to a cause that was really found. */
export function isLastResort(code: Code): boolean {
  return ["InProgress", "KubernetesBehind", "ControllerSilent", "SweepFailing", "JobGone"].includes(code);
}
