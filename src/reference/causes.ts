import type { CauseCode, ForecastCode } from "../graph/codes.ts";

/** `culprit` is left out where it is the held object itself. `related` says what the cause's field of that name holds. */
type CauseMeaning = [meaning: string, culprit?: string, related?: string];

export const CAUSE_MEANINGS: Record<CauseCode, CauseMeaning> = {
  UnintendedDeletion: [
    "The garbage collector deleted the object over a stale uid or an owner in another namespace.",
    undefined,
    "a claim's volume",
  ],
  CleanupUnsafe: [
    "The object went with its namespace or CRD, and its pending cleanup would delete live objects elsewhere.",
    undefined,
    "those objects",
  ],
  NamespaceForced: ["The object outlived a namespace that was forced away, and cannot be updated.", "the Namespace"],
  WebhookUnavailable: ["A webhook that fails closed does not answer.", "its configuration", "its Service"],
  ConversionUnavailable: ["The kind's conversion webhook does not answer.", "the CRD", "its Service"],
  APIUnavailable: [
    "An aggregated API is down, which holds every terminating namespace.",
    "the APIService",
    "its Service",
  ],
  WebhookDenies: ["A webhook refuses the deletion, or puts a finalizer back.", "its configuration"],
  PolicyDenies: ["A ValidatingAdmissionPolicy refuses the deletion.", "the policy", "its binding"],
  WaitCycle: ["Objects wait for each other.", "the last of them", "all of them"],
  NodeLost: ["A pod's node is not ready, so nobody confirms that the pod stopped.", "the Node"],
  NodeMissing: ["A pod's node no longer exists.", "the Node"],
  ControllerScaledDown: ["The finalizer's controller has no replicas.", "its workload"],
  ControllerMissing: [
    "The controller is gone, or the finalizer is `kubernetes`, which nothing removes from `metadata.finalizers`.",
    "the controller's workload, if any",
  ],
  RightsMissing: [
    "RBAC does not let the controller finish.",
    "the binding or role",
    "the ServiceAccount and a sufficient role",
  ],
  DependencyMissing: ["The cleanup needs an object that was deleted first.", "that object"],
  ControllerUnhealthy: ["The controller crashes, cannot start or is not ready.", "its workload"],
  ControllerPaused: ["An annotation or field pauses the controller.", "the marked object"],
  ApprovalMissing: ["Argo CD waits for a person's approval.", "the Application", "the objects to approve"],
  CleanupCannotCreate: ["The cleanup has to create an object in a terminating namespace.", undefined, "that object"],
  OwnerUnresolvable: [
    "An ownerReference names a kind or version that is not served, or a namespaced owner from cluster scope.",
    "the dependent",
  ],
  ClaimHeldByFinishedPod: ["A finished pod still names the claim.", "the Job or pod", "the volume"],
  ClaimInUse: ["A pod mounts the claim.", "the pod", "the volume and workload"],
  VolumeBound: ["The volume's claim has not been deleted.", "the claim"],
  VolumeAttached: ["The volume is attached to a node.", "the VolumeAttachment", "the Node"],
  RuleHolds: ["A DeletionRule waits for a live dependent.", "the dependent", "the rule"],
  RuleUndecided: ["The rule is invalid, suspended, gone or unable to read a kind.", "the rule"],
  MirrorHolds: ["A Mirror waits for its copy, needs this kubeconfig, or cannot reach its hub.", "the source or Mirror"],
  InUse: ["A controller keeps the object while another object uses it.", "that user"],
  EvictionRefused: ["A PodDisruptionBudget stops a node from being drained.", "the budget"],
  CleanupFailing: ["The controller reports an error."],
  ControllerWaiting: ["The controller says that its cleanup waits, and has had 30 seconds or raised a warning."],
  UninstallUnfinished: [
    "`helm uninstall` waits for a hook, was interrupted, or failed.",
    "the hook or the release's record",
  ],
  JobGone: ["A pod keeps the Job tracking finalizer, and has no Job."],
  PodNotStopping: ["The node is ready, and the pod is long past its grace period.", "the Node"],
  NamespaceNotSwept: ["A Namespace's `spec.finalizers` lacks `kubernetes`, so nothing empties it."],
  NamespaceFinalizer: ["A Namespace's `spec.finalizers` has somebody else's entry."],
  VolumeNotReclaimed: ["The provisioner has not deleted a released or unused volume.", "the volume"],
  ControllerUnknown: ["No controller for the finalizer can be seen. It may run outside the cluster."],
  ControllerSilent: ["The controller runs, has had 30 seconds, and reports neither an error nor a wait."],
  SweepFailing: ["Kubernetes reports another error in emptying a namespace or CRD."],
  Unreadable: ["What holds the object could not be read.", "the last readable object"],
  KubernetesBehind: ["Nothing holds the object, and Kubernetes has not acted for 90 seconds."],
  Recreated: ["The object's owner has created it again. It is not stuck.", "the owner"],
  InProgress: ["The deletion is under way. It is not stuck."],
};

export const FORECAST_MEANINGS: Record<ForecastCode, string> = {
  ControllerDeleted: "The same delete removes the controller that a finalizer needs.",
  RightsDeleted: "It removes that controller's role or binding.",
  DependencyDeleted: "It removes the controller's ServiceAccount, mounts or credentials.",
  WebhookDeleted: "It removes the server of a webhook that checks the deletion and fails closed.",
  APIServerDeleted: "It removes the server of an APIService.",
  DependentRemains: "An object that is waited for may never be deleted.",
  Forbidden: "The API server refuses the delete.",
};
