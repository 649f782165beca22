import type { FixOutcome } from "../change/fix/report.ts";
import type { RepairAction } from "../change/fix/step.ts";

/** `force` is true for an action that always needs `--force`, or else says when it does. */
export const REPAIR_MEANINGS: Record<RepairAction, [meaning: string, force: boolean | string]> = {
  RetainVolume: ["Sets a volume's reclaim policy to `Retain`.", false],
  EndLoan: ["Deletes a binding that `LendRole` left.", false],
  RecreateNamespace: ["Creates a namespace that was forced away.", "if pods would start"],
  BreakCycle: ["Sets `blockOwnerDeletion: false` on one reference.", false],
  MendReference: ["Corrects or drops an ownerReference.", "if a Secret or an object with finalizers then goes"],
  DeleteFinishedPod: [
    "Deletes a finished pod that holds a claim.",
    "if it is marked to be kept, or data may go with it",
  ],
  DeleteInStoredVersion: ["Deletes instances in the version that needs no conversion.", false],
  DeleteDependent: [
    "Deletes a dependent in the garbage collector's place.",
    "for an unresolvable owner, or if a Secret or an object with finalizers goes",
  ],
  StartController: ["Scales a controller to one replica.", "if the controller is a guess, or its cleanups may do harm"],
  WakeController: ["Annotates the object, and gives its controller ten seconds.", false],
  RemoveWebhook: ["Takes dead webhooks out of their configuration.", true],
  RemoveAPIService: ["Deletes an APIService that has no ready endpoint.", true],
  StopConversion: ["Turns conversion off, if every instance is being deleted.", true],
  LendRole: ["Binds a controller to its role until it has cleaned up.", true],
  Unpause: ["Removes the annotation that pauses the object.", true],
  ResumeSweep: ["Puts `kubernetes` back in `spec.finalizers`.", "if the namespace has contents"],
  RebindClaim: ["Stops a claim's Deployments, binds a new claim to the volume, and starts them again.", true],
  UseWayOut: ["Applies the `wayOut` of the controller's profile.", true],
  RemoveFinalizer: ["Removes one named finalizer, which skips its cleanup.", "except for `JobGone`"],
  DeleteNamespace: ["Deletes a recreated namespace, unless someone has moved in.", true],
  WakeNamespace: ["Annotates a namespace so that Kubernetes sweeps it again.", false],
};

export const OUTCOME_MEANINGS: Record<FixOutcome, string> = {
  Repaired: "The object has gone.",
  NotStuck: "There was nothing to repair.",
  Failed: "An error or interrupt stopped the repair.",
  Planned: "There are steps, and `--apply` was not given.",
  NeedsForce: "The next step needs `--force`, or came to light after that was given.",
  Held: "What remains is for a person to mend, or is outside `--cause`.",
  Changed: "The evidence for a step changed before it was taken.",
  TimedOut: "The object has not gone in time.",
};
