import { hasStatus, isGone } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { OWNER, OWNER_UID } from "../../model/marks.ts";
import { describe, groupKind, isTerminating, type KubeObject } from "../../model/object.ts";
import type { Family } from "./family.ts";
import {
  CONTROLLER,
  fieldsDigest,
  isStamped,
  isUntouched,
  labelsFor,
  referenceIn,
  SEAL,
  sealOf,
  stampFor,
} from "./marks.ts";
import { servedKind } from "./places.ts";
import { isMisplaced, type Wanted } from "./wanted.ts";

export type Adopt = boolean | ((existing: KubeObject) => boolean);

export interface PutOptions {
  adopt: Adopt;
  /** The name of the owner's CRD. */
  crd: string;
}

/** No object has this version, so an apply that names it can only create. */
const NO_VERSION = "1";
const ATTEMPTS = 10;

/** Makes one child as it is wanted, starting from what was found, which may be old. */
export async function put(
  family: Family,
  wanted: Wanted,
  found: KubeObject | undefined,
  options: PutOptions,
): Promise<"unchanged" | "applied" | "terminating"> {
  const { client, signal } = family;
  let existing = found;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (existing && isTerminating(existing) && isStamped(family, existing)) return "terminating";
    if (existing && isAsWanted(family, wanted, existing, options)) return "unchanged";
    await family.confirm();
    try {
      if (existing) existing = await claim(family, wanted, existing, options);
      await write(family, wanted, existing);
      return "applied";
    } catch (error) {
      const namesake = hasStatus(error, 422) && error.details.causes?.some(({ field }) => field === "metadata.uid");
      if (!hasStatus(error, 409) && !namesake && !isGone(error, wanted.ref)) throw error;
      existing = await client.get(wanted.ref, { metadataOnly: true, signal });
    }
  }
  throw new LastritesError("Contended", `could not apply ${describe(wanted.ref)}: it keeps changing`);
}

function isAsWanted(family: Family, wanted: Wanted, child: KubeObject, { crd }: PutOptions): boolean {
  const { stamp, manifest } = sealOf(child);
  return (
    stamp === stampFor(family, wanted.ref) &&
    manifest === wanted.digest &&
    isUntouched(family.id, child) &&
    !child.metadata.ownerReferences?.some((reference) => isMisplaced(reference, family.owner, wanted.ref, crd))
  );
}

/** Throws unless the object may be ours, and takes off the ownerReferences that it should not have. */
async function claim(family: Family, { ref }: Wanted, existing: KubeObject, { adopt, crd }: PutOptions) {
  const { owner, client, signal } = family;
  const { uid, resourceVersion, labels, ownerReferences = [] } = existing.metadata;
  const kept = ownerReferences.filter((reference) => !isMisplaced(reference, owner, ref, crd));
  const taken = (why: string) => new LastritesError("ChildTaken", `${describe(ref)} ${why}`);
  const other = kept.find((reference) => reference.controller && reference.uid !== owner.metadata.uid);
  if (other) throw taken(`is controlled by ${other.kind} ${other.name}`);
  if (!isStamped(family, existing)) {
    if (isTerminating(existing)) throw taken("is being deleted, and will be made once it is gone");
    const living = await otherOwner(family, existing);
    if (living) throw taken(`is a child of ${describe(living)}`);
    const ours = referenceIn(existing, owner) && (labels?.[CONTROLLER] ?? family.id) === family.id;
    if (!ours && !(typeof adopt === "function" ? adopt(existing) : adopt)) {
      throw taken(`exists and is no child of ${describe(owner)}: delete it, or let sync adopt it`);
    }
  }
  if (kept.length === ownerReferences.length) return existing;
  // The marks go on in the same write: the reference may be all that showed whose child this is.
  const marks = { labels: labelsFor(family), annotations: { [SEAL]: stampFor(family, ref) } };
  const merge = { metadata: { uid, resourceVersion, ownerReferences: kept, ...marks } };
  return client.patch(ref, { merge }, { metadataOnly: true, fieldManager: family.id, signal });
}

async function otherOwner({ client, owner, signal }: Family, child: KubeObject): Promise<KubeObject | undefined> {
  const uid = child.metadata.labels?.[OWNER_UID];
  const [kindName, ...key] = child.metadata.annotations?.[OWNER]?.split("/") ?? [];
  const name = key.pop();
  if (!uid || uid === owner.metadata.uid || !kindName || !name) return undefined;
  const kind = await servedKind(client, kindName, signal);
  const found = kind && (await client.get({ ...kind, namespace: key[0], name }, { metadataOnly: true, signal }));
  return found?.metadata.uid === uid ? found : undefined;
}

/** Only the server knows which fields a manifest comes to, so the seal is a guess that a second write may correct. */
async function write(family: Family, wanted: Wanted, existing: KubeObject | undefined): Promise<void> {
  const { client, id, source, signal } = family;
  const { manifest, ref, place } = wanted;
  const apply = async (fields: string, guard: { uid?: string; resourceVersion?: string }) => {
    const seal = `${stampFor(family, ref)}.${wanted.digest}.${fields}`;
    const annotations = { ...manifest.metadata.annotations, [SEAL]: seal };
    const sealed = { ...manifest, metadata: { ...manifest.metadata, ...guard, annotations } };
    const written = await client.apply(sealed, { force: true, fieldManager: id, metadataOnly: true, signal });
    source.wrote(family, place, written);
    return written;
  };
  const guess = (existing && sealOf(existing).fields) ?? source.likelyFields.get(groupKind(ref)) ?? "";
  const { uid, resourceVersion = NO_VERSION } = existing?.metadata ?? {};
  const written = await apply(guess, { uid, resourceVersion });
  const fields = fieldsDigest(id, written);
  source.likelyFields.set(groupKind(ref), fields);
  if (fields !== guess) await apply(fields, { uid: written.metadata.uid });
}
