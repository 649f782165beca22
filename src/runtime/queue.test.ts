import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Batcher } from "./batcher.ts";
import { KeyIndex } from "./key-index.ts";
import { Queue } from "./queue.ts";

const tick = () => new Promise(setImmediate);

async function drain(queue, during = async () => {}) {
  const stop = new AbortController();
  const running = queue.run(stop.signal);
  await during();
  while (!queue.idle) await tick();
  stop.abort();
  await running;
}

test("fresh keys go ahead of the backlog, each once", async () => {
  const order = [];
  const queue = new Queue({ name: "q", concurrency: 1, work: async (key) => void order.push(key), onError() {} });
  for (const key of ["a", "b", "c"]) queue.add(key, true);
  for (const key of ["x", "c", "x"]) queue.add(key);
  await drain(queue);
  expect(order).toEqual(["x", "c", "a", "b"]);
});

test("a key has one worker, runs after its last add, and parking keeps within the limit", async () => {
  const steps = fc.array(
    fc.record({ key: fc.constantFrom(..."abcde".split("")), backlog: fc.boolean(), wait: fc.boolean() }),
    { size: "medium" },
  );
  const check = async (adds) => {
    const [active, owed, faults] = [new Set(), new Set(), []];
    let busy = 0;
    const queue = new Queue({
      name: "q",
      concurrency: 2,
      onError: (_, error) => faults.push(error),
      async work(key) {
        if (active.has(key)) faults.push(`two workers on ${key}`);
        active.add(key);
        owed.delete(key);
        if (key < "c") await queue.park(tick());
        if (++busy > 2) faults.push("too many workers");
        await tick();
        busy--;
        active.delete(key);
      },
    });
    await drain(queue, async () => {
      for (const { key, backlog, wait } of adds) {
        owed.add(key);
        queue.add(key, backlog);
        if (wait) await tick();
      }
    });
    expect([...faults, ...owed]).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(steps, check), { seed: 9 });
});

test("a failure is retried later each time, and an event does not wait for the retry", async () => {
  vi.useFakeTimers();
  const runs = [];
  const work = async () => {
    runs.push(Date.now());
    throw new Error("no");
  };
  const stop = new AbortController();
  const queue = new Queue({ name: "q", concurrency: 1, work, onError() {}, maxBackoffMs: 1000 });
  const running = queue.run(stop.signal);
  queue.add("a");
  await vi.advanceTimersByTimeAsync(10_000);
  const gaps = runs.slice(1).map((at, index) => at - runs[index]);
  expect([gaps[0] <= 50, gaps[3] >= 300, Math.max(...gaps) <= 1000]).toEqual([true, true, true]);
  queue.add("a");
  await vi.advanceTimersByTimeAsync(0);
  expect(runs).toHaveLength(gaps.length + 2);
  stop.abort();
  await running;
  vi.useRealTimers();
});

test("a batch's read starts after each of its requests, and serves them all", async () => {
  let [asked, reads] = [0, 0];
  const batcher = new Batcher(async () => {
    const seen = asked;
    reads++;
    await tick();
    await tick();
    return seen;
  });
  const answers = [];
  for (let n = 1; n <= 200; n++) {
    answers.push(batcher.ask(++asked).then((seen) => seen >= n));
    if (n % 10 === 0) await tick();
  }
  expect(await Promise.all(answers)).not.toContain(false);
  expect(reads).toBeLessThanOrEqual(20);
});

test("an index follows its keys", () => {
  const moves = fc.array(fc.tuple(fc.constantFrom("k", "l", "m"), fc.subarray(["x", "y"])));
  const check = (steps) => {
    const [index, terms] = [new KeyIndex(), new Map()];
    for (const [key, after] of steps) {
      index.move(key, terms.get(key) ?? [], after);
      terms.set(key, after);
    }
    expect(new Set(index.get("x"))).toEqual(new Set([...terms.keys()].filter((key) => terms.get(key).includes("x"))));
  };
  fc.assert(fc.property(moves, check), { seed: 10 });
});
