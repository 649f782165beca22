import { expect, test } from "vitest";
import { graphOf, held, make, operator, owned } from "../../../test/support/cases-offline.ts";
import { storage } from "../../../test/page/clusters.ts";
import { plan } from "../../analysis/plan/index.ts";
import { describeSchedule, schedule } from "../../change/delete/schedule.ts";
import { refOf } from "../../model/object.ts";
import { deletePlanText } from "./delete.ts";
import { summaryText } from "./sections.ts";
import { summariseDeletions } from "./sync.ts";
import { summarisePlan } from "../summary/plan.ts";

const planText = (report) => summaryText(summarisePlan(report));

test("a thousand objects with one cause are one entry, under the summary", () => {
  const shop = make("Namespace", "shop");
  const queues = Array.from({ length: 1000 }, (_, n) =>
    held(make("example.com/v1 Queue", `shop/q${n}`), "example.com/drain", "queue-operator"),
  );
  const report = plan(graphOf([shop, ...queues, ...Object.values(operator("shop/queue-operator", "example.com"))]), [
    refOf(shop),
  ]);
  const lines = planText(report).split("\n");
  expect(lines[0]).toBe(
    "Deletes 1,004 objects: 1,001 will hang, 1 left dangling. We do not know what 1 finalizer does.",
  );
  expect(lines.slice(2, 5)).toEqual([
    "Hangs",
    "  1,000 Queues (shop/q0, shop/q1 and 998 more)",
    "    finalizer example.com/drain needs queue-operator, which this delete removes",
  ]);
  expect(lines.length).toBeLessThan(30);
});

test("a long chain fits on a screen, and a name cannot steer the terminal", () => {
  const chain = [make("ClusterRole", "top\u001b[2J")];
  for (let n = 1; n < 500; n++) chain.push(owned(make("ClusterRole", `r${n}`), chain.at(-1)));
  const text = planText(plan(graphOf(chain), [refOf(chain[0])]));
  expect(text).toContain("492 more steps with 492 ClusterRoles");
  expect(text).not.toContain("\u001b[2J");
});

test("a controller that goes with its rights and its account is one block", () => {
  const parts = Object.values(operator("ops/queue-operator", "example.com"));
  const objects = [held(make("example.com/v1 Queue", "shop/q"), "example.com/drain", "queue-operator"), ...parts];
  expect(planText(plan(graphOf(objects), objects.map(refOf))).match(/Do this/g)).toHaveLength(1);
});

test("a finalizer whose work is not known is shown, and the plan does not say that nothing hangs", () => {
  const queue = held(make("example.com/v1 Queue", "shop/q"), "example.com/tidy", "queue-operator");
  const graph = graphOf([queue, ...Object.values(operator("ops/queue-operator", "example.com"))]);
  const text = planText(plan(graph, [refOf(queue)]));
  expect(text).toContain("Unknown\n  Queue shop/q\n    example.com/tidy: we do not know what this finalizer does");
  expect(text).not.toContain("Nothing hangs");
});

test("delete and sync mark an object that only likely goes, as plan does", () => {
  const objects = storage("shop/data", "disk");
  const [graph, targets] = [graphOf(objects), [refOf(objects[0])]];
  const line = "PersistentVolume disk (claim shop/data, 10Gi, class gp3) (likely)";
  const [report, waves] = [plan(graph, targets), describeSchedule(schedule(graph, targets, "Background"))];
  expect(planText(report)).toContain(`${line}  ←`);
  expect(deletePlanText(waves, summarisePlan(waves), {})).toContain(`Goes with them\n  ${line}`);
  expect(summaryText(summariseDeletions(report as any)!)).toContain(`Goes with the dropped objects\n  ${line}`);
});
