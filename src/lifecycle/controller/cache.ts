import { LastritesError } from "../../model/errors.ts";
import { isRecord, keyOf, type Kind, type Stored } from "../../model/object.ts";
import type { Subscription } from "../../runtime/informer.ts";

export interface ObjectKey {
  namespace?: string;
  name: string;
}

/** A string or a whole object in place of a key would silently match nothing. */
export function keyFrom(method: string, key: ObjectKey): string {
  if (isRecord(key) && ("name" in key || !("metadata" in (key as object)))) return keyOf(key);
  throw new LastritesError("InvalidOptions", `${method} takes {namespace, name}, such as an object's metadata`);
}

/**
 * Objects as a watch last saw them. They are shared, so do not change them, and may lag, so ask `client` before you
 * delete anything or end a cleanup. Until `synced`, reads throw `NotSynced`: an empty answer would be wrong.
 */
export interface Cache<T> {
  readonly synced: boolean;
  get(key: ObjectKey): Stored<T> | undefined;
  list(): Stored<T>[];
}

export class SubscribedCache<T> implements Cache<T> {
  readonly #kind: Kind;
  subscription: Subscription<T> | undefined;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  get synced(): boolean {
    return this.subscription?.synced ?? false;
  }

  get objects(): ReadonlyMap<string, Stored<T>> {
    if (this.subscription?.synced) return this.subscription.objects;
    const cause = this.subscription?.error;
    const message = `${this.#kind.kind} has not been listed yet${cause ? `: ${cause.message}` : ""}`;
    throw new LastritesError("NotSynced", message, { cause });
  }

  get(key: ObjectKey): Stored<T> | undefined {
    return this.objects.get(keyFrom("get", key));
  }

  list(): Stored<T>[] {
    return [...this.objects.values()];
  }
}
