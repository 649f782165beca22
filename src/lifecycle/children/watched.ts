import { hasCode } from "../../model/errors.ts";
import { keepMark, OWNER, OWNER_UID } from "../../model/marks.ts";
import { isTerminating, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { Informers } from "../../runtime/informer.ts";
import { projectionOf } from "../../runtime/projection.ts";
import { isOlder } from "../controller/version.ts";
import { ByOwner } from "./indexed.ts";
import { CONTROLLER, isUntouched, SEAL } from "./marks.ts";

const READS = [
  ["metadata", "managedFields"],
  ["metadata", "annotations", OWNER],
  ["metadata", "annotations", SEAL],
];
const PROJECTION = projectionOf([READS]);

export interface WatchedOptions {
  id: string;
  namespace: string | undefined;
  /** Something has happened to a child of the owner with this uid. */
  wake(uid: string): void;
  onUnserved(): void;
}

/** The metadata of one controller's children of one kind, with our own writes shown before the watch has them. */
export class WatchedKind {
  readonly cache: ByOwner;
  readonly #options: WatchedOptions;
  /** By owner's uid, then by key. */
  readonly #written = new Map<string, Map<string, KubeObject>>();
  /** The newest version that the watch has brought. */
  #reached = "0";

  constructor(informers: Informers, kind: Kind, options: WatchedOptions) {
    this.#options = options;
    const collection = { namespace: options.namespace, selector: { matchLabels: { [CONTROLLER]: options.id } } };
    this.cache = new ByOwner(informers, kind, collection, {
      reads: READS,
      ownersOf,
      onChange: (before, after, initial) => this.#onChange(before, after, initial),
      onState: () => {
        // A new list may have skipped a child that came and went, whose event we would wait for in vain.
        const owners = [...this.#written.keys()];
        this.#written.clear();
        for (const uid of owners) options.wake(uid);
        if (hasCode(this.cache.subscription.error, "KindNotServed")) options.onUnserved();
      },
    });
  }

  of(uid: string): KubeObject[] {
    const written = this.#written.get(uid);
    const cached = this.cache.of(uid);
    return written ? [...cached.filter(({ metadata }) => !written.has(keyOf(metadata))), ...written.values()] : cached;
  }

  wrote(uid: string, child: KubeObject): void {
    if (!isOlder(this.#reached, child.metadata.resourceVersion)) return;
    const written = this.#written.get(uid) ?? new Map<string, KubeObject>();
    this.#written.set(uid, written.set(keyOf(child.metadata), PROJECTION.keep(child)));
  }

  #onChange(before: KubeObject | undefined, after: KubeObject | undefined, initial: boolean): void {
    if (after && isOlder(this.#reached, after.metadata.resourceVersion)) this.#reached = after.metadata.resourceVersion;
    if (initial) return;
    const key = keyOf((after ?? before)!.metadata);
    for (const uid of new Set([before, after].flatMap((side) => (side ? ownersOf(side) : [])))) {
      const written = this.#written.get(uid);
      const ours = written?.get(key);
      // What comes before our own write is history.
      if (ours && isOlder(this.#reached, ours.metadata.resourceVersion)) continue;
      if (written?.delete(key) && written.size === 0) this.#written.delete(uid);
      if (this.#matters(ours ?? before, after)) this.#options.wake(uid);
    }
  }

  /** A Deployment's status changes all day, and is none of our business. */
  #matters(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
    if (!before || !after || !isUntouched(this.#options.id, after)) return true;
    return (
      isTerminating(before) !== isTerminating(after) ||
      keepMark(before) !== keepMark(after) ||
      before.metadata.annotations?.[SEAL] !== after.metadata.annotations?.[SEAL] ||
      before.metadata.ownerReferences?.length !== after.metadata.ownerReferences?.length
    );
  }
}

function ownersOf({ metadata: { labels } }: KubeObject): string[] {
  const uid = labels?.[OWNER_UID];
  return uid ? [uid] : [];
}
