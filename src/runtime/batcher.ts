/** A burst of requests is over after a pause of this length. */
const LULL_MS = 40;
/** The first request of a burst waits for at most this many such pauses. */
const MAX_LULLS = 15;
/** Requests that arrive steadily never overlap. To detect such a stream, every eighth single request waits for more. */
const WAIT_EVERY = 8;

/**
 * Serves many requests with one read, which always starts after all of those requests were made.
 * A single request is served at once. In a burst, reads are spaced out so that each read serves many requests.
 */
export class Batcher<Request, Answer> {
  readonly #read: (requests: Request[]) => Promise<Answer>;
  #next: { requests: Request[]; answer: Promise<Answer>; lastAt: number; lullMs: number } | undefined;
  #previous: Promise<unknown> = Promise.resolve();
  #singlesInARow = 1;

  constructor(read: (requests: Request[]) => Promise<Answer>) {
    this.#read = read;
  }

  /** `lullMs`: how long even a single request should wait for further requests, because the read will be slow. */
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
    const lullMs = Math.max(batch.lullMs, this.#singlesInARow % WAIT_EVERY === 0 ? LULL_MS : 0);
    const deadline = performance.now() + lullMs * MAX_LULLS;
    for (let wait; (wait = Math.min(batch.lastAt + lullMs, deadline) - performance.now()) > 0;) {
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
    // Events that have already arrived, such as the rest of one chunk of a watch, join this read.
    await new Promise(setImmediate);
    this.#next = undefined;
    this.#singlesInARow = batch.requests.length > 1 ? 0 : this.#singlesInARow + 1;
    return this.#read(batch.requests);
  }
}
