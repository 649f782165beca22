import { hasStatus, isGone } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { OWNER, OWNER_UID } from "../../model/marks.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { servedKind } from "./child-kinds.ts";
import { APPLIED, CONTROLLER, fieldsDigest, hasDrifted, identityDigest, labelsFor } from "./marks.ts";
import { referenceIn, storedDigests, wasAppliedFor } from "./marks.ts";
import type { ChildrenPass } from "./pass.ts";
import { isInvalidReference, type WantedChild } from "./wanted.ts";

export type AdoptPolicy = boolean | ((existing: KubeObject) => boolean);

interface ApplyOptions {
  adopt: AdoptPolicy;
  /** The name of the owner's CRD. */
  crd: string;
}

/** No object has this resource version, so an apply that names it can only create. */
const NO_VERSION = "1";
const ATTEMPTS = 10;

/** Creates or updates one child. `cached` is the object of that name as last seen, and may be out of date. */
export async function applyChild(
  pass: ChildrenPass,
  wanted: WantedChild,
  cached: KubeObject | undefined,
  options: ApplyOptions,
): Promise<"unchanged" | "applied" | "terminating"> {
  let existing = cached;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (existing && isTerminating(existing) && wasAppliedFor(pass, existing)) return "terminating";
    if (existing && isUpToDate(pass, wanted, existing, options)) return "unchanged";
    await pass.confirmOwner();
    try {
      if (existing) existing = await takeOver(pass, wanted, existing, options);
      await write(pass, wanted, existing);
      return "applied";
    } catch (error) {
      const replaced = hasStatus(error, 422) && error.details.causes?.some(({ field }) => field === "metadata.uid");
      if (!hasStatus(error, 409) && !replaced && !isGone(error, wanted.ref)) throw error;
      existing = await pass.client.get(wanted.ref, { metadataOnly: true, signal: pass.signal });
    }
  }
  throw new LastritesError("Contended", `could not apply ${describe(wanted.ref)}: it keeps changing`);
}

function isUpToDate(pass: ChildrenPass, wanted: WantedChild, child: KubeObject, { crd }: ApplyOptions): boolean {
  const { identity, manifest } = storedDigests(child);
  return (
    identity === identityDigest(pass, wanted.ref) &&
    manifest === wanted.digest &&
    !hasDrifted(pass.controller, child) &&
    !child.metadata.ownerReferences?.some((reference) => isInvalidReference(reference, pass.owner, wanted.ref, crd))
  );
}

/** Throws `ChildTaken` unless the existing object is a child or may be adopted. Removes its invalid ownerReferences. */
async function takeOver(pass: ChildrenPass, { ref }: WantedChild, existing: KubeObject, { adopt, crd }: ApplyOptions) {
  const { owner, controller, client, signal } = pass;
  const { uid, resourceVersion, labels, ownerReferences = [] } = existing.metadata;
  const valid = ownerReferences.filter((reference) => !isInvalidReference(reference, owner, ref, crd));
  const taken = (why: string) => new LastritesError("ChildTaken", `${describe(ref)} ${why}`);
  const otherController = valid.find((reference) => reference.controller && reference.uid !== owner.metadata.uid);
  if (otherController) throw taken(`is controlled by ${otherController.kind} ${otherController.name}`);
  if (!wasAppliedFor(pass, existing)) {
    if (isTerminating(existing)) throw taken("is being deleted, and will be made once it is gone");
    const otherOwner = await findOtherOwner(pass, existing);
    if (otherOwner) throw taken(`is a child of ${describe(otherOwner)}`);
    const ours = referenceIn(existing, owner) && (labels?.[CONTROLLER] ?? controller) === controller;
    if (!ours && !(typeof adopt === "function" ? adopt(existing) : adopt)) {
      throw taken(`exists and is no child of ${describe(owner)}: delete it, or let sync adopt it`);
    }
  }
  if (valid.length === ownerReferences.length) return existing;
  // Our marks are added in the same write, since the removed reference may be the only link to the owner.
  const marks = { labels: labelsFor(pass), annotations: { [APPLIED]: identityDigest(pass, ref) } };
  const merge = { metadata: { uid, resourceVersion, ownerReferences: valid, ...marks } };
  return client.patch(ref, { merge }, { metadataOnly: true, fieldManager: controller, signal });
}

/** The owner that the child's marks name, if that is a different owner and still exists. */
async function findOtherOwner({ client, owner, signal }: ChildrenPass, child: KubeObject) {
  const uid = child.metadata.labels?.[OWNER_UID];
  const [kindName, ...key] = child.metadata.annotations?.[OWNER]?.split("/") ?? [];
  const name = key.pop();
  if (!uid || uid === owner.metadata.uid || !kindName || !name) return undefined;
  const kind = await servedKind(client, kindName, signal);
  const found = kind && (await client.get({ ...kind, namespace: key[0], name }, { metadataOnly: true, signal }));
  return found?.metadata.uid === uid ? found : undefined;
}

/** Only the server knows which fields we will own. Their digest is guessed, and a second write corrects a wrong guess. */
async function write(pass: ChildrenPass, wanted: WantedChild, existing: KubeObject | undefined): Promise<void> {
  const { client, controller, owner, signal } = pass;
  const { manifest, ref, childKind } = wanted;
  const watch = pass.cache?.watchOf(owner, childKind);
  const apply = async (fields: string, preconditions: { uid?: string; resourceVersion?: string }) => {
    const digests = `${identityDigest(pass, ref)}.${wanted.digest}.${fields}`;
    const annotations = { ...manifest.metadata.annotations, [APPLIED]: digests };
    const marked = { ...manifest, metadata: { ...manifest.metadata, ...preconditions, annotations } };
    const written = await client.apply(marked, { force: true, fieldManager: controller, metadataOnly: true, signal });
    watch?.recordWrite(owner.metadata.uid, written);
    return written;
  };
  const guess = (existing && storedDigests(existing).fields) ?? watch?.lastFieldsDigest ?? "";
  const { uid, resourceVersion = NO_VERSION } = existing?.metadata ?? {};
  const written = await apply(guess, { uid, resourceVersion });
  const fields = fieldsDigest(controller, written);
  if (watch) watch.lastFieldsDigest = fields;
  if (fields !== guess) await apply(fields, { uid: written.metadata.uid });
}
