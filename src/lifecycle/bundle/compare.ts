import { isDeepStrictEqual } from "node:util";
import { keepMark } from "../../model/marks.ts";
import { isRecord, isTerminating, type KubeObject, type OwnerReference } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { bundleOf, MANAGER } from "./applyset.ts";

/**
 * Whether a decision about `before` still holds for `after`. Status, finalizers and most annotations do not count.
 * Nor does a lost owner, since the garbage collector removes references to owners that the sync itself deletes.
 */
export function isAsJudged(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  const wasOwner = (owner: OwnerReference) =>
    before?.metadata.ownerReferences?.some((old) => isDeepStrictEqual(old, owner));
  const hasNoNewOwner = after?.metadata.ownerReferences?.every(wasOwner) ?? true;
  return hasNoNewOwner && isDeepStrictEqual(before && judged(before), after && judged(after));
}

function judged(object: KubeObject): unknown[] {
  const { uid, labels } = object.metadata;
  return [uid, labels, bundleOf(object), keepMark(object), isTerminating(object), contentOf(object)];
}

function contentOf(object: KubeObject): object {
  return { ...object, metadata: undefined, status: undefined };
}

/** The paths at which an apply would change an object. */
export function changedFields(live: KubeObject, applied: KubeObject): string[] {
  const written = (object: KubeObject) => {
    const { labels, annotations, finalizers, ownerReferences } = object.metadata;
    return { ...contentOf(object), metadata: { labels, annotations, finalizers, ownerReferences } };
  };
  const fields = differences(written(live), written(applied), "");
  // Taking ownership of a field whose value is already right is a change too: a later apply can then remove the field.
  const claims = !isDeepStrictEqual(ownFields(live), ownFields(applied));
  return fields.length === 0 && claims ? [".metadata.managedFields"] : fields;
}

function differences(a: unknown, b: unknown, path: string): string[] {
  if (isDeepStrictEqual(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((element, index) => differences(element, b[index], `${path}[${index}]`));
  }
  if (!isRecord(a) || !isRecord(b)) return [path];
  return Object.keys({ ...a, ...b }).flatMap((key) =>
    differences(childAt(a, key), childAt(b, key), `${path}.${key.replaceAll(".", "\\.")}`),
  );
}

/** The fields that bundles have applied to this object. */
export function ownFields({ metadata }: KubeObject): object | undefined {
  return metadata.managedFields?.find(({ manager, subresource }) => manager === MANAGER && !subresource)?.fieldsV1;
}
