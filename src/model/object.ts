import { sample } from "./words.ts";

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: object;
}

/** Metadata as the API server returns it. */
export interface ObjectMeta {
  name: string;
  generateName?: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

/** An object that is in a cluster. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** An object to write. Every field is optional, so that the models of `@kubernetes/client-node` fit. */
export interface Manifest {
  apiVersion?: string;
  kind?: string;
  metadata?: {
    name?: string;
    /** For `client.create`, in place of `name`: a prefix to which the server adds a random suffix. */
    generateName?: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
    ownerReferences?: OwnerReference[];
  };
}

export type Serialized<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Serialized<T[K]> } : T;

/** A `T` as it is read from a cluster: its metadata is filled in, and times are strings. */
export type Stored<T> = KubeObject & Serialized<Omit<T, keyof KubeObject>>;

declare const shape: unique symbol;

/** Names a kind. `T` exists only for the compiler: it is the type of the objects. */
export interface Kind<T = unknown> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly [shape]?: T;
}

/** Ties a kind to the type of its objects: `defineKind<V1Secret>("v1", "Secret")`. */
export function defineKind<T>(apiVersion: string, kind: string): Kind<T> {
  return { apiVersion, kind };
}

/** Names an object. A Ref without a uid names an object that is missing or not yet created. */
export interface Ref {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

export function refOf({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject): Ref {
  return { apiVersion, kind, ...(namespace && { namespace }), name, ...(uid && { uid }) };
}

export function asRef(object: KubeObject | Ref): Ref {
  return "metadata" in object ? refOf(object) : object;
}

/** The API group, which is `""` for the core group. */
export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? "" : apiVersion.slice(0, slash);
}

/** What identifies a kind whatever its version: `Deployment.apps`, `Pod`. */
export function groupKind({ apiVersion, kind }: Kind): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** Unique among the objects of one kind at one time: `namespace/name`, or `name`. */
export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Unique among all objects at one time, whatever their version: `Kind.group/namespace/name`. Stored in annotations. */
export function identify(object: KubeObject | Ref): string {
  return `${groupKind(object)}/${keyOf("metadata" in object ? object.metadata : object)}`;
}

/** An object in a sentence: `Space team-a/dev`. */
export function describe(object: KubeObject | Ref): string {
  return `${object.kind} ${keyOf("metadata" in object ? object.metadata : object)}`;
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp != null;
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

/** The entries of `managedFields` that record the writing of this finalizer. */
export function finalizerWrites(object: KubeObject, finalizer: string): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter(({ fieldsV1 }) => {
    const fields = fieldsV1 as { "f:metadata"?: { "f:finalizers"?: object } } | undefined;
    const written = fields?.["f:metadata"]?.["f:finalizers"];
    return written && `v:${JSON.stringify(finalizer)}` in written;
  });
}

/** The field managers that wrote this finalizer, where the object still has its `managedFields`. */
export function finalizerManagers(object: KubeObject, finalizer: string): string[] {
  return finalizerWrites(object, finalizer).flatMap(({ manager }) => manager || []);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The ownerReference that has `controller: true`. */
export function controllerReference({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

export function isOwnedBy(dependent: KubeObject, owner: KubeObject): boolean {
  return dependent.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** Any number of objects in a sentence: `Pod a/x, Pod a/y and 12 more`. */
export function describeSome(objects: readonly (KubeObject | Ref)[], shown = 2): string {
  return sample(objects.slice(0, shown + 1).map(describe), shown, objects.length);
}

/** Whether a text has the form of a uid that the API server gives. */
export const isUid = (text: string) => /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(text);
