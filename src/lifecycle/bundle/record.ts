import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { describe, type KubeObject } from "../../model/object.ts";
import { CHECK_ID, inventoryIn, parentManifest, SYNC_ID, mergeMemberScopes, type MemberScope } from "./applyset.ts";
import { applyToVersion, type SyncContext } from "./context.ts";
import { clusterChanged } from "./report.ts";

/** The parent object during one sync. Every sync writes to it, which is how an earlier sync learns of a later one. */
export class BundleRecord {
  readonly #sync: SyncContext;
  readonly #syncId = randomUUID();
  readonly #checkIdAtStart: string | undefined;
  #stored: KubeObject | undefined;
  #listed: MemberScope;

  constructor(sync: SyncContext, stored: KubeObject | undefined, listed: MemberScope) {
    this.#sync = sync;
    this.#stored = stored;
    this.#listed = listed;
    this.#checkIdAtStart = stored?.metadata.annotations?.[CHECK_ID];
  }

  /** Call this before anything is created, so that no crash can leave a member where the next sync would not look. */
  async widen(more: MemberScope): Promise<void> {
    await this.#write(mergeMemberScopes(this.#listed, more));
  }

  /** Call this once the members outside `exact` have been seen gone. */
  async narrow(exact: MemberScope): Promise<void> {
    if (!isDeepStrictEqual(exact, this.#listed)) await this.#write(exact);
  }

  /**
   * Records a sync that found nothing to write, such as a rollback, so that an earlier sync does not go on to undo it.
   * The patch names no version, so two such syncs never make each other fail.
   */
  async noteCheck(): Promise<void> {
    const { client, parent, signal } = this.#sync;
    if (!this.#stored) return;
    const metadata = { uid: this.#stored.metadata.uid, annotations: { [CHECK_ID]: this.#syncId } };
    await client.patch(parent, { merge: { metadata } }, { metadataOnly: true, signal });
  }

  /** Throws if any other sync has run since this one made its plan. */
  async assertLatest(): Promise<void> {
    await this.assertOnlyWriter();
    if (this.#stored?.metadata.annotations?.[CHECK_ID] !== this.#checkIdAtStart) throw this.#overtaken();
  }

  /** Throws if another sync has begun to write. First puts back any kinds of ours that the other sync has removed. */
  async assertOnlyWriter(): Promise<void> {
    const { client, parent, signal } = this.#sync;
    const latest = await client.get(parent, { metadataOnly: true, signal });
    this.#stored = latest;
    if (latest?.metadata.annotations?.[SYNC_ID] === this.#syncId) return;
    const theirs = latest && inventoryIn(latest, parent);
    const both = mergeMemberScopes(theirs ?? this.#listed, this.#listed);
    if (!isDeepStrictEqual(both, theirs)) await this.#write(both);
    throw this.#overtaken();
  }

  async #write(inventory: MemberScope): Promise<void> {
    const manifest = parentManifest(this.#sync.parent, inventory, this.#syncId);
    const stored = await applyToVersion(this.#sync, manifest, this.#stored);
    if (!stored) throw this.#overtaken();
    this.#stored = stored;
    this.#listed = inventory;
  }

  #overtaken(): Error {
    return clusterChanged(`${describe(this.#sync.parent)}, which each sync of this bundle writes,`);
  }
}
