// Records what all three analyses say of every fixture, so that a change to a fact shows each report that it alters.
// After a change that is meant, run `npm test -- src/analysis/reports.test.ts -u` and read the diff.
import { expect, test } from "vitest";
import { graphOf, withMeta } from "../../test/support/cases-offline.ts";
import { STUCK } from "../../test/support/cases-stuck.ts";
import { describe, refOf } from "../model/object.ts";
import { audit } from "./audit/index.ts";
import { plan } from "./plan/index.ts";
import { why } from "./why/index.ts";

const doubt = ({ confidence }) => (confidence === "likely" ? "?" : "");
const cause = (one) => `${one.code}${doubt(one)} ${describe(one.culprit)}`;
const entry = (one) => describe(one.object) + doubt(one);

/** The same cluster before anything in it was deleted. */
const beforehand = (objects) =>
  objects.map((object) => withMeta(object, { deletionTimestamp: undefined, deletionGracePeriodSeconds: undefined }));

function reportsOn(objects, options) {
  const graph = graphOf(objects, options);
  const target = refOf(objects[0]);
  const { deleted, stuck, refused, orphaned, broken, dataLoss } = plan(graph, [target]);
  const lists = {
    why: why(graph, [target]).targets[0]!.causes.map(cause),
    audit: audit(graph).report.findings.map((one) => `${one.code} ${entry(one)}`),
    stuck: stuck.map((one) => `${entry(one)} (${one.causes.map(cause).join(", ")})`),
    ...Object.fromEntries(
      Object.entries({ deleted, refused, orphaned, broken, dataLoss }).map(([name, list]) => [name, list.map(entry)]),
    ),
  };
  return Object.entries(lists).flatMap(([name, list]) =>
    list.length > 0 ? `    ${name}: ${list.slice(0, 6).join("; ")}` : [],
  );
}

test("why, plan and audit say what was recorded", async () => {
  const lines = STUCK.flatMap(([name, objects, , options]) => [
    name,
    "  before the delete",
    ...reportsOn(beforehand(objects), options),
    "  after the delete",
    ...reportsOn(objects, options),
  ]);
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("reports.recorded.txt");
});
