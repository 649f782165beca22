import { inventoryEntries, messagesIn } from "../../model/conventions.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { soundsLikeGuard } from "../../model/known-finalizers.ts";
import { groupKind, groupOf, isRecord, isTerminating } from "../../model/object.ts";
import type { KubeObject, ManagedFieldsEntry, ObjectMeta } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { FIELDS, INVENTORIES, keepsAnnotation, REPORTED } from "./fields.ts";
import { referencesIn } from "./references.ts";
import { keep, scrub, type Shape } from "./shape.ts";

/** Whether more than metadata is kept of another project's object: its cleanup may need explaining. */
export function needsDetail(object: KubeObject): boolean {
  const held = isTerminating(object) || (object.metadata.finalizers?.length ?? 0) > 0;
  return held && groupOf(object.apiVersion) !== "" && !isFullyListed(object);
}

/** Whether `FIELDS` has all that is kept of this kind. Of another project's kind it has only what a source reads. */
const isFullyListed = (object: KubeObject) =>
  Object.hasOwn(FIELDS, groupKind(object)) && (isBuiltIn(object) || groupOf(object.apiVersion) === "lastrites.dev");

/** Whether a custom resource's finalizer may wait for objects that refer to it. Those are usually in its API group. */
export function awaitsUsers(object: KubeObject): boolean {
  return (object.metadata.finalizers?.some(soundsLikeGuard) ?? false) && !isBuiltIn(object);
}

/**
 * Every object enters a snapshot through this function. The copy has the allowed fields, and the fields in `extra`, which
 * rules and profiles read. `mayUse` keeps the references of an object that has no finalizer of its own.
 */
export function redact(object: KubeObject, extra: (Shape | undefined)[] = [], mayUse = false): KubeObject {
  const kind = groupKind(object);
  const kept = { apiVersion: object.apiVersion, kind: object.kind, metadata: metadataOf(object.metadata) };
  if (Object.hasOwn(FIELDS, kind)) Object.assign(kept, keep(object, FIELDS[kind]!));
  if ((mayUse && !isFullyListed(object)) || needsDetail(object)) {
    // Some kinds, such as a VolumeSnapshotClass, have their settings at the top.
    const { apiVersion: _version, kind: _kind, metadata: _metadata, ...body } = object;
    merge(kept, referencesIn({ ...body, status: undefined }));
    merge(kept, keep(object, { status: REPORTED }));
    const status = childAt(object, "status");
    for (const part of [messagesIn(status, scrub), referencesIn(boundFields(status))]) {
      if (part) merge(kept, { status: part });
    }
    if (inventoryEntries(object).length > 0) merge(kept, keep(object, { status: INVENTORIES }));
  }
  for (const shape of extra) if (shape) merge(kept, keep(object, shape));
  return kept;
}

/** The fields of a status, such as `boundContentName`, that name a child. */
function boundFields(status: unknown): unknown {
  return Object.fromEntries(Object.entries(isRecord(status) ? status : {}).filter(([key]) => /^bound[A-Z]/.test(key)));
}

function metadataOf(from: ObjectMeta): ObjectMeta {
  const metadata: ObjectMeta = { name: from.name, uid: from.uid, resourceVersion: from.resourceVersion };
  if (from.namespace) metadata.namespace = from.namespace;
  if (from.generation != null) metadata.generation = from.generation;
  if (from.creationTimestamp) metadata.creationTimestamp = from.creationTimestamp;
  if (from.deletionTimestamp) metadata.deletionTimestamp = from.deletionTimestamp;
  if (from.deletionGracePeriodSeconds != null) metadata.deletionGracePeriodSeconds = from.deletionGracePeriodSeconds;
  if (from.labels) metadata.labels = from.labels;
  for (const key in from.annotations) {
    if (keepsAnnotation(key)) (metadata.annotations ??= {})[key] = from.annotations[key]!;
  }
  if (from.finalizers?.length) metadata.finalizers = from.finalizers;
  if (from.ownerReferences?.length) metadata.ownerReferences = from.ownerReferences;
  if (from.managedFields?.length) metadata.managedFields = from.managedFields.map(managerOf);
  return metadata;
}

function managerOf(from: ManagedFieldsEntry): ManagedFieldsEntry {
  const { manager, operation, apiVersion, subresource, time, fieldsV1 } = from;
  const entry: ManagedFieldsEntry = { manager, operation };
  if (subresource) entry.subresource = subresource;
  if (time) entry.time = time;
  const finalizers = childAt(childAt(fieldsV1, "f:metadata"), "f:finalizers");
  if (!finalizers) return entry;
  if (typeof apiVersion === "string") entry.apiVersion = apiVersion;
  return { ...entry, fieldsV1: { "f:metadata": { "f:finalizers": finalizers } } };
}

/** Merges two partial copies of one object. Where both have a field, they differ only in how much of it they kept. */
function merge(into: unknown, from: unknown): unknown {
  if (Array.isArray(into) && Array.isArray(from)) return from.map((element, index) => merge(into[index], element));
  if (!isRecord(into) || !isRecord(from)) return from ?? into;
  for (const [field, value] of Object.entries(from)) {
    if (field !== "__proto__") into[field] = merge(childAt(into, field), value);
  }
  return into;
}
