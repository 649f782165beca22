import { apiUnavailable } from "./checks/api-unavailable.ts";
import { cascadeMissed } from "./checks/cascade-missed.ts";
import { claimHeldByFinishedPod } from "./checks/claim-held-by-finished-pod.ts";
import { controllerNotRunning } from "./checks/controller-down.ts";
import { controllerInNamespace } from "./checks/controller-in-namespace.ts";
import { controllerInRelease } from "./checks/controller-in-release.ts";
import { controllerMissing } from "./checks/controller-missing.ts";
import { controllerUnknown } from "./checks/controller-unknown.ts";
import { conversionUnavailable } from "./checks/conversion-unavailable.ts";
import { crdAsOwner } from "./checks/crd-as-owner.ts";
import { crdTakesData } from "./checks/crd-takes-data.ts";
import { credentialsInNamespace } from "./checks/credentials-in-namespace.ts";
import { credentialsMissing } from "./checks/credentials-missing.ts";
import { namespaceLeftover } from "./checks/namespace-leftover.ts";
import { namespaceNotSwept } from "./checks/namespace-not-swept.ts";
import { namespacedOwner } from "./checks/namespaced-owner.ts";
import { needlessFinalizer } from "./checks/needless-finalizer.ts";
import { nodeLost } from "./checks/node-lost.ts";
import { operatorNotRunning } from "./checks/operator-not-running.ts";
import { ownerCycle } from "./checks/owner-cycle.ts";
import { ownerGone } from "./checks/owner-gone.ts";
import { ownerInOtherNamespace } from "./checks/owner-in-other-namespace.ts";
import { ownerNotServed } from "./checks/owner-not-served.ts";
import { rightsInNamespace } from "./checks/rights-in-namespace.ts";
import { rightsLacking } from "./checks/rights-missing.ts";
import { ruleCycle } from "./checks/rule-cycle.ts";
import { ruleDeadlock } from "./checks/rule-deadlock.ts";
import { ruleMissing } from "./checks/rule-missing.ts";
import { ruleNotReady } from "./checks/rule-not-ready.ts";
import { ruleTooLate } from "./checks/rule-too-late.ts";
import { staleOwnerUid } from "./checks/stale-owner-uid.ts";
import { webhookGuardsItself } from "./checks/webhook-guards-itself.ts";
import { webhookUnavailable } from "./checks/webhook-unavailable.ts";
import type { Check } from "./hazard.ts";

/** A new check is a file in `checks/`, a line here, a code in `codes.ts` and a section in docs/audit.md. */
export const CHECKS: readonly Check[] = [
  apiUnavailable,
  cascadeMissed,
  claimHeldByFinishedPod,
  controllerNotRunning,
  controllerInNamespace,
  controllerInRelease,
  controllerMissing,
  controllerUnknown,
  conversionUnavailable,
  crdAsOwner,
  crdTakesData,
  credentialsInNamespace,
  credentialsMissing,
  namespaceLeftover,
  namespaceNotSwept,
  namespacedOwner,
  needlessFinalizer,
  nodeLost,
  operatorNotRunning,
  ownerCycle,
  ownerGone,
  ownerInOtherNamespace,
  ownerNotServed,
  rightsInNamespace,
  rightsLacking,
  ruleCycle,
  ruleDeadlock,
  ruleMissing,
  ruleNotReady,
  ruleTooLate,
  staleOwnerUid,
  webhookGuardsItself,
  webhookUnavailable,
];
