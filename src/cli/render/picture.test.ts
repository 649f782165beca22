import { expect, test } from "vitest";
import { graphOf, make, owned, withMeta } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { plan } from "../../analysis/plan/index.ts";
import { why } from "../../analysis/why/index.ts";
import { describe, refOf } from "../../model/object.ts";
import { summarisePlan } from "../summary/plan.ts";
import { summariseWhy } from "../summary/why.ts";
import { arrowsOfPlan, arrowsOfWhy } from "./arrows.ts";
import { renderDot } from "./dot.ts";
import { answer } from "./page/answer.ts";
import { markup } from "./page/markup.ts";
import { drawingOf } from "./picture.ts";

function pictureOfPlan(objects, options = {}) {
  const report = plan(graphOf(objects, options), [refOf(objects[0])]);
  return { summary: summarisePlan(report), ...arrowsOfPlan(report) };
}

function pictureOfWhy(objects, options) {
  const graph = graphOf(objects, options);
  const report = why(graph, [refOf(objects[0])]);
  return { summary: summariseWhy(graph, report), ...arrowsOfWhy(graph, report) };
}

test.each(STUCK)(
  "%s: arrows lead to every culprit and counted object, and the page has every sentence",
  (_, objects, _causes, options) => {
    const live = objects.map((object) => withMeta(object, { deletionTimestamp: undefined }));
    for (const picture of [pictureOfWhy(objects, options), pictureOfPlan(live, options)]) {
      const { edges, positionOf } = drawingOf(picture);
      const reached = new Set([positionOf(refOf(objects[0]))]);
      for (const at of reached) for (const [from, to] of edges) if (from === at) reached.add(to);
      const entries = picture.summary.sections.flatMap((section) => section.entries);
      const named = [
        ...entries.flatMap(({ culprits }) => culprits),
        ...picture.summary.counts.flatMap((one) => one.objects),
      ];
      expect(named.filter((ref) => !reached.has(positionOf(ref))).map(describe)).toEqual([]);

      const shown = answer(picture.summary).source.replace(/<[^>]*>/g, "");
      for (const { statement, rows } of entries) {
        for (const text of [statement, ...rows.flatMap(({ lines }) => lines.map((line) => line.text))])
          expect(shown).toContain(markup`${text}`.source);
      }
    }
  },
);

test("dot has each object and edge once, and names stay text", () => {
  const owner = make("ClusterRole", "b");
  const picture = pictureOfPlan([owner, owned(make("ClusterRole", 'a"]; x -> y [\\N&lt;\x1b'), owner)]);
  const lines = renderDot({ ...picture, edges: [...picture.edges, ...picture.edges] }).split("\n");
  expect(lines.filter((line) => /^ {2}n\d/.test(line)).map((line) => line.replace(/, fillcolor.*/, ""))).toEqual([
    String.raw`  n0 [label="ClusterRole (deleted)\nb"`,
    String.raw`  n1 [label="ClusterRole (deleted)\na\"]; x -> y [\\N&amp;lt;\\u001b"`,
    '  n0 -> n1 [label="takes"];',
  ]);
});
