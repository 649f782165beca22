// Controllers
export { Manager } from "./lifecycle/manager.ts";
export type { EndpointOptions, ManagerOptions } from "./lifecycle/manager-options.ts";
export { notYet, PermanentError, requeueAfter, type NotYet, type Requeue } from "./lifecycle/controller/index.ts";
export type { Cache, Controller, ControllerOptions, WatchOptions } from "./lifecycle/controller/index.ts";
export type { ApplyContext, CleanupStep, Context } from "./lifecycle/controller/index.ts";
export type { Children } from "./lifecycle/children/index.ts";
export type { ConditionUpdate, StatusFields } from "./lifecycle/status.ts";
export type { LeaderElectionOptions } from "./runtime/leader.ts";
export type { Logger } from "./runtime/logger.ts";
export type { Observer } from "./runtime/observer.ts";
export type {
  ChildList,
  LiveChild,
  LiveChildrenResult,
  SyncChildrenOptions,
  SyncChildrenResult,
} from "./lifecycle/children/sync.ts";
export type { ObjectKey } from "./lifecycle/controller/cache.ts";
export type { Cleanup } from "./lifecycle/controller/options.ts";
export type { EventNote } from "./runtime/events.ts";
export type { UpdateFilter, UpdateTest } from "./lifecycle/controller/filter.ts";
export type { RetiredChildren } from "./lifecycle/children/retired.ts";
export type { AdoptPolicy } from "./lifecycle/children/apply.ts";

// Rules
export type {
  Enforcement,
  EnforceOptions,
  RuleDefinition,
  RuleRecord,
  RuleStatus,
  RuleStore,
} from "./lifecycle/rules/enforcement.ts";
export type { ConditionSpec } from "./model/rules/condition.ts";
export type {
  DependentMatch,
  DependentSpec,
  HeldTarget,
  RulePreview,
  RuleSpec,
  TargetScope,
} from "./model/rules/spec.ts";

// Bundles
export {
  BundleError,
  syncBundle,
  type BundleEntry,
  type BundleOptions,
  type BundleReport,
} from "./lifecycle/bundle/index.ts";
export { readManifests, type LoadedManifest, type ReadManifestsOptions } from "./kube/manifests/read.ts";
export type { BundleInput } from "./lifecycle/bundle/shipped.ts";
export type { FailOn } from "./change/fail-on.ts";
export type { Unread } from "./model/kinds.ts";
export type { VolumeDetails } from "./model/volumes.ts";

// Mirrors
export type {
  Mirroring,
  MirroringStatus,
  MirrorOptions,
  MirrorStore,
  MirrorWithdrawal,
} from "./lifecycle/mirror/options.ts";
export type { CompanionState, MirrorCounts, MirrorRecord, SecretKeyRef, SourceNote } from "./model/mirror.ts";

// With no manager
export { deleteFarChildren, syncChildren, type ChildrenOptions } from "./lifecycle/children/standalone.ts";
export { addFinalizer, removeFinalizer, type ObjectLike } from "./lifecycle/finalizer.ts";

// The cluster
export { connect } from "./lifecycle/connect.ts";
export type {
  Client,
  ClientOptions,
  DeleteOptions,
  DeleteOutcome,
  ListOptions,
  Patch,
  ReadOptions,
  WriteOptions,
} from "./kube/client.ts";
export {
  defineKind,
  type Kind,
  type KubeObject,
  type ManagedFieldsEntry,
  type Manifest,
  type ObjectMeta,
  type OwnerReference,
  type Ref,
  type Serialized,
  type Stored,
} from "./model/object.ts";
export type { LabelSelector } from "./model/selector.ts";
export { ApiError, type ApiStatus } from "./kube/errors.ts";
export { LastritesError } from "./model/errors.ts";
export type { ConnectionOverrides } from "./kube/config/kubeconfig.ts";
export type { KubeConfigLike } from "./kube/config/client-node.ts";
export type { TypedRef } from "./kube/arguments.ts";
export type { Propagation, RequestedPropagation } from "./model/marks.ts";
