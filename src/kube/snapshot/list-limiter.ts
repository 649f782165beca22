const NEARBY_CONCURRENCY = 4;
const DISTANT_CONCURRENCY = 16;
const DISTANT_MS = 25;

/**
 * Limits how many lists run at once. Each needs a connection, and to a nearby server the TLS handshake costs more than
 * the connection saves. The server counts as distant if even its quickest reply is slow: a large list is slow anywhere.
 * An urgent list starts before the others that are waiting.
 */
export function createListLimiter(): <T>(list: () => Promise<T>, urgent?: boolean) => Promise<T> {
  const waiting = { urgent: [] as (() => void)[], others: [] as (() => void)[] };
  let [running, most, quickest, finished] = [0, NEARBY_CONCURRENCY, Infinity, 0];
  const startWaiting = () => {
    for (let start; running < most && (start = waiting.urgent.shift() ?? waiting.others.shift()); running++) start();
  };
  return async (list, urgent = false) => {
    await new Promise<void>((start) => {
      waiting[urgent ? "urgent" : "others"].push(start);
      startWaiting();
    });
    const began = performance.now();
    try {
      return await list();
    } finally {
      quickest = Math.min(quickest, performance.now() - began);
      // The first reply on a connection also waits for the handshake, so one reply proves nothing.
      const distant = ++finished >= NEARBY_CONCURRENCY && quickest > DISTANT_MS;
      most = distant ? DISTANT_CONCURRENCY : NEARBY_CONCURRENCY;
      running--;
      startWaiting();
    }
  };
}
