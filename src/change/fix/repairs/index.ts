// The repairs of `fix`. Each file here turns a cause that `why` found into steps, or into a reason to stop.
// The table below gives the repair for every cause code.
import type { CauseCode } from "../../../graph/codes.ts";
import type { Repair } from "../step.ts";
import { removeApiService } from "./api-service.ts";
import { startController, unpause, wakeThenSkip } from "./controller.ts";
import { avoidConversion } from "./conversion.ts";
import { breakCycle } from "./cycle.ts";
import { deleteFinishedPod } from "./finished-pod.ts";
import { recreateNamespace } from "./forced-namespace.ts";
import { actForKubernetes, retrySweep } from "./kubernetes.ts";
import { lendRole } from "./loan.ts";
import { removeSpecFinalizer, resumeSweep } from "./namespace-finalizers.ts";
import { saveUnintended } from "./rebind.ts";
import { mendReferences } from "./reference.ts";
import { releaseFromJob, skipCleanup } from "./skip.ts";
import { keepWhatIsAlive } from "./unsafe-cleanup.ts";
import { removeWebhook } from "./webhook.ts";

const stop =
  (reason: string): Repair =>
  () => [reason];
const nothing: Repair = () => [];

const MAY_BE_ALIVE = "the machine may be alive, and removing its pod could leave two writers on one volume";

/** What `fix` does about each cause. */
export const REPAIRS: Record<CauseCode, Repair> = {
  UnintendedDeletion: saveUnintended,
  CleanupUnsafe: keepWhatIsAlive,
  NamespaceForced: recreateNamespace,
  WebhookUnavailable: removeWebhook,
  ConversionUnavailable: avoidConversion,
  APIUnavailable: removeApiService,
  WebhookDenies: stop("the webhook works, and its refusal is somebody's decision"),
  PolicyDenies: stop("the policy works, and its refusal is somebody's decision"),
  WaitCycle: breakCycle,
  NodeLost: stop(MAY_BE_ALIVE),
  NodeMissing: stop(MAY_BE_ALIVE),
  ControllerScaledDown: startController,
  ControllerMissing: skipCleanup,
  RightsMissing: lendRole,
  DependencyMissing: skipCleanup,
  ControllerUnhealthy: stop("the controller is installed, so its cleanup can still run and is not skipped"),
  ControllerPaused: unpause,
  CleanupCannotCreate: skipCleanup,
  ApprovalMissing: stop("somebody asked for a person to approve this deletion, and that is for you to decide"),
  OwnerUnresolvable: mendReferences,
  ClaimHeldByFinishedPod: deleteFinishedPod,
  ClaimInUse: stop("a pod may be writing to the volume, and when to stop it is for you to decide"),
  VolumeBound: stop("the finalizer guards a claim that nobody has deleted"),
  VolumeAttached: stop("a machine may be writing to the disk, and detaching it could corrupt the data"),
  RuleHolds: stop("the rule guards an object that still exists"),
  RuleUndecided: stop("the finalizer is a guard, and without a working rule it cannot be told what it guards"),
  MirrorHolds: stop("the finalizer guards something in another cluster, which cannot be seen from here"),
  InUse: stop("the finalizer guards an object that still exists"),
  EvictionRefused: stop("the budget works, and whether its pods may be disrupted is for you to decide"),
  CleanupFailing: wakeThenSkip,
  ControllerWaiting: stop("the controller is running and has not finished, so its cleanup is not skipped"),
  UninstallUnfinished: stop("only Helm can run the release's hooks and finish its uninstall"),
  JobGone: releaseFromJob,
  PodNotStopping: stop("its containers may still run, and removing the pod could leave two writers on one volume"),
  NamespaceNotSwept: resumeSweep,
  NamespaceFinalizer: removeSpecFinalizer,
  VolumeNotReclaimed: stop("only its provisioner can delete the disk, and without the volume nothing would record it"),
  ControllerUnknown: skipCleanup,
  ControllerSilent: wakeThenSkip,
  SweepFailing: retrySweep,
  Unreadable: stop("what cannot be seen cannot be repaired"),
  KubernetesBehind: actForKubernetes,
  Recreated: nothing,
  InProgress: nothing,
};
