import pLimit from "p-limit";

const NEARBY_CONCURRENCY = 4;
const DISTANT_CONCURRENCY = 16;
const DISTANT_MS = 25;

/**
 * Limits how many lists run at once. Each needs a connection, and to a nearby server the TLS handshake costs more than
 * the connection saves. The server counts as distant if even its quickest reply is slow: a large list is slow anywhere.
 */
export function createListLimiter(): <T>(list: () => Promise<T>) => Promise<T> {
  const limit = pLimit(NEARBY_CONCURRENCY);
  let [quickest, finished] = [Infinity, 0];
  return (list) =>
    limit(async () => {
      const start = performance.now();
      const result = await list();
      quickest = Math.min(quickest, performance.now() - start);
      // The first reply on a connection also waits for the handshake, so one reply proves nothing.
      const distant = ++finished >= NEARBY_CONCURRENCY && quickest > DISTANT_MS;
      limit.concurrency = distant ? DISTANT_CONCURRENCY : NEARBY_CONCURRENCY;
      return result;
    });
}
