// The caches that `onDelete: Retain` works from. They only say which volumes to look at, and what to count.
import { isDeepStrictEqual } from "node:util";
import { NAMESPACE } from "../../model/kinds.ts";
import { isTerminating, keyOf, type KubeObject, type Stored } from "../../model/object.ts";
import { parsePath, type Path } from "../../model/path.ts";
import { RECLAIM_AFTER, RETENTION, UNDO_POLICY } from "../../model/protection/retain-marks.ts";
import { retainingAmong, type RetainingProtection, type RetainView } from "../../model/protection/retain.ts";
import { PROTECTION, type StoredProtection } from "../../model/protection/spec.ts";
import { CLAIM, VOLUME, type Volume } from "../../model/volumes.ts";
import type { Informers, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { localClocks } from "./retain-volume.ts";

const VOLUME_PATHS: Path[] = [
  ...[".spec.claimRef", ".spec.persistentVolumeReclaimPolicy", ".status.phase"].map((path) => parsePath(path)),
  ...[RETENTION, RECLAIM_AFTER, UNDO_POLICY].map((key) => ["metadata", "annotations", key]),
];

/** A volume is indexed under its claim's key and under its claim's namespace. */
function termsOf(volume: Volume | undefined): string[] {
  const { namespace, name } = volume?.spec?.claimRef ?? {};
  return namespace && name ? [namespace, keyOf({ namespace, name })] : [];
}

export class RetainCache {
  readonly #informers: Informers;
  readonly #onChange: (volumes: Iterable<string>) => void;
  readonly #volumesOf = new KeyIndex();
  readonly #namespaces: Subscription;
  #claimPaths: Path[] = [];
  #retaining: RetainingProtection[] = [];
  readonly protections: Subscription<StoredProtection>;
  readonly volumes: Subscription<Volume>;
  claims: Subscription;

  /** `onChange` is given the names of the volumes whose verdict may have changed. */
  constructor(informers: Informers, onChange: (volumes: Iterable<string>) => void) {
    this.#informers = informers;
    this.#onChange = onChange;
    // The Protections of every shard count, since one volume's record can name several.
    this.protections = informers.subscribe(
      PROTECTION,
      {},
      { reads: "all", onChange: (before, after) => this.#protectionChanged(before, after), onState: this.touchAll },
    );
    const onVolume = (before: Volume | undefined, after: Volume | undefined) => {
      const { name } = (after ?? before)!.metadata;
      this.#volumesOf.move(name, termsOf(before), termsOf(after));
      onChange([name]);
    };
    this.volumes = informers.subscribe(VOLUME, {}, { reads: VOLUME_PATHS, onChange: onVolume, onState: this.touchAll });
    this.#namespaces = this.#follow(NAMESPACE, []);
    this.claims = this.#follow(CLAIM, []);
  }

  get #subscriptions() {
    return [this.protections, this.volumes, this.claims, this.#namespaces];
  }

  get synced(): boolean {
    return this.#subscriptions.every(({ synced }) => synced);
  }

  get error(): Error | undefined {
    return this.#subscriptions.find(({ error }) => error)?.error;
  }

  view(): RetainView {
    return {
      protections: this.#retaining,
      find: (ref) => (ref.kind === CLAIM.kind ? this.claims : this.#namespaces).objects.get(keyOf(ref)),
      clocks: localClocks(),
    };
  }

  readonly touchAll = () => this.#onChange(this.volumes.objects.keys());

  close(): void {
    for (const subscription of this.#subscriptions) subscription.close();
  }

  #follow(kind: typeof NAMESPACE | typeof CLAIM, reads: Path[]): Subscription {
    const onChange = (before: KubeObject | undefined, after: KubeObject | undefined) =>
      this.#onChange(this.#volumesOf.get(keyOf((after ?? before)!.metadata)));
    return this.#informers.subscribe<unknown>(kind, {}, { reads, onChange, onState: this.touchAll });
  }

  #protectionChanged(...versions: (Stored<StoredProtection> | undefined)[]): void {
    const [before, after] = versions.map((one) => one?.spec.onDelete === "Retain" && [one.spec, isTerminating(one)]);
    if ((!before && !after) || isDeepStrictEqual(before, after)) return;
    this.#retaining = retainingAmong(this.protections.objects.values());
    const paths = this.#retaining.flatMap(({ targetPaths }) => targetPaths);
    if (!isDeepStrictEqual(paths, this.#claimPaths)) {
      this.claims.close();
      this.claims = this.#follow(CLAIM, (this.#claimPaths = paths));
    }
    this.touchAll();
  }
}
