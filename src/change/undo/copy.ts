// The requests that make one copy: trying it, removing a terminating original, creating it, and finishing it.
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { isNamespace } from "../../model/kinds.ts";
import { isRecord, refOf, type KubeObject } from "../../model/object.ts";
import { namespaceFinalizers } from "../../model/propagation.ts";
import { asLive } from "../../model/timeline.ts";
import { losesDataEventually } from "../../model/protection/retain-marks.ts";
import { isVolume } from "../../model/volumes.ts";
import type { PlannedWrite } from "../write.ts";
import { isBlankDefault, restoringOf, type Body } from "./kinds.ts";
import { finishedManagers, UNDO_MANAGER, unfinishedMark } from "./mark.ts";
import type { Restore } from "./plan.ts";
import type { Ties } from "./ties.ts";
import { retained } from "./volumes.ts";

const AS_UNDO = { fieldManager: UNDO_MANAGER };
const MAX_CONFLICTS = 10;

/** The manifest of the copy. An object that is still there is copied as it is now. */
export function copyOf({ original, replaces, isEmpty }: Restore, ties: Ties, hasDependents: boolean): Body {
  const { finalizers, ownerReferences } = original.metadata;
  const latest = replaces ? asLive(replaces) : original;
  const source = { ...latest, metadata: { ...latest.metadata, ownerReferences } } as Body;
  const { name, namespace, generateName } = source.metadata;
  const metadata = {
    name,
    namespace,
    generateName,
    finalizers,
    ...ties.forCopy(source),
    managedFields: [unfinishedMark(original)],
  };
  // A kind without a status subresource takes its status from the create, and the others ignore it.
  const copy = structuredClone({ ...source, metadata }) as unknown as Body;
  const { prepare, release } = restoringOf(copy);
  prepare?.(copy, source, hasDependents);
  if (isEmpty) release?.(copy);
  if (isNamespace(copy)) copy.spec = original.spec;
  const volume: KubeObject = copy;
  if (isVolume(volume) && volume.spec?.claimRef?.uid && losesDataEventually(latest)) {
    const patch = retained(latest);
    Object.assign(volume.spec, patch.spec);
    volume.metadata.annotations = { ...volume.metadata.annotations, ...patch.metadata.annotations };
  }
  return copy;
}

/** Throws the server's refusal of the copy. The name is checked last, so a conflict over the name is an acceptance. */
export async function tryCopy(client: Client, copy: Body): Promise<void> {
  const tried = structuredClone(copy);
  const { release, released } = restoringOf(copy);
  if (released) release?.(tried);
  await client.create(tried, { ...AS_UNDO, dryRun: true }).catch((error: unknown) => {
    if (!hasStatus(error, 409) || error.code !== "AlreadyExists") throw error;
  });
}

/** The writes after which a terminating object is gone. */
export function removalOf(object: KubeObject): PlannedWrite[] {
  const ref = refOf(object);
  const strip: PlannedWrite = {
    verb: "patch",
    object: ref,
    patch: { merge: { metadata: { uid: ref.uid, finalizers: null } } },
  };
  const isHeldBySpec = isNamespace(object) && namespaceFinalizers(object).length > 0;
  return isHeldBySpec ? [strip, { verb: "finalize", object: ref, finalizers: [] }] : [strip];
}

/** Gives the copy as it is stored, and what it lacks. There is no copy if someone else has just taken the name. */
export async function createCopy(client: Client, copy: Body): Promise<{ stored?: KubeObject; lacks?: string }> {
  try {
    return { stored: await client.create(copy, AS_UNDO) };
  } catch (error) {
    if (hasStatus(error, 409) && error.code === "AlreadyExists") return { stored: await fillIn(client, copy) };
    const { release, released } = restoringOf(copy);
    if (!released || !hasStatus(error, 422) || !/already allocated|failed to allocate/.test(error.message)) throw error;
    release?.(copy);
    return { stored: await client.create(copy, AS_UNDO), lacks: released };
  }
}

/** Kubernetes makes a blank `default` ServiceAccount in a restored namespace, and that gets the original's fields. */
async function fillIn(client: Client, copy: Body): Promise<KubeObject | undefined> {
  const blank = await client.get(refOf(copy));
  if (!blank || !isBlankDefault(blank)) return undefined;
  const merge = { ...copy, metadata: { ...copy.metadata, resourceVersion: blank.metadata.resourceVersion } };
  return client.patch(blank, { merge }, AS_UNDO);
}

export async function restoreStatus(client: Client, original: Body, copy: KubeObject): Promise<KubeObject> {
  const status: unknown = structuredClone(original.status);
  // A copy's generation starts again at 1, and a controller that had seen generation 7 would ignore the next changes.
  if (isRecord(status) && typeof status.observedGeneration === "number") {
    status.observedGeneration = Math.min(status.observedGeneration, copy.metadata.generation ?? Infinity);
  }
  if (!(await client.discovery.hasStatus(copy))) return copy;
  const json = [{ op: "add", path: "/status", value: status }];
  const stored = await client.patch(copy, { json }, { ...AS_UNDO, subresource: "status" });
  const merge = restoringOf(copy).afterStatus?.(original);
  return merge ? client.patch(stored, { merge }, AS_UNDO) : stored;
}

/** Patches the metadata of an object, and works the patch out again if the object has changed. Undefined if it is gone. */
export async function editMetadata(
  client: Client,
  object: KubeObject,
  edit: (latest: KubeObject) => object | undefined,
) {
  let latest: KubeObject | undefined = object;
  for (let conflicts = 0; latest; conflicts++) {
    const change = edit(latest);
    if (!change) return latest;
    try {
      const merge = { metadata: { ...change, resourceVersion: latest.metadata.resourceVersion } };
      return await client.patch(latest, { merge }, AS_UNDO);
    } catch (error) {
      if (!hasStatus(error, 404, 409) || conflicts === MAX_CONFLICTS) throw error;
      latest = await client.get(object);
    }
  }
  return undefined;
}

export function restoreManagers(client: Client, original: KubeObject, copy: KubeObject, ties: Ties) {
  const { managedFields = [] } = original.metadata;
  const renamed = managedFields.map((entry) => ({ ...entry, fieldsV1: ties.withNewUids(entry.fieldsV1 ?? {}) }));
  const source = { ...original, metadata: { ...original.metadata, managedFields: renamed } };
  return editMetadata(client, copy, (latest) => ({ managedFields: finishedManagers(source, latest) }));
}
