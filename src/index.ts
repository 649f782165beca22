// Controllers
export { Manager, type ManagerOptions } from "./lifecycle/manager.ts";
export { notYet, type NotYet } from "./lifecycle/controller/index.ts";
export type { Cache, Controller, ControllerOptions, WatchOptions } from "./lifecycle/controller/index.ts";
export type { ApplyContext, CleanupStep, Context } from "./lifecycle/controller/index.ts";
export type { Children } from "./lifecycle/children/index.ts";
export type { ConditionUpdate } from "./lifecycle/status.ts";
export type { LeaderElectionOptions } from "./runtime/leader.ts";
export type { Logger } from "./runtime/logger.ts";
export type { Observer } from "./runtime/observer.ts";

// Rules
export type {
  Enforcement,
  EnforceOptions,
  RuleDefinition,
  RuleStatus,
  RuleStore,
} from "./lifecycle/rules/enforcement.ts";

// Bundles
export { syncBundle, type BundleOptions } from "./lifecycle/bundle/sync.ts";
export { BundleError, type BundleEntry, type BundleReport } from "./lifecycle/bundle/report.ts";
export { readManifests, type LoadedManifest, type ReadManifestsOptions } from "./kube/manifests/read.ts";

// Mirrors
export type { Mirroring, MirroringStatus, MirrorOptions, MirrorStore } from "./lifecycle/mirror/options.ts";

// With no manager
export { deleteFarChildren, syncChildren } from "./lifecycle/children/standalone.ts";
export { addFinalizer, removeFinalizer } from "./lifecycle/finalizer.ts";

// The cluster
export { connect } from "./lifecycle/connect.ts";
export type { Client } from "./kube/client.ts";
export { defineKind, type Kind, type KubeObject, type Manifest, type Ref, type Stored } from "./model/object.ts";
export type { LabelSelector } from "./model/selector.ts";
export { ApiError } from "./kube/errors.ts";
export { LastritesError } from "./model/errors.ts";
