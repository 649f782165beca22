// Every project of the catalog, on one control plane. The cluster is read three times for all of them together.
import { readdirSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { plan } from "../../src/analysis/plan/index.ts";
import { why } from "../../src/analysis/why/index.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { Graph } from "../../src/model/graph.ts";
import { isAutoCreated } from "../../src/model/kinds.ts";
import { refOf } from "../../src/model/object.ts";
import { kit } from "../support/cases-kit.ts";
import { useCluster, waitFor } from "../support/index.ts";
import { build, defineKinds, PROJECTS } from "./stand-ins.ts";

const cluster = useCluster();
const built = {};
const scoped = new Map();
let healthy: Graph, before: Graph, after: Graph;

const read = async (focus?) => new Graph(await takeSnapshot(cluster.client, { focus }));
const refsOf = (name, keys) => keys.map((key) => refOf(built[name].stored[key]));
const keyOf = ({ kind, name }) => `${kind}/${name}`;
const forEachHang = (act) => Promise.all(PROJECTS.flatMap(({ name, hang }) => (hang ? act(hang, built[name]) : [])));

beforeAll(async () => {
  const { patch } = kit(cluster);
  const resources = await defineKinds(cluster, PROJECTS);
  await Promise.all(PROJECTS.map(async (project) => (built[project.name] = await build(cluster, resources, project))));
  healthy = await read();
  for (const { name, plans } of PROJECTS) {
    for (const one of plans.filter((each) => each.scoped)) scoped.set(one, await read(refsOf(name, one.delete)));
  }

  await forEachHang(async (hang, { stored, deployments }) => {
    if (hang.stop) await patch(deployments[0], { spec: { replicas: 0 } });
    for (const [key, merge] of Object.entries<object>(hang.patch ?? {})) await patch(stored[key], merge);
    for (const key of hang.lose ?? []) await cluster.remove(stored[key]);
    // A budget has no verdict until the controller manager has counted its pods.
    const budgets = Object.values<any>(stored).filter(({ kind }) => kind === "PodDisruptionBudget");
    for (const budget of budgets) await waitFor(async () => (await cluster.get(budget)).status.expectedPods > 0);
  });
  before = await read();

  await forEachHang(async (hang, { stored }) => {
    for (const key of [...hang.delete, ...(hang.next ?? [])]) await cluster.remove(stored[key]);
    for (const key of hang.release ?? []) await patch(stored[key], { metadata: { finalizers: null } });
  });
  after = await read();
});

test("every file of the catalog has a test", () => {
  const files = readdirSync(new URL("../../src/graph/catalog", import.meta.url)).filter((file) =>
    file.endsWith(".yaml"),
  );
  expect(PROJECTS.map(({ name }) => `${name}.yaml`)).toEqual(files);
});

describe.each(PROJECTS.map((project) => [project.name, project]))("%s", (name, { plans, hang }) => {
  test.each<any>(plans.map((one) => [one.delete.join(" "), one]))("plan %s", (_, expected) => {
    for (const graph of expected.scoped ? [healthy, scoped.get(expected)] : [healthy]) {
      const report = plan(graph, refsOf(name, expected.delete));
      const keys = (entries) => entries.map(({ object }) => keyOf(object)).sort();
      const made = report.deleted.filter(({ object }) => !isAutoCreated(object));
      expect(keys(made)).toEqual(([...expected.delete, ...(expected.deleted ?? [])] as string[]).sort());
      for (const list of ["dataLoss", "kept", "leaked"]) {
        const wanted = Object.entries<string>(expected[list] ?? {}).map(([key, part]) => [
          key,
          expect.stringContaining(part),
        ]);
        const found = report[list].map(({ object, reason }) => [keyOf(object), reason]);
        expect(Object.fromEntries(found), list).toEqual(Object.fromEntries(wanted));
      }
      expect(report.stuck.flatMap(({ causes }) => causes.map(({ summary }) => summary))).toEqual([]);
      expect(report.unknown).toEqual([]);
      if (expected.note) expect(report.notes.join("\n")).toContain(expected.note);
    }
  });

  if (!hang) return;
  test(`plan foresees its commonest hang, and why blames ${hang.culprit}`, () => {
    const refs = refsOf(name, hang.delete);
    const foreseen = plan(before, refs).stuck.find(({ object }) => object.uid === refs[0].uid);
    expect(foreseen?.causes.map(({ culprit }) => keyOf(culprit))).toContain(hang.culprit);
    const [{ causes }] = why(after, [refs[0]]).targets;
    expect(causes.map(({ code, culprit }) => `${code} ${keyOf(culprit)}`)[0]).toBe(`${hang.code} ${hang.culprit}`);
  });
});
