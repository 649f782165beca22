// Controllers
export { Manager, type ManagerOptions } from "./lifecycle/manager.ts";
export { notYet, type NotYet } from "./lifecycle/controller/not-yet.ts";
export type { Controller } from "./lifecycle/controller/controller.ts";
export type { ApplyContext, CleanupStep, Context, ControllerOptions } from "./lifecycle/controller/options.ts";
export type { Children } from "./lifecycle/children/sync.ts";
export type { Cache } from "./lifecycle/controller/cache.ts";
export type { WatchOptions } from "./lifecycle/controller/watch.ts";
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
export { deleteFarChildren, syncChildren } from "./lifecycle/children/alone.ts";
export { addFinalizer, removeFinalizer } from "./lifecycle/finalizer.ts";

// The cluster
export { connect } from "./lifecycle/connect.ts";
export type { Client } from "./kube/client.ts";
export { defineKind, type Kind, type KubeObject, type Manifest, type Ref, type Stored } from "./model/object.ts";
export type { LabelSelector } from "./model/selector.ts";
export { ApiError } from "./kube/errors.ts";
export { LastritesError } from "./model/errors.ts";
