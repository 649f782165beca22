import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { describe, type KubeObject } from "../../model/object.ts";
import { inventoryIn, parentManifest, SYNC_ID, union, type Inventory } from "./applyset.ts";
import { applyTo, type Sync } from "./context.ts";
import { clusterChanged } from "./report.ts";

/** The parent during one sync. Each write names the version before it, so the later of two syncs wins whole. */
export class ParentRecord {
  readonly #sync: Sync;
  readonly #syncId = randomUUID();
  #stored: KubeObject | undefined;
  #listed: Inventory;

  constructor(sync: Sync, stored: KubeObject | undefined, listed: Inventory) {
    this.#sync = sync;
    this.#stored = stored;
    this.#listed = listed;
  }

  /** Before anything is made, so that no crash can leave a member where the next sync would not look. */
  async widen(more: Inventory): Promise<void> {
    await this.#write(union(this.#listed, more));
  }

  /** After the members outside `exact` were seen gone. */
  async narrow(exact: Inventory): Promise<void> {
    if (!isDeepStrictEqual(exact, this.#listed)) await this.#write(exact);
  }

  /** Throws if another sync has begun. That one may have struck off kinds that we have made since, so they go back. */
  async assertSole(): Promise<void> {
    const { client, parent, signal } = this.#sync;
    const latest = await client.get(parent, { metadataOnly: true, signal });
    this.#stored = latest;
    if (latest?.metadata.annotations?.[SYNC_ID] === this.#syncId) return;
    const theirs = latest && inventoryIn(latest, parent, false);
    const both = union(theirs ?? this.#listed, this.#listed);
    if (!isDeepStrictEqual(both, theirs)) await this.#write(both);
    throw this.#overtaken();
  }

  async #write(inventory: Inventory): Promise<void> {
    const stored = await applyTo(this.#sync, parentManifest(this.#sync.parent, inventory, this.#syncId), this.#stored);
    if (!stored) throw this.#overtaken();
    this.#stored = stored;
    this.#listed = inventory;
  }

  #overtaken(): Error {
    return clusterChanged(`${describe(this.#sync.parent)}, which each sync of this bundle writes,`);
  }
}
