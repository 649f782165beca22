import type { Cancellation } from "./abort.ts";

interface Waiter {
  admit: (() => void) | undefined;
  next?: Waiter;
}

/** Bounds how many requests are out at once. The rest wait in order, and can leave the queue in constant time. */
export class Slots {
  #free: number;
  #first: Waiter | undefined;
  #last: Waiter | undefined;

  constructor(count: number) {
    this.#free = count;
  }

  /** Returns nothing to wait for when a slot is free. */
  take(cancellation: Cancellation): Promise<void> | undefined {
    if (this.#free > 0) {
      this.#free--;
      return undefined;
    }
    return cancellation.step((admit) => {
      const waiter: Waiter = { admit };
      if (this.#first && this.#last) this.#last.next = waiter;
      else this.#first = waiter;
      this.#last = waiter;
      return () => (waiter.admit = undefined);
    });
  }

  give(): void {
    while (this.#first) {
      const { admit, next } = this.#first;
      this.#first = next;
      if (admit) return admit();
    }
    this.#last = undefined;
    this.#free++;
  }
}
