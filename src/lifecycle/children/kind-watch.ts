import { hasCode } from "../../model/errors.ts";
import { keepMark, OWNER, OWNER_UID } from "../../model/marks.ts";
import { isTerminating, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import { Batcher } from "../../runtime/batcher.ts";
import type { Subscription } from "../../runtime/informer.ts";
import { projectionOf } from "../../runtime/projection.ts";
import { isOlder } from "../../runtime/resource-version.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import { APPLIED, CONTROLLER, hasDrifted, type ChildRef } from "./marks.ts";
import { OwnerIndex } from "./owner-index.ts";

const READS = [
  ["metadata", "managedFields"],
  ["metadata", "annotations", OWNER],
  ["metadata", "annotations", APPLIED],
];
const PROJECTION = projectionOf([READS]);
/** Keeps the selector of one list request well inside the limit on a URL's length. */
const MAX_UIDS_IN_SELECTOR = 100;

interface KindWatchOptions {
  controller: string;
  namespace: string | undefined;
  wake(uid: string): void;
  /** Called when the kind is no longer served. The watch has closed itself by then. */
  onUnserved(): void;
}

/** The metadata of one controller's children of one kind. It shows our own writes before their events arrive. */
export class ChildKindWatch {
  readonly index: OwnerIndex;
  /** The digest of the fields that the last applied child got. The next child most likely gets the same fields. */
  lastFieldsDigest: string | undefined;
  readonly #options: KindWatchOptions;
  readonly #reads: Batcher<string, KubeObject[]>;
  readonly #stop = new AbortController();
  /** Our writes whose events have not arrived, by the owner's uid and then by the child's key. */
  readonly #pendingWrites = new Map<string, Map<string, KubeObject>>();
  readonly #subscribeToWholeObjects: () => Subscription;
  #wholeObjects: Subscription | undefined;
  #newestVersion = "0";

  constructor({ client, informers }: Cluster, kind: Kind, options: KindWatchOptions) {
    this.#options = options;
    const { namespace, controller } = options;
    const matchLabels = { [CONTROLLER]: controller };
    const collection = { namespace, selector: { matchLabels } };
    this.index = new OwnerIndex(informers, kind, collection, {
      reads: READS,
      ownersOf: ownerUidsByLabel,
      onChange: (before, after, initial) => this.#onChange(before, after, initial),
      onState: () => this.#onState(),
    });
    this.#subscribeToWholeObjects = () => informers.subscribe(kind, collection, { reads: "all", onChange() {} });
    this.#reads = new Batcher((uids) => {
      const narrow = uids.length <= MAX_UIDS_IN_SELECTOR;
      const matchExpressions = narrow ? [{ key: OWNER_UID, operator: "In", values: uids }] : [];
      const selector = { matchLabels, matchExpressions };
      return client.list(kind, { namespace, selector, metadataOnly: true, signal: this.#stop.signal });
    });
  }

  /** The objects labelled with this owner's uid. They may lag, though never behind our own writes. */
  cached(uid: string): KubeObject[] {
    const written = this.#pendingWrites.get(uid) ?? new Map<string, KubeObject>();
    return [...this.index.ownedBy(uid).filter(({ metadata }) => !written.has(keyOf(metadata))), ...written.values()];
  }

  /** The same objects from a consistent read. Owners that ask together share one request. */
  async read(uid: string): Promise<KubeObject[]> {
    return (await this.#reads.ask(uid)).filter((object) => ownerUidsByLabel(object).includes(uid));
  }

  /**
   * A child with all its fields, if the cache has that in the version that we last wrote or a later one.
   * The first call switches the watch from metadata to whole objects, and makes every change wake the owner.
   */
  whole(uid: string, ref: ChildRef): KubeObject | undefined {
    this.#wholeObjects ??= this.#subscribeToWholeObjects();
    const child = this.#wholeObjects.objects.get(keyOf(ref));
    const current = child?.apiVersion === ref.apiVersion && !this.#pendingWrites.get(uid)?.has(keyOf(ref));
    return current ? child : undefined;
  }

  recordWrite(uid: string, child: KubeObject): void {
    if (!isOlder(this.#newestVersion, child.metadata.resourceVersion)) return;
    const written = this.#pendingWrites.get(uid) ?? new Map<string, KubeObject>();
    this.#pendingWrites.set(uid, written.set(keyOf(child.metadata), PROJECTION.keep(child)));
  }

  close(): void {
    this.#stop.abort();
    this.index.subscription.close();
    this.#wholeObjects?.close();
  }

  #onState(): void {
    // A new list skips a child that was created and deleted in between, so the event of our write may never arrive.
    const owners = [...this.#pendingWrites.keys()];
    this.#pendingWrites.clear();
    for (const uid of owners) this.#options.wake(uid);
    if (!hasCode(this.index.subscription.error, "KindNotServed")) return;
    this.close();
    this.#options.onUnserved();
  }

  #onChange(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void {
    const version = after?.metadata.resourceVersion;
    if (version && isOlder(this.#newestVersion, version)) this.#newestVersion = version;
    if (initial) return;
    const key = keyOf((after ?? before)!.metadata);
    for (const uid of new Set([before, after].flatMap((side) => (side ? ownerUidsByLabel(side) : [])))) {
      const written = this.#pendingWrites.get(uid);
      const ourWrite = written?.get(key);
      const predatesOurWrite = ourWrite && isOlder(this.#newestVersion, ourWrite.metadata.resourceVersion);
      if (predatesOurWrite) continue;
      if (written?.delete(key) && written.size === 0) this.#pendingWrites.delete(uid);
      if (this.#concernsOwner(ourWrite ?? before, after)) this.#options.wake(uid);
    }
  }

  /** False for changes that `sync` would not act on, such as the frequent updates of a Deployment's status. */
  #concernsOwner(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
    if (!before || !after || hasDrifted(this.#options.controller, after)) return true;
    if (this.#wholeObjects) return before.metadata.resourceVersion !== after.metadata.resourceVersion;
    return (
      isTerminating(before) !== isTerminating(after) ||
      keepMark(before) !== keepMark(after) ||
      before.metadata.annotations?.[APPLIED] !== after.metadata.annotations?.[APPLIED] ||
      before.metadata.ownerReferences?.length !== after.metadata.ownerReferences?.length
    );
  }
}

function ownerUidsByLabel({ metadata: { labels } }: KubeObject): string[] {
  const uid = labels?.[OWNER_UID];
  return uid ? [uid] : [];
}
