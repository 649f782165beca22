import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { addFinalizer } from "../finalizer.ts";
import type { ChildCache } from "./cache.ts";
import { childKindOf, formatRecord, groupKindOf, isFarKind, recordedKinds, servedKind } from "./child-kinds.ts";
import { RECORD_PREFIX, recordOf, type ChildKind } from "./child-kinds.ts";
import { isChild, labelsFor, wasAppliedFor, type ManagedOwner } from "./marks.ts";
import type { RetiredChildWatcher } from "./retired.ts";
import type { WantedChild } from "./wanted.ts";

interface PassOptions extends ManagedOwner {
  client: Client;
  finalizer: string | undefined;
  signal: AbortSignal | undefined;
  /** Without a cache, each look-up is a list request. */
  cache?: ChildCache;
  retired?: RetiredChildWatcher;
  /** Called with each version of the owner that is read or written. */
  onOwner?(owner: KubeObject): void;
}

/** One pass over an owner's children: it looks children up, and checks the owner before anything is written. */
export class ChildrenPass implements ManagedOwner {
  readonly controller: string;
  readonly client: Client;
  readonly finalizer: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly cache: ChildCache | undefined;
  /** The latest version that this pass has seen. */
  owner: KubeObject;
  readonly #options: PassOptions;
  #confirmed: Promise<void> | undefined;

  constructor(options: PassOptions) {
    this.controller = options.controller;
    this.client = options.client;
    this.finalizer = options.finalizer;
    this.signal = options.signal;
    this.cache = options.cache;
    this.owner = options.owner;
    this.#options = options;
  }

  /** The recorded kinds, and the kinds of the cached children in case somebody has removed the record. */
  childKinds(): ChildKind[] {
    const cached = this.cache?.allOf(this.owner).filter((child) => isChild(this, child)) ?? [];
    return [...new Set([...recordedKinds(this), ...cached.map((child) => childKindOf(this.owner, refOf(child)))])];
  }

  /** The metadata of the objects that carry the owner's labels. Unless `consistent`, it may come from the cache. */
  async labelled(childKind: ChildKind, { consistent = false } = {}): Promise<KubeObject[]> {
    const { owner, cache, signal } = this;
    let found: KubeObject[] | undefined;
    if (cache) {
      // The watch is opened even for a consistent read, so that the deletion of what the read finds wakes the owner.
      const watch = await cache.open(owner, childKind, signal);
      found = consistent ? await watch?.read(owner.metadata.uid) : watch?.cached(owner.metadata.uid);
    } else {
      const kind = await servedKind(this.client, groupKindOf(childKind), signal);
      const namespace = isFarKind(childKind) ? undefined : owner.metadata.namespace;
      const selector = { matchLabels: labelsFor(this) };
      found = kind && (await this.client.list(kind, { namespace, selector, metadataOnly: true, signal }));
    }
    return found?.filter((object) => childKindOf(owner, refOf(object)) === childKind) ?? [];
  }

  /** A child with all its fields, from the cache unless `consistent`. From now on, any change to it wakes the owner. */
  async whole({ ref, childKind }: WantedChild, { consistent = false } = {}): Promise<KubeObject> {
    const cached = this.cache?.watchOf(this.owner, childKind)?.whole(this.owner.metadata.uid, ref);
    const child = (!consistent && cached) || (await this.client.get(ref, { signal: this.signal }));
    if (child && wasAppliedFor(this, child)) return child;
    throw new LastritesError("ChildGone", `child ${describe(ref)} has just been deleted, and will be created again`);
  }

  /** The children that an earlier version of the controller created, without our marks. */
  async retiredChildren(): Promise<KubeObject[]> {
    return (await this.#options.retired?.childrenOf(this.owner, this.signal)) ?? [];
  }

  /** Reads the owner again. False if the owner is gone. */
  async rereadOwner(): Promise<boolean> {
    const current = await this.client.get(refOf(this.owner), { signal: this.signal });
    if (current?.metadata.uid !== this.owner.metadata.uid) return false;
    this.#setOwner(current);
    return true;
  }

  /** Throws unless the owner is live and unchanged since the caller read it. One read serves the whole pass. */
  confirmOwner({ recordWasUsed = true } = {}): Promise<void> {
    return (this.#confirmed ??= this.#confirm(recordWasUsed));
  }

  /** Records the kinds on the owner, after adding the finalizer if any kind is far. Call it before creating children. */
  async recordKinds(childKinds: ChildKind[]): Promise<void> {
    const { finalizer, signal } = this;
    const record = formatRecord(childKinds);
    if (childKinds.some(isFarKind) && finalizer && !hasFinalizer(this.owner, finalizer)) {
      await this.confirmOwner();
      if (!(await addFinalizer(this.client, this.owner, finalizer, { signal }))) throw this.#ownerGone();
      // If the record changes too, writing it returns the owner with the finalizer.
      if (record === recordOf(this)) await this.rereadOwner();
    }
    if (record === recordOf(this)) return;
    await this.confirmOwner();
    await this.annotateOwner(RECORD_PREFIX + this.controller, record);
    if (isTerminating(this.owner)) throw this.#ownerGone();
  }

  async annotateOwner(key: string, value: string | undefined): Promise<void> {
    const merge = { metadata: { uid: this.owner.metadata.uid, annotations: { [key]: value ?? null } } };
    this.#setOwner(await this.client.patch(refOf(this.owner), { merge }, { signal: this.signal }));
  }

  async #confirm(recordWasUsed: boolean): Promise<void> {
    const [before, recordBefore] = [this.owner, recordOf(this)];
    if (!(await this.rereadOwner()) || isTerminating(this.owner)) throw this.#ownerGone();
    const recordWasStale = recordWasUsed && recordBefore !== recordOf(this);
    if (!recordWasStale && hasSameDesiredState(before, this.owner)) return;
    throw new LastritesError("OwnerChanged", `${describe(before)} has changed since it was read: read it again`);
  }

  #setOwner(owner: KubeObject): void {
    this.owner = owner;
    this.#options.onOwner?.(owner);
  }

  #ownerGone(): LastritesError {
    return new LastritesError("OwnerGone", `${describe(this.owner)} is gone or terminating, and gets no more children`);
  }
}

/** Ignores status and finalizers, which other controllers may write constantly. */
function hasSameDesiredState(a: KubeObject, b: KubeObject): boolean {
  const desired = (owner: KubeObject): unknown => {
    const { generation, labels, annotations } = owner.metadata;
    const usersAnnotations = Object.entries(annotations ?? {}).filter(([key]) => !key.startsWith(RECORD_PREFIX));
    const body = generation ?? { ...owner, metadata: undefined, status: undefined };
    return JSON.parse(JSON.stringify([body, labels ?? {}, Object.fromEntries(usersAnnotations)]));
  };
  return a.metadata.resourceVersion === b.metadata.resourceVersion || isDeepStrictEqual(desired(a), desired(b));
}
