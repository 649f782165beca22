const NONE: readonly string[] = [];

/** Finds keys by a term, so that an event costs the objects that it concerns and not a scan. */
export class KeyIndex {
  // Most terms have one key, and a Set for each would triple the memory.
  readonly #keys = new Map<string, string | Set<string>>();

  get(term: string): Iterable<string> {
    const found = this.#keys.get(term);
    return typeof found === "string" ? [found] : (found ?? NONE);
  }

  /** The terms of `key` were `before`, and are now `after`. */
  move(key: string, before: readonly string[], after: readonly string[]): void {
    for (const term of before) {
      const found = this.#keys.get(term);
      if (found === key || (found instanceof Set && found.delete(key) && found.size === 0)) this.#keys.delete(term);
    }
    for (const term of after) {
      const found = this.#keys.get(term);
      if (found instanceof Set) found.add(key);
      else this.#keys.set(term, found === undefined || found === key ? key : new Set([found, key]));
    }
  }
}
