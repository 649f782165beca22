import { groupKind, type KubeObject, type ManagedFieldsEntry } from "../object.ts";
import { EACH, type Path } from "../path.ts";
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

type Fields = { [key: string]: Fields };

/**
 * An apply removes only the fields that we alone own. This returns `managedFields` in which we own the added fields that
 * count as drift, or undefined if there are none. Drift is what a person added with kubectl, and any key of a Secret or
 * ConfigMap. A field that a controller added stays, since it may be that controller's only record of what it made.
 */
export function reclaim(actual: KubeObject, spared: readonly Path[]): ManagedFieldsEntry[] | undefined {
  const entries = actual.metadata.managedFields ?? [];
  const ours = entries.find(({ manager, operation }) => manager === MIRROR_MANAGER && operation === "Apply");
  if (!ours) return undefined;
  const holdsData = ["Secret", "ConfigMap"].includes(groupKind(actual));
  let reclaimed: Fields | undefined;
  const others = entries.flatMap((entry) => {
    if (entry === ours) return [];
    if (entry.subresource || !(holdsData || entry.manager?.startsWith("kubectl"))) return [entry];
    const [taken, left] = split((entry.fieldsV1 ?? {}) as Fields, [["metadata"], ["status"], ...spared]);
    if (!taken) return [entry];
    reclaimed = union(reclaimed, taken);
    return left ? [{ ...entry, fieldsV1: left }] : [];
  });
  return reclaimed && [{ ...ours, fieldsV1: union(ours.fieldsV1 as Fields, reclaimed) }, ...others];
}

/** The fields outside the spared paths, and those within. */
function split(fields: Fields, spared: readonly Path[]): [Fields | undefined, Fields | undefined] {
  const parts: [Fields | undefined, Fields | undefined] = [undefined, undefined];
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

function union(a: Fields = {}, b: Fields = {}): Fields {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, union(a[key], b[key])]));
}
