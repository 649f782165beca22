import { expect, onTestFinished, test, vi } from "vitest";
import { createListLimiter } from "./list-limiter.ts";

test.each([
  ["a nearby server", () => 3, 4],
  ["a nearby server with many large lists", (index: number) => (index % 10 === 0 ? 3 : 400), 4],
  ["a distant server", () => 80, 16],
])("how many lists run at once against %s", async (_, durationOf, expected) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const limited = createListLimiter();
  let [running, most] = [0, 0];
  const list = async (index: number) => {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, durationOf(index)));
    running--;
    return index;
  };
  const indexes = Array.from({ length: 60 }, (_, index) => index);
  const all = Promise.all(indexes.map((index) => limited(() => list(index))));
  await vi.runAllTimersAsync();
  expect([await all, most]).toEqual([indexes, expected]);
});

test("an urgent list starts before those that are waiting, and a failed list gives up its place", async () => {
  const limited = createListLimiter();
  const started: string[] = [];
  const list = (name: string) => limited(async () => Promise.reject(started.push(name)), name === name.toUpperCase());
  await Promise.allSettled(["a", "b", "c", "d", "e", "f", "G", "H"].map(list));
  expect(started.join("")).toBe("abcdGHef");
});
