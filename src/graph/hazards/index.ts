// Findings of `audit` that no edge of one object shows: ownerReferences, rules and webhooks that are set up wrongly.
// A new check is a file here, a line in this list, a code in codes.ts and its meaning in src/reference/findings.ts.
import type { Graph } from "../../model/graph.ts";
import { cascadeMissed } from "./cascade-missed.ts";
import { controllerInRelease } from "./controller-in-release.ts";
import { crdAsOwner } from "./crd-as-owner.ts";
import { crdTakesData } from "./crd-takes-data.ts";
import type { Hazard } from "./hazard.ts";
import { namespacedOwner } from "./namespaced-owner.ts";
import { needlessFinalizer } from "./needless-finalizer.ts";
import { operatorNotRunning } from "./operator-not-running.ts";
import { ownerCycle } from "./owner-cycle.ts";
import { ownerGone } from "./owner-gone.ts";
import { ownerInOtherNamespace } from "./owner-in-other-namespace.ts";
import { ownerNotServed } from "./owner-not-served.ts";
import { protectionHazards } from "./protections.ts";
import { ruleCycle } from "./rule-cycle.ts";
import { ruleDeadlock } from "./rule-deadlock.ts";
import { ruleMisleading } from "./rule-misleading.ts";
import { ruleNotReady } from "./rule-not-ready.ts";
import { ruleTooLate } from "./rule-too-late.ts";
import { staleOwnerUid } from "./stale-owner-uid.ts";
import { deadWebhooks, webhookGuardsItself } from "./webhooks.ts";
import { controllerInChart, crdInRelease, namespaceInRelease, serverInRelease } from "./release-uninstall.ts";

export const MISCONFIGURATIONS: readonly ((graph: Graph) => Iterable<Hazard>)[] = [
  cascadeMissed,
  controllerInChart,
  controllerInRelease,
  crdAsOwner,
  crdInRelease,
  crdTakesData,
  deadWebhooks,
  namespacedOwner,
  namespaceInRelease,
  needlessFinalizer,
  operatorNotRunning,
  ownerCycle,
  ownerGone,
  ownerInOtherNamespace,
  ownerNotServed,
  protectionHazards,
  ruleCycle,
  ruleDeadlock,
  ruleMisleading,
  ruleNotReady,
  ruleTooLate,
  serverInRelease,
  staleOwnerUid,
  webhookGuardsItself,
];
