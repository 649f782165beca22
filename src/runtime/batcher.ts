/** How long a lull must last to end a burst, and by how many of those a burst may delay its first request. */
const LULL_MS = 40;
const MAX_LULLS = 15;
/** A steady trickle never overlaps, so it looks like lone requests unless one in so many waits to see. */
const LISTEN_EVERY = 8;

/**
 * Serves many requests with one read, which always starts after each of them was made.
 * A lone request is served at once. In a burst, reads are spaced out so that each serves many.
 */
export class Batcher<Request, Answer> {
  readonly #read: (requests: Request[]) => Promise<Answer>;
  #next: { requests: Request[]; answer: Promise<Answer>; lastAt: number; lullMs: number } | undefined;
  #previous: Promise<unknown> = Promise.resolve();
  #lone = 1;

  constructor(read: (requests: Request[]) => Promise<Answer>) {
    this.#read = read;
  }

  /** `lullMs`: how long it is worth waiting for company even when alone, because the read will be slow. */
  ask(request: Request, lullMs = 0): Promise<Answer> {
    if (!this.#next) {
      const answer = this.#previous.then(() => this.#serve());
      this.#previous = answer.catch(() => {});
      this.#next = { requests: [], answer, lastAt: 0, lullMs: 0 };
    }
    this.#next.requests.push(request);
    this.#next.lastAt = performance.now();
    this.#next.lullMs = Math.max(this.#next.lullMs, lullMs);
    return this.#next.answer;
  }

  async #serve(): Promise<Answer> {
    const batch = this.#next!;
    const lullMs = Math.max(batch.lullMs, this.#lone % LISTEN_EVERY === 0 ? LULL_MS : 0);
    const deadline = performance.now() + lullMs * MAX_LULLS;
    for (let wait; (wait = Math.min(batch.lastAt + lullMs, deadline) - performance.now()) > 0;) {
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
    // Events that have already arrived, such as the rest of one chunk of a watch, join this read.
    await new Promise(setImmediate);
    this.#next = undefined;
    this.#lone = batch.requests.length > 1 ? 0 : this.#lone + 1;
    return this.#read(batch.requests);
  }
}
