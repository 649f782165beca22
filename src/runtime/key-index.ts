const NONE: readonly string[] = [];

/** Finds keys by a term, so that an event costs the objects that it concerns and not a scan. */
export class KeyIndex<Term = string> {
  // Most terms have one key, and a Set for each would triple the memory.
  readonly #keys = new Map<Term, string | Set<string>>();

  get(term: Term): Iterable<string> {
    const found = this.#keys.get(term);
    return typeof found === "string" ? [found] : (found ?? NONE);
  }

  /** The terms of `key` were `before`, and are now `after`. */
  move(key: string, before: readonly Term[], after: readonly Term[]): void {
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
