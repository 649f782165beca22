import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { isOrphaning } from "../../model/marks.ts";
import { describe, isTerminating, type Manifest, type Ref } from "../../model/object.ts";
import { checkFinalizer, stored, type ObjectLike } from "../finalizer.ts";
import { Family } from "./family.ts";
import { ListedChildren } from "./listed.ts";
import { controllerId } from "./marks.ts";
import { rememberOrphaning, removeFar } from "./remove.ts";
import { sync, type SyncOptions, type SyncResult } from "./sync.ts";

export interface ChildrenOptions {
  /** Whose children these are, so keep it. A manager's controller goes by `<manager>.<controller>`. */
  controller: string;
  /** Added to the owner before its first far child. Taking it off is up to you, after `deleteFarChildren`. */
  finalizer?: string;
  signal?: AbortSignal;
}

/** `children.sync` with no manager. It costs one list for each kind, and drift is put back only when you call it. */
export async function syncChildren<M extends readonly (Manifest | false | null | undefined)[]>(
  client: Client,
  owner: ObjectLike,
  objects: M,
  options: ChildrenOptions & SyncOptions,
): Promise<SyncResult> {
  const family = familyOf(client, owner, options);
  await family.confirm({ recordUsed: false });
  return sync(family, objects, { adopt: options.adopt });
}

/**
 * Deletes a terminating owner's children in other namespaces or none, unless its deletion orphans them or they are
 * marked to be kept. It gives those that are still there: remove your finalizer once there are none.
 */
export async function deleteFarChildren(client: Client, owner: ObjectLike, options: ChildrenOptions): Promise<Ref[]> {
  const family = familyOf(client, owner, options);
  const orphaning = isTerminating(family.owner) && isOrphaning(family.owner);
  if (!(await family.refresh())) return [];
  if (!isTerminating(family.owner)) {
    throw new LastritesError("OwnerAlive", `${describe(family.owner)} is not being deleted, so its children stay`);
  }
  if (orphaning || isOrphaning(family.owner)) await rememberOrphaning(family);
  return (await removeFar(family)).length > 0 ? removeFar(family) : [];
}

function familyOf(client: Client, owner: ObjectLike, { controller, finalizer, signal }: ChildrenOptions): Family {
  if (!controller)
    throw new LastritesError("InvalidOptions", "the option controller must name whose children these are");
  if (finalizer !== undefined) checkFinalizer(finalizer);
  const source = new ListedChildren(client);
  return new Family({ client, id: controllerId(controller), owner: stored(owner), source, finalizer, signal });
}
