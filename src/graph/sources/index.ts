// One file for each fact about deletion. To add a fact, write a `Source` (see ../edges.ts) and list it here.
import type { Source } from "../edges.ts";
import { admission } from "./admission.ts";
import { aggregatedApi } from "./aggregated-api.ts";
import { claimProtection } from "./claim-protection.ts";
import { companionObjects } from "./companion-objects.ts";
import { controllerReports } from "./controller-reports.ts";
import { conventions } from "./conventions/index.ts";
import { conversionWebhook } from "./conversion-webhook.ts";
import { crdCleanup } from "./crd-cleanup.ts";
import { deletionRules } from "./deletion-rules.ts";
import { finalizerController } from "./finalizer-controller.ts";
import { forcedNamespace } from "./forced-namespace.ts";
import { garbageCollector } from "./garbage-collector.ts";
import { inUseGuard } from "./in-use-guard.ts";
import { inventories } from "./inventories/source.ts";
import { jobTracking } from "./job-tracking.ts";
import { keepMarks } from "./keep-marks.ts";
import { kubelet } from "./kubelet.ts";
import { libraryChildren } from "./library-children.ts";
import { libraryCleanup } from "./library-cleanup.ts";
import { loadBalancer } from "./load-balancer.ts";
import { mirrors } from "./mirrors.ts";
import { namedDependencies } from "./named-dependencies.ts";
import { namespaceFinalizerList } from "./namespace-finalizers.ts";
import { namespaceSweep } from "./namespace-sweep.ts";
import { profiles } from "./profiles.ts";
import { podGroup } from "./pod-group.ts";
import { podReferences } from "./pod-references.ts";
import { pointers } from "./pointers.ts";
import { protections } from "./protections.ts";
import { recreation } from "./recreation.ts";
import { resourceClaim } from "./resource-claim.ts";
import { rulePolicies } from "./rule-policies.ts";
import { serviceCidr } from "./service-cidr.ts";
import { silentController } from "./silent-controller.ts";
import { unintendedDeletion } from "./unintended-deletion.ts";
import { volumeAttachments } from "./volume-attachments.ts";
import { volumeAttributesClass } from "./volume-attributes-class.ts";
import { volumeProtection } from "./volume-protection.ts";
import { volumeReclaim } from "./volume-reclaim.ts";
import { volumeRetention } from "./volume-retention.ts";
import { putBackByDeployer } from "./inventories/put-back.ts";
import { statefulSetClaims } from "./statefulset-claims.ts";
import { unfinishedUninstall } from "./unfinished-uninstall.ts";

/** The order matters for `overdue`, where the first answer counts, and for the order of a report's lines. */
export const SOURCES: readonly Source[] = [
  unintendedDeletion,
  forcedNamespace,
  namespaceSweep,
  namespaceFinalizerList,
  aggregatedApi,
  conversionWebhook,
  inventories,
  putBackByDeployer,
  unfinishedUninstall,
  statefulSetClaims,
  keepMarks,
  garbageCollector,
  crdCleanup,
  admission,
  kubelet,
  jobTracking,
  claimProtection,
  volumeProtection,
  volumeReclaim,
  volumeRetention,
  volumeAttachments,
  volumeAttributesClass,
  resourceClaim,
  podGroup,
  serviceCidr,
  companionObjects,
  recreation,
  libraryChildren,
  finalizerController,
  deletionRules,
  rulePolicies,
  protections,
  mirrors,
  profiles,
  controllerReports,
  libraryCleanup,
  namedDependencies,
  inUseGuard,
  conventions,
  silentController,
  podReferences,
  pointers,
  loadBalancer,
];
