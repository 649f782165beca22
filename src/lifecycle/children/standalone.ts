// Children for programs that have no manager, and so no cache.
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { isOrphaning } from "../../model/marks.ts";
import { describe, isTerminating, type Manifest, type Ref } from "../../model/object.ts";
import { asStored, checkFinalizer, type ObjectLike } from "../finalizer.ts";
import { deleteFar, recordOrphaning } from "./delete.ts";
import { controllerId } from "./marks.ts";
import { ChildrenPass } from "./pass.ts";
import { sync, type SyncChildrenOptions, type SyncChildrenResult } from "./sync.ts";

export interface ChildrenOptions {
  /** Children are labelled with this name, so never change it. A manager's controller uses `<manager>.<controller>`. */
  controller: string;
  /** Added to the owner before its first far child. Remove it yourself, after `deleteFarChildren`. */
  finalizer?: string;
  signal?: AbortSignal;
}

/** `children.sync` with no manager. It costs one list for each kind, and drift is corrected only when you call it. */
export async function syncChildren<M extends readonly (Manifest | false | null | undefined)[]>(
  client: Client,
  owner: ObjectLike,
  objects: M,
  options: ChildrenOptions & SyncChildrenOptions,
): Promise<SyncChildrenResult> {
  const pass = startPass(client, owner, options);
  await pass.confirmOwner({ recordWasUsed: false });
  return sync(pass, objects, { adopt: options.adopt });
}

/**
 * Deletes a terminating owner's far children, unless its deletion orphans them or they are marked to be kept.
 * Returns the children that still exist: remove your finalizer once there are none.
 */
export async function deleteFarChildren(client: Client, owner: ObjectLike, options: ChildrenOptions): Promise<Ref[]> {
  const pass = startPass(client, owner, options);
  const wasOrphaning = isTerminating(pass.owner) && isOrphaning(pass.owner);
  if (!(await pass.rereadOwner())) return [];
  if (!isTerminating(pass.owner)) {
    throw new LastritesError("OwnerAlive", `${describe(pass.owner)} is not being deleted, so its children stay`);
  }
  if (wasOrphaning || isOrphaning(pass.owner)) await recordOrphaning(pass);
  // The second call finds out which of the deleted children have gone already.
  return (await deleteFar(pass)).length > 0 ? deleteFar(pass) : [];
}

function startPass(client: Client, owner: ObjectLike, options: ChildrenOptions): ChildrenPass {
  const { controller, finalizer, signal } = options;
  if (!controller)
    throw new LastritesError("InvalidOptions", "the option controller must name whose children these are");
  if (finalizer !== undefined) checkFinalizer(finalizer);
  return new ChildrenPass({ client, controller: controllerId(controller), owner: asStored(owner), finalizer, signal });
}
