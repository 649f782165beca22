import { LastritesError } from "../model/errors.ts";
import { describe, hasFinalizer, isTerminating, refOf, type KubeObject } from "../model/object.ts";
import type { Client } from "./client.ts";
import { hasStatus, isGone } from "./errors.ts";

export interface FinalizerEdit {
  /** Skipped on a terminating object, to which the server lets nobody add a finalizer. */
  add?: readonly string[];
  remove?: readonly string[];
  /** Write only to the version given, because the decision rests on more than the object's identity. */
  exact?: boolean;
  dryRun?: boolean;
  /** @internal Default: the client's. */
  fieldManager?: string;
  signal?: AbortSignal;
  /** @internal Called in the tick in which each attempt is sent. If it throws, nothing is. */
  beforeSend?: () => void;
}

/** `gone` includes an object that was replaced by another of the same name. `changed` comes only with `exact`. `object` may be metadata alone. */
export type FinalizerOutcome =
  | { outcome: "written" | "unchanged"; object: KubeObject }
  | { outcome: "gone" | "changed"; object?: undefined };

const ATTEMPTS = 20;

/**
 * Adds and removes the named finalizers and no others, in one request unless another writer gets in between.
 * It cannot recreate the object, touch another object of the same name, or lose somebody else's change.
 */
export async function editFinalizers(
  client: Client,
  object: KubeObject,
  edit: FinalizerEdit,
): Promise<FinalizerOutcome> {
  const ref = refOf(object);
  const { dryRun, fieldManager, signal, beforeSend } = edit;
  const options = { metadataOnly: true, dryRun, fieldManager, signal, beforeSend };
  let current = object;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const json = finalizerPatch(current, edit);
    if (!json) return { outcome: "unchanged", object: current };
    try {
      return { outcome: "written", object: await client.patch(ref, { json }, options) };
    } catch (error) {
      if (isGone(error, ref)) return { outcome: "gone" };
      if (!hasStatus(error, 409, 422)) throw error;
      // A failed `test` and a policy's denial are both 422. Only the first comes with a newer version.
      const latest = await client.get(ref, options);
      if (latest?.metadata.uid !== ref.uid || !latest) return { outcome: "gone" };
      if (latest.metadata.resourceVersion === current.metadata.resourceVersion) throw error;
      if (edit.exact) return { outcome: "changed" };
      current = latest;
    }
  }
  throw new LastritesError("Contended", `could not write the finalizers of ${describe(ref)}: it keeps changing`);
}

function finalizerPatch(object: KubeObject, { add = [], remove = [], exact }: FinalizerEdit): object[] | undefined {
  const { uid, resourceVersion, finalizers = [] } = object.metadata;
  const adding = isTerminating(object) ? [] : add.filter((name) => !hasFinalizer(object, name));
  const path = "/metadata/finalizers";
  const steps: object[] = [];
  if (adding.length > 0) {
    // The whole list is tested: the server accepts duplicates, and a retry must not make one.
    const value = [...finalizers.filter((name) => !remove.includes(name)), ...adding];
    steps.push({ op: "test", path, value: finalizers.length > 0 ? finalizers : null }, { op: "add", path, value });
  } else {
    for (const [index, value] of [...finalizers.entries()].toReversed()) {
      if (!remove.includes(value)) continue;
      steps.push({ op: "test", path: `${path}/${index}`, value }, { op: "remove", path: `${path}/${index}` });
    }
  }
  if (steps.length === 0) return undefined;
  if (exact) steps.unshift({ op: "test", path: "/metadata/resourceVersion", value: resourceVersion });
  return [{ op: "test", path: "/metadata/uid", value: uid }, ...steps];
}
