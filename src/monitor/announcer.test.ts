import { expect, onTestFinished, test, vi } from "vitest";
import { make } from "../../test/support/cases-offline.ts";
import { refOf } from "../model/object.ts";
import { Announcer } from "./announcer.ts";

test("a new cause is told at once, a new culprit after 5 minutes, and the same again after 50", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const warn = vi.fn();
  const announcer = new Announcer({ debug() {}, info() {}, warn, error() {} }, undefined);
  const object = make("PersistentVolumeClaim", "shop/data");
  const isTold = (minutesLater, code, pod) => {
    vi.advanceTimersByTime(minutesLater * 60_000);
    warn.mockClear();
    const culprit = refOf(make("Pod", `shop/${pod}`));
    const stuck = [{ object, since: 0, code, culprit, summary: "", confidence: "certain" as const }];
    announcer.stuck(stuck, stuck);
    return warn.mock.calls.length > 0;
  };
  expect(isTold(0, "ClaimInUse", "a")).toBe(true);
  expect(isTold(4, "ClaimInUse", "b")).toBe(false);
  expect(isTold(2, "ClaimInUse", "b")).toBe(true);
  expect(isTold(0, "ClaimHeldByFinishedPod", "b")).toBe(true);
  expect(isTold(49, "ClaimHeldByFinishedPod", "b")).toBe(false);
  expect(isTold(2, "ClaimHeldByFinishedPod", "b")).toBe(true);
});
