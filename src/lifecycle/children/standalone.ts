// Children for programs that have no manager, and so no cache.
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { isOrphaning } from "../../model/marks.ts";
import { describe, isTerminating, type Ref } from "../../model/object.ts";
import { abortSignal, checkArgument, options as optionsOf, required, text } from "../../model/options.ts";
import { connectedClient } from "../connect.ts";
import { asStored, checkFinalizer, type ObjectLike } from "../finalizer.ts";
import { deleteFar, recordOrphaning } from "./delete.ts";
import { controllerId } from "./marks.ts";
import { ChildrenPass } from "./pass.ts";
import { checkSync, sync, SYNC_OPTIONS } from "./sync.ts";
import type { ChildList, LiveChildrenResult, SyncChildrenOptions, SyncChildrenResult } from "./sync.ts";

export interface ChildrenOptions {
  /** Children are labelled with this name, so never change it. A manager's controller uses `<manager>.<controller>`. */
  controller: string;
  /** Added to the owner before its first far child. Remove it yourself, after `deleteFarChildren`. */
  finalizer?: string;
  signal?: AbortSignal;
}

/** `children.sync` with no manager. It costs one list for each kind, and drift is corrected only when you call it. */
export function syncChildren<M extends ChildList | []>(
  client: Client,
  owner: ObjectLike,
  objects: M,
  options: ChildrenOptions & SyncChildrenOptions & { live: true },
): Promise<LiveChildrenResult<M>>;
export function syncChildren<M extends ChildList>(
  client: Client,
  owner: ObjectLike,
  objects: M,
  options: ChildrenOptions & SyncChildrenOptions,
): Promise<SyncChildrenResult>;
export async function syncChildren(
  client: Client,
  owner: ObjectLike,
  objects: ChildList,
  options: ChildrenOptions & SyncChildrenOptions,
): Promise<SyncChildrenResult> {
  checkSync("syncChildren", objects);
  const pass = startPass("syncChildren", client, owner, options);
  await pass.confirmOwner({ recordWasUsed: false });
  return sync(pass, objects, { adopt: options.adopt, live: options.live });
}

/**
 * Deletes a terminating owner's far children, unless its deletion orphans them or they are marked to be kept.
 * Returns the children that still exist: remove your finalizer once there are none.
 */
export async function deleteFarChildren(client: Client, owner: ObjectLike, options: ChildrenOptions): Promise<Ref[]> {
  const pass = startPass("deleteFarChildren", client, owner, options);
  const wasOrphaning = isTerminating(pass.owner) && isOrphaning(pass.owner);
  if (!(await pass.rereadOwner())) return [];
  if (!isTerminating(pass.owner)) {
    throw new LastritesError("OwnerAlive", `${describe(pass.owner)} is not being deleted, so its children stay`);
  }
  if (wasOrphaning || isOrphaning(pass.owner)) await recordOrphaning(pass);
  // The second call finds out which of the deleted children have gone already.
  return (await deleteFar(pass)).length > 0 ? deleteFar(pass) : [];
}

const OPTIONS = optionsOf<ChildrenOptions & SyncChildrenOptions>(
  { ...SYNC_OPTIONS, controller: required(text), finalizer: text, signal: abortSignal },
  { shared: true },
);

function startPass(where: string, client: Client, owner: ObjectLike, options: ChildrenOptions): ChildrenPass {
  checkArgument(where, client, required(connectedClient), "the first argument");
  checkArgument(where, options, OPTIONS);
  const { controller, finalizer, signal } = options;
  if (finalizer !== undefined) checkFinalizer(finalizer);
  return new ChildrenPass({ client, controller: controllerId(controller), owner: asStored(owner), finalizer, signal });
}
