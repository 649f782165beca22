import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { describe, hasFinalizer, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { addFinalizer } from "../finalizer.ts";
import type { Parent } from "./marks.ts";
import { formatRecord, isFarPlace, RECORD_PREFIX, recordOf, type Place } from "./places.ts";

/** Where children are looked up. Each answer is the objects that carry the owner's labels, as metadata. */
export interface ChildSource {
  /** May lag, though never behind our own writes. */
  find(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]>;
  /** Consistent. */
  list(parent: Parent, place: Place, signal?: AbortSignal): Promise<KubeObject[]>;
  /** Where it has seen children of this owner, in case somebody has wiped the record. */
  places(parent: Parent): Place[];
  /** Children that an earlier version made, without our marks. */
  old(parent: Parent, signal?: AbortSignal): Promise<KubeObject[]>;
  wrote(parent: Parent, place: Place, child: KubeObject): void;
  /** Objects, as they were found, for which a DELETE has been accepted. */
  readonly deleted: WeakSet<KubeObject>;
  /** By kind, the digest of the fields last applied: the next child most likely gets the same. */
  readonly likelyFields: Map<string, string>;
}

export interface FamilyOptions extends Parent {
  client: Client;
  source: ChildSource;
  finalizer: string | undefined;
  signal: AbortSignal | undefined;
  /** Told each version of the owner that is read or written. */
  onOwner?(owner: KubeObject): void;
}

/** One pass over an owner's children: the guards that come before any write. */
export class Family implements Parent {
  readonly id: string;
  readonly client: Client;
  readonly source: ChildSource;
  readonly finalizer: string | undefined;
  readonly signal: AbortSignal | undefined;
  owner: KubeObject;
  readonly #onOwner: FamilyOptions["onOwner"];
  #confirmed: Promise<void> | undefined;

  constructor(options: FamilyOptions) {
    this.id = options.id;
    this.client = options.client;
    this.source = options.source;
    this.finalizer = options.finalizer;
    this.signal = options.signal;
    this.owner = options.owner;
    this.#onOwner = options.onOwner?.bind(options);
  }

  /** Reads the owner afresh. False if it is gone. */
  async refresh(): Promise<boolean> {
    const current = await this.client.get(refOf(this.owner), { signal: this.signal });
    if (current?.metadata.uid !== this.owner.metadata.uid) return false;
    this.#saw(current);
    return true;
  }

  /** Throws unless the owner is alive and still asks for what it did. One read serves the whole pass. */
  confirm({ recordUsed = true } = {}): Promise<void> {
    return (this.#confirmed ??= this.#confirm(recordUsed));
  }

  /** Stores the finalizer, if one of these places needs it, and the places. Both come before any child there. */
  async record(places: Place[]): Promise<void> {
    const { finalizer, signal } = this;
    if (places.some(isFarPlace) && finalizer && !hasFinalizer(this.owner, finalizer)) {
      await this.confirm();
      if (!(await addFinalizer(this.client, this.owner, finalizer, { signal }))) throw this.#gone();
      // Else the write below brings the new version.
      if (formatRecord(places) === recordOf(this)) await this.refresh();
    }
    const record = formatRecord(places);
    if (record === recordOf(this)) return;
    await this.confirm();
    await this.annotate(RECORD_PREFIX + this.id, record);
    if (isTerminating(this.owner)) throw this.#gone();
  }

  async annotate(key: string, value: string | undefined): Promise<void> {
    const merge = { metadata: { uid: this.owner.metadata.uid, annotations: { [key]: value ?? null } } };
    this.#saw(await this.client.patch(refOf(this.owner), { merge }, { signal: this.signal }));
  }

  async #confirm(recordUsed: boolean): Promise<void> {
    const judged = this.owner;
    if (!(await this.refresh()) || isTerminating(this.owner)) throw this.#gone();
    const misled = recordUsed && recordOf({ id: this.id, owner: judged }) !== recordOf(this);
    if (!misled && asksTheSame(judged, this.owner)) return;
    throw new LastritesError("OwnerChanged", `${describe(judged)} has changed since it was read: read it again`);
  }

  #saw(owner: KubeObject): void {
    this.owner = owner;
    this.#onOwner?.(owner);
  }

  #gone(): LastritesError {
    return new LastritesError("OwnerGone", `${describe(this.owner)} is gone or terminating, and gets no more children`);
  }
}

/** Status and finalizers aside, which others may write faster than we could ever keep up with. */
function asksTheSame(a: KubeObject, b: KubeObject): boolean {
  const asked = (object: KubeObject): unknown => {
    const { generation, labels, annotations } = object.metadata;
    const theirs = Object.entries(annotations ?? {}).filter(([key]) => !key.startsWith(RECORD_PREFIX));
    const body = generation ?? { ...object, metadata: undefined, status: undefined };
    return JSON.parse(JSON.stringify([body, labels ?? {}, Object.fromEntries(theirs)]));
  };
  return a.metadata.resourceVersion === b.metadata.resourceVersion || isDeepStrictEqual(asked(a), asked(b));
}
