import { isRecord, type KubeObject } from "../model/object.ts";

/** How many values are remembered. Similar objects arrive together, since a list is in order of namespace and name. */
const MAX_REMEMBERED = 5000;

/** No two objects have these fields in common. */
const UNIQUE = new Set(["name", "uid", "resourceVersion"]);

/**
 * Makes objects share their equal parts, such as the labels, owners and containers of a workload's Pods. The shared
 * parts must never be changed.
 */
export class Interner {
  readonly #known = new Map<string, unknown>();

  /** Replaces the parts of `object`, and returns it. */
  intern(object: KubeObject): KubeObject {
    if (this.#known.size > MAX_REMEMBERED) this.#known.clear();
    this.#shareChildren(object, (field) => field === "metadata");
    this.#shareChildren(object.metadata, (field) => UNIQUE.has(field));
    return object;
  }

  #shareChildren(parent: object, skips?: (field: string) => boolean): void {
    for (const [field, child] of Object.entries(parent)) {
      if (skips?.(field) || !(typeof child === "string" || Array.isArray(child) || isRecord(child))) continue;
      const key = JSON.stringify(child);
      if (this.#known.has(key)) Reflect.set(parent, field, this.#known.get(key));
      else {
        this.#known.set(key, child);
        if (typeof child !== "string") this.#shareChildren(child);
      }
    }
  }
}
