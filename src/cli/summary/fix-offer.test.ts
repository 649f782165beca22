import { expect, test } from "vitest";
import { deleted, dyingNamespace, graphOf, held, make } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { why } from "../../analysis/why/index.ts";
import { planFix } from "../../change/fix/plan.ts";
import { refOf } from "../../model/object.ts";
import { culpritNamed, spellCulprit } from "../targets/culprit.ts";
import { fixOffer } from "./fix-offer.ts";

test("each command that why offers states the cost of all that it does, and needs no other flag", () => {
  let offers = 0;
  for (const [, objects, , options] of STUCK) {
    const graph = graphOf(objects, options);
    const report = why(graph, [refOf(objects[0])]);
    const [target] = report.targets;
    for (const cause of target.causes) {
      const lines = fixOffer(graph, target, cause, "lastrites").lines.map(({ text }) => text);
      const words = lines.find((line) => line.startsWith("lastrites "))?.split(" ");
      if (!words) continue;
      offers++;
      const after = (flag) => (words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined);
      const culprit = after("--culprit") && culpritNamed(graph, report, after("--culprit"));
      const { steps } = planFix(graph, [target.object], { cause: after("--cause"), culprit });
      expect(after("--cause")).toBe(cause.code);
      expect(words.includes("--force")).toBe(steps.some(({ force }) => force));
      for (const { cost } of steps) if (cost !== "nothing") expect(lines.join("\n")).toContain(cost);
    }
  }
  expect(offers).toBeGreaterThan(20);
});

test("for a cause that holds very many objects, the command only shows its steps", () => {
  const namespace = dyingNamespace("studio");
  const notes = Array.from({ length: 501 }, (_, i) => deleted(held(make("ConfigMap", `studio/n${i}`), "a.io/x")));
  const graph = graphOf([namespace, ...notes]);
  const [target] = why(graph, [refOf(namespace)]).targets;
  expect(fixOffer(graph, target, target.causes[0], "lastrites").lines[0].text).toMatch(/studio --cause \w+$/);
});

test("a culprit is read back as it was spelled, with or without its namespace", () => {
  const [, objects, , options] = STUCK.find(([, , causes]) => JSON.stringify(causes).includes("ControllerScaledDown"));
  const graph = graphOf(objects, options);
  const report = why(graph, [refOf(objects[0])]);
  const { kind, namespace, name } = report.targets[0].causes[0].culprit;
  for (const spelling of [spellCulprit(graph, report.targets[0].causes[0].culprit), `deploy/${name}`]) {
    expect(culpritNamed(graph, report, spelling)).toMatchObject({ kind, namespace, name });
  }
  expect(() => culpritNamed(graph, report, name)).toThrow("KIND/NAME");
});
