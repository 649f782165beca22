import pLimit from "p-limit";

const FIRST = 4;
const MOST = 16;
const STALL_MS = 30;

/**
 * Runs the tasks a few at once, and more whenever none has finished for a while. Each lane is a connection: from a
 * server nearby, its TLS handshake costs more than all its requests, and from one far away much less.
 */
export function createLanes(): <T>(task: () => Promise<T>) => Promise<T> {
  const limit = pLimit(FIRST);
  const stall = setTimeout(() => {
    if (limit.pendingCount === 0 || limit.concurrency >= MOST) return;
    limit.concurrency += FIRST;
    stall.refresh();
  }, STALL_MS).unref();
  return (task) =>
    limit(() => {
      stall.refresh();
      return task();
    });
}
