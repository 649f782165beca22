/**
 * `error`: something is broken already, and an ordinary delete will hang, leak or destroy.
 * `warning`: only a particular delete, such as that of a namespace, does harm.
 */
export type Severity = "error" | "warning";

/** Every finding, in the order of the report: what harms most comes first. */
export const SEVERITIES = {
  CleanupUnsafe: "error",
  StaleOwnerUID: "error",
  OwnerInOtherNamespace: "error",
  APIUnavailable: "error",
  WebhookUnavailable: "error",
  ConversionUnavailable: "error",
  NamespaceLeftover: "error",
  NamespaceNotSwept: "error",
  NodeLost: "error",
  ControllerMissing: "error",
  ControllerDown: "error",
  RightsMissing: "error",
  OperatorNotRunning: "error",
  RuleMissing: "error",
  RuleNotReady: "error",
  ProtectionNotReady: "error",
  RuleDeadlock: "error",
  NamespacedOwner: "error",
  OwnerNotServed: "error",
  OwnerCycle: "error",
  ControllerInNamespace: "warning",
  RightsInNamespace: "warning",
  CredentialsInNamespace: "warning",
  CredentialsMissing: "warning",
  ControllerInRelease: "warning",
  CRDInRelease: "warning",
  NamespaceInRelease: "warning",
  ServerInRelease: "warning",
  WebhookGuardsItself: "warning",
  CRDTakesData: "warning",
  CRDAsOwner: "warning",
  ControllerUnknown: "warning",
  ControllerPaused: "warning",
  InUse: "warning",
  VolumeNotReclaimed: "warning",
  ExpiryNotEnforced: "warning",
  NeedlessFinalizer: "warning",
  OwnerGone: "warning",
  ClaimHeldByFinishedPod: "warning",
  ProtectionCoversNothing: "warning",
  RuleMisleading: "warning",
  RuleCycle: "warning",
  RuleTooLate: "warning",
  ProfileInvalid: "warning",
} as const satisfies Record<string, Severity>;

export type FindingCode = keyof typeof SEVERITIES;

export const FINDING_CODES = Object.keys(SEVERITIES) as FindingCode[];

export function codeCalled(word: string): FindingCode | undefined {
  return FINDING_CODES.find((code) => code.toLowerCase() === word.trim().toLowerCase());
}
