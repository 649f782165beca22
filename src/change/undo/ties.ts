import { isDeepStrictEqual } from "node:util";
import { APPLIED, withNewOwner } from "../../model/child-marks.ts";
import { OWNER_UID } from "../../model/marks.ts";
import { isTerminating, type KubeObject, type ObjectMeta, type OwnerReference } from "../../model/object.ts";
import type { ArchiveEntry } from "../archive/index.ts";
import { keepsOldSelector } from "./kinds.ts";
import { standsFor } from "./mark.ts";
import type { Present } from "./present.ts";

/** Which object stands for each archived uid now, and so what ownerReferences, labels and annotations have to name. */
export class Ties {
  readonly #present: Present;
  /** By the original's uid, and by that of a copy that is terminating in turn. Undefined while no live object stands for it. */
  readonly #successors = new Map<string, KubeObject | undefined>();
  readonly #terminatingCopies = new Map<string, string>();

  constructor(entries: readonly ArchiveEntry[], present: Present) {
    this.#present = present;
    for (const { object, survives } of entries) {
      if (survives) continue;
      const found = present.find(object);
      const current = found && standsFor(found, object.metadata.uid) ? found : undefined;
      if (current && isTerminating(current)) this.#terminatingCopies.set(object.metadata.uid, current.metadata.uid);
      this.record(object, current && !isTerminating(current) ? current : undefined);
    }
  }

  record({ metadata: { uid } }: KubeObject, successor: KubeObject | undefined): void {
    this.#successors.set(uid, successor).set(this.#terminatingCopies.get(uid) ?? uid, successor);
  }

  successorOf({ metadata }: KubeObject): KubeObject | undefined {
    return this.#successors.get(metadata.uid);
  }

  /** The live owner for a copy's reference: the owner itself, its copy, or a namesake that has been made since. */
  ownerFor(dependent: KubeObject, reference: OwnerReference): KubeObject | undefined {
    const owner =
      this.#successors.get(reference.uid) ?? this.#present.find(this.#present.ownerRef(dependent, reference));
    return owner && !isTerminating(owner) ? owner : undefined;
  }

  /** The metadata of a new copy. It names no owner that is missing, or the collector would delete the copy. */
  forCopy(original: KubeObject): Pick<ObjectMeta, "ownerReferences" | "labels" | "annotations"> {
    const ownerReferences = (original.metadata.ownerReferences ?? []).flatMap((reference) => {
      if (this.#present.whyUnreadable(this.#present.ownerRef(original, reference))) return reference;
      const owner = this.ownerFor(original, reference);
      return owner ? { ...reference, uid: owner.metadata.uid } : [];
    });
    const { labels, annotations } = original.metadata;
    const mended = this.#mendedText(original);
    return {
      ownerReferences,
      labels: labels && { ...labels, ...mended.labels },
      annotations: annotations && { ...annotations, ...mended.annotations },
    };
  }

  /**
   * The merge patch of metadata that ties an existing object to the archived objects as `original` was tied. A
   * reference to an owner that is gone or terminating is taken out, and is put back once the owner has a copy.
   */
  mend(original: KubeObject, current: KubeObject): Partial<ObjectMeta> | undefined {
    const { ownerReferences: now = [] } = current.metadata;
    const renamed = (reference: OwnerReference) => {
      if (!this.#successors.has(reference.uid)) return reference;
      const owner = this.#successors.get(reference.uid);
      return owner ? { ...reference, uid: owner.metadata.uid } : [];
    };
    const kept = now.flatMap(renamed);
    const earlier = (original.metadata.ownerReferences ?? []).flatMap((reference) => {
      const same = kept.find(({ uid }) => uid === (this.#successors.get(reference.uid)?.metadata.uid ?? reference.uid));
      if (!this.#successors.has(reference.uid)) return same ?? [];
      // An orphan that another controller has adopted stays with that controller.
      const isAdopted = !same && reference.controller && kept.some(({ controller }) => controller);
      return isAdopted ? [] : renamed(reference);
    });
    const all = [...earlier, ...kept];
    const ownerReferences = all.filter(({ uid }, index) => all.findIndex((other) => other.uid === uid) === index);
    const patch = {
      ...this.#mendedText(current),
      ...(!isDeepStrictEqual(ownerReferences, now) && { ownerReferences }),
    };
    return Object.keys(patch).length > 0 ? patch : undefined;
  }

  /** The same value, with each archived uid in it replaced by that of its copy. */
  withNewUids<T>(value: T): T {
    const uids = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
    return JSON.parse(
      JSON.stringify(value).replace(uids, (uid) => this.#successors.get(uid)?.metadata.uid ?? uid),
    ) as T;
  }

  /** The object's `spec` with each value that is an archived uid replaced. Undefined if there is none. */
  mendedSpec({ spec }: KubeObject & { spec?: unknown }): unknown {
    const text = JSON.stringify(
      spec,
      (_, value: unknown) => (typeof value === "string" && this.#successors.get(value)?.metadata.uid) || value,
    );
    return text === JSON.stringify(spec) ? undefined : JSON.parse(text);
  }

  /** The labels and annotations whose value is an archived uid, with the uid of the copy. */
  #mendedText(object: KubeObject): Pick<ObjectMeta, "labels" | "annotations"> {
    const mended: Pick<ObjectMeta, "labels" | "annotations"> = {};
    for (const field of ["labels", "annotations"] as const) {
      for (const [key, value] of Object.entries(object.metadata[field] ?? {})) {
        const copy = this.#successors.get(value);
        if (copy && copy.metadata.uid !== value && !keepsOldSelector(copy))
          (mended[field] ??= {})[key] = copy.metadata.uid;
      }
    }
    const applied = mended.labels?.[OWNER_UID] && withNewOwner(object, mended.labels[OWNER_UID]);
    if (applied) (mended.annotations ??= {})[APPLIED] = applied;
    return mended;
  }
}
