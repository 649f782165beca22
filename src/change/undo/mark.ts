// How a copy is told from a namesake that someone else made: an entry in its `managedFields` names the original's uid.
// The entry is stored with the copy itself, so a killed run leaves no doubt. Unlike an annotation, no controller copies
// it to other objects and no deployer sees it as drift. It claims a field that no object has.
import type { KubeObject, ManagedFieldsEntry } from "../../model/object.ts";

export const UNDO_MANAGER = "lastrites-undo";
const UNFINISHED = `${UNDO_MANAGER}-begun:`;
const FINISHED = `${UNDO_MANAGER}-of:`;

const managersOf = ({ metadata }: KubeObject) => (metadata.managedFields ?? []).map(({ manager = "" }) => manager);

function mark(prefix: string, { apiVersion, metadata }: KubeObject): ManagedFieldsEntry {
  const fieldsV1 = { "f:metadata": { "f:annotations": { "f:lastrites.dev/undo": {} } } };
  const time = new Date().toISOString();
  const entry = {
    manager: prefix + metadata.uid,
    operation: "Update",
    apiVersion,
    time,
    fieldsType: "FieldsV1",
    fieldsV1,
  };
  return entry;
}

/** For a new copy, whose status and field managers are still to be written. */
export const unfinishedMark = (original: KubeObject) => mark(UNFINISHED, original);

export const isUnfinished = (copy: KubeObject) => managersOf(copy).some((manager) => manager.startsWith(UNFINISHED));

/** The uids of the objects that this object is a copy of. */
export function originalsOf(object: KubeObject): string[] {
  return managersOf(object).flatMap((manager) => {
    const prefix = [UNFINISHED, FINISHED].find((one) => manager.startsWith(one));
    return prefix ? manager.slice(prefix.length) : [];
  });
}

/** Whether the object is the one with this uid, or a copy of that one. */
export function standsFor(object: KubeObject, uid: string): boolean {
  return object.metadata.uid === uid || originalsOf(object).includes(uid);
}

/** The original's field managers, so that the next apply by each prunes and conflicts as it would have. */
export function finishedManagers(original: KubeObject, copy: KubeObject): ManagedFieldsEntry[] {
  const keyOf = ({ manager, operation, subresource }: ManagedFieldsEntry) =>
    JSON.stringify([manager, operation, subresource]);
  const entries = [...(original.metadata.managedFields ?? []), ...(copy.metadata.managedFields ?? [])];
  const others = entries.filter(({ manager }) => manager !== UNDO_MANAGER && !manager?.startsWith(UNFINISHED));
  const distinct = others.filter(
    (entry, index) => others.findIndex((other) => keyOf(other) === keyOf(entry)) === index,
  );
  return [...distinct, mark(FINISHED, original)];
}
