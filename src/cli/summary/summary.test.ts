import { expect, test } from "vitest";
import { deleted, dyingNamespace, graphOf, held, make, withMeta } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { claimWithDisk } from "../../../test/support/deployers.ts";
import { audit } from "../../analysis/audit/index.ts";
import { plan } from "../../analysis/plan/index.ts";
import { why } from "../../analysis/why/index.ts";
import { refOf } from "../../model/object.ts";
import { planMarkdown } from "../render/markdown.ts";
import { summaryText } from "../render/sections.ts";
import { whyText } from "../render/why.ts";
import { summariseAudit } from "./audit.ts";
import { summarisePlan } from "./plan.ts";
import { summariseWhy } from "./why.ts";

const verbose = { verbose: true };
const linesOf = (rows) => rows.flatMap(({ lines }) => lines);
/** Every line of a summary. */
const linesIn = ({ verdict, sections, sequences, remarks }) => [
  { text: verdict },
  ...sections.flatMap(({ title, rows, entries }) => [
    { text: title },
    ...linesOf(rows),
    ...entries.flatMap(({ subject, path, statement, rows }) => [
      ...(path ?? [subject]),
      { text: statement },
      ...linesOf(rows),
    ]),
  ]),
  ...sequences.flatMap(({ steps }) => linesOf(steps)),
  ...remarks,
];

test.each(STUCK)(
  "%s: every format has all of the summary, and commands stand apart",
  (_, objects, _causes, options) => {
    const before = objects.map((object) => withMeta(object, { deletionTimestamp: undefined }));
    const [graph, earlier, refs] = [graphOf(objects, options), graphOf(before, options), [refOf(objects[0])]];
    const ofPlan = summarisePlan(plan(earlier, refs));
    const ofWhy = summariseWhy(graph, why(graph, refs));
    const ofAudit = summariseAudit(graph, audit(graph));
    for (const [summary, printed] of [
      [ofPlan, summaryText(ofPlan, verbose)],
      [ofPlan, planMarkdown(ofPlan, { fails: false, failedOn: [], ...verbose })],
      [ofWhy, whyText(ofWhy, verbose)],
      [ofAudit, summaryText(ofAudit, verbose)],
    ]) {
      expect(printed).not.toContain("--verbose");
      for (const { text, isCommand, objects: named = [] } of linesIn(summary)) {
        expect(printed).toContain(text.slice(0, 300));
        for (const { name } of named) expect(printed).toContain(name);
        if (!isCommand) expect(text).not.toMatch(/\bkubectl \S+ \S+\/\S/);
      }
    }
  },
);

function shopWithDisk(state = (object) => object) {
  const { claim, volume } = claimWithDisk("shop/data");
  Object.assign(volume.spec, { capacity: { storage: "10Gi" }, storageClassName: "fast" });
  return { claim: state(held(claim, "example.com/backup")), volume };
}

test("an object that hangs and loses data is in both counts, and the verdict gives the same numbers", () => {
  const { claim, volume } = shopWithDisk();
  const { counts, verdict, dataLoss } = summarisePlan(
    plan(graphOf([claim, held(volume, "a.io/x")]), [refOf(claim), refOf(volume)]),
  );
  const ofVolume = counts.filter(({ objects }) => objects.some(({ kind }) => kind === "PersistentVolume"));
  expect(ofVolume.map(({ label }) => label).join()).toMatch(/hang,.*lost for good/);
  for (const { label, objects } of counts.filter(({ tone }) => tone === "bad"))
    expect(verdict).toContain(`${objects.length} ${label}`);
  expect(dataLoss[0].description).toBe(`PersistentVolume ${volume.metadata.name} (claim shop/data, 10Gi, class fast)`);
});

test("why lists the data that finishing the deletion destroys", () => {
  const { claim, volume } = shopWithDisk(deleted);
  const graph = graphOf([dyingNamespace("shop"), claim, volume]);
  const summary = summariseWhy(graph, why(graph));
  expect(summary.dataLoss.map(({ object }) => object)).toEqual([refOf(volume)]);
  expect(whyText(summary)).toContain(`destroys the data on ${summary.dataLoss[0].description}`);
});

test("why counts every culprit of targets that it shows together", () => {
  const graph = graphOf(Array.from({ length: 14 }, (_, n) => deleted(held(make("ConfigMap", `lot/c${n}`), "a.io/x"))));
  const { counts, sections } = summariseWhy(graph, why(graph));
  expect(sections).toHaveLength(1);
  expect(counts.map(({ label, objects }) => `${objects.length} ${label}`)).toEqual(["14 stuck", "14 culprits"]);
});

test("a database is listed before what Kubernetes makes by itself", () => {
  const kinds = "Role RoleBinding Secret Service Deployment ReplicaSet Endpoints Lease Job CronJob".split(" ");
  const shop = make("Namespace", "shop");
  const contents = [
    make("ConfigMap", "shop/kube-root-ca.crt"),
    ...kinds.map((kind) => make(kind, "shop/web")),
    make("example.com/v1 Database", "shop/orders"),
  ];
  const summary = summarisePlan(plan(graphOf([shop, ...contents]), [refOf(shop)]));
  expect(summaryText(summary)).toMatch(/1 {2}Database shop\/orders[^]*… and .*--verbose/);
  expect(summaryText(summary)).not.toContain("kube-root-ca.crt");
  expect(summaryText(summary, verbose)).toContain("kube-root-ca.crt");
});
