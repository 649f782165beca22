import { groupKind, isRecord, type KubeObject, type ManagedFieldsEntry } from "../object.ts";
import { childAt, EACH, type Path } from "../path.ts";
import { digest, type DesiredObject } from "./shape.ts";

/** The field manager of every Mirror in every process. They need the same one, since they share companions. */
export const MIRROR_MANAGER = "lastrites-mirror";

/** Changes when anything that we write does, and not with the status or with other people's metadata. */
export function fingerprint(actual: KubeObject, { metadata: wanted }: DesiredObject): string {
  const { metadata, apiVersion: _version, kind: _kind, ...rest } = actual;
  const body = Object.entries(rest).filter(([field]) => field !== "status");
  const values = (field: "labels" | "annotations") => Object.keys(wanted[field]).map((key) => metadata[field]?.[key]);
  return digest([metadata.uid, body, values("labels"), values("annotations")]);
}

/** The `fieldsV1` of a `managedFields` entry. */
export type FieldSet = { [key: string]: FieldSet };

/**
 * An apply removes only the fields that we alone own. This returns `managedFields` in which we own the added fields that
 * count as drift, or undefined if there are none. Drift is what a person added with kubectl, and any key of a Secret or
 * ConfigMap. A field that a controller added stays, since it may be that controller's only record of what it made.
 */
export function reclaim(actual: KubeObject, spared: readonly Path[]): ManagedFieldsEntry[] | undefined {
  const ours = actual.metadata.managedFields?.find(isOurs);
  const holdsData = ["Secret", "ConfigMap"].includes(groupKind(actual));
  const isDrift = ({ manager }: ManagedFieldsEntry) => holdsData || manager?.startsWith("kubectl") === true;
  return ours && takeFields(actual, ours, isDrift, [["metadata"], ...spared]);
}

/**
 * Before our first apply to an adopted object: returns `managedFields` in which we own what the old agent did, or
 * else a field that the hub drops would stay for ever. The old agent is any writer of a field that we copy.
 */
export function inherit(actual: KubeObject, desired: DesiredObject, spared: readonly Path[]) {
  const { metadata, ...body } = desired;
  const entries = actual.metadata.managedFields ?? [];
  const isOldAgent = (entry: ManagedFieldsEntry) => !entry.subresource && overlaps(entry.fieldsV1 as FieldSet, body);
  const oldAgent = entries.find(isOldAgent);
  if (!oldAgent || entries.some(isOurs)) return undefined;
  const localMetadata = (["labels", "annotations"] as const).flatMap((field) =>
    Object.keys(actual.metadata[field] ?? {}).flatMap((key) =>
      key in metadata[field] ? [] : [["metadata", field, key]],
    ),
  );
  const ours = { ...oldAgent, manager: MIRROR_MANAGER, operation: "Apply", fieldsV1: {} };
  const left = [["metadata", "finalizers"], ["metadata", "ownerReferences"], ...localMetadata, ...spared];
  return takeFields(actual, ours, isOldAgent, left);
}

const isOurs = ({ manager, operation }: ManagedFieldsEntry) => manager === MIRROR_MANAGER && operation === "Apply";

function overlaps(fields: FieldSet = {}, value: unknown): boolean {
  if (!isRecord(value) || Object.keys(fields).length === 0) return value !== undefined;
  return Object.entries(fields).some(([key, child]) => overlaps(child, childAt(value, key.replace(/^f:/, ""))));
}

/** Moves the fields of the chosen entries, except the spared ones, to our entry. Undefined if that moves none. */
function takeFields(
  actual: KubeObject,
  ours: ManagedFieldsEntry,
  isChosen: (entry: ManagedFieldsEntry) => boolean,
  spared: readonly Path[],
): ManagedFieldsEntry[] | undefined {
  let allTaken: FieldSet | undefined;
  const others = (actual.metadata.managedFields ?? []).flatMap((entry) => {
    if (entry === ours) return [];
    if (entry.subresource || !isChosen(entry)) return [entry];
    const [taken, left] = split((entry.fieldsV1 ?? {}) as FieldSet, [["status"], ...spared]);
    if (!taken) return [entry];
    allTaken = mergeFieldSets(allTaken, taken);
    return left ? [{ ...entry, fieldsV1: left }] : [];
  });
  return allTaken && [{ ...ours, fieldsV1: mergeFieldSets(ours.fieldsV1 as FieldSet, allTaken) }, ...others];
}

/** The fields outside the spared paths, and those within. */
function split(fields: FieldSet, spared: readonly Path[]): [FieldSet | undefined, FieldSet | undefined] {
  const parts: [FieldSet | undefined, FieldSet | undefined] = [undefined, undefined];
  for (const [key, child] of Object.entries(fields)) {
    const below = spared.filter(([step]) => (step === EACH ? key.startsWith("k:") : key === `f:${step}`));
    const rests = below.map((path) => path.slice(1));
    // A parent that is owned as a whole cannot be split, so it stays where it is.
    const whole = rests.some((rest) => rest.length === 0) || Object.keys(child).length === 0;
    const [taken, left] = rests.length === 0 ? [child] : whole ? [undefined, child] : split(child, rests);
    if (taken) (parts[0] ??= {})[key] = taken;
    if (left) (parts[1] ??= {})[key] = left;
  }
  return parts;
}

export function mergeFieldSets(a: FieldSet = {}, b: FieldSet = {}): FieldSet {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, mergeFieldSets(a[key], b[key])]));
}
