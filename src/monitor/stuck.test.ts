import { expect, test } from "vitest";
import {
  ago,
  condition,
  deleted,
  dyingNamespace,
  graphOf,
  held,
  make,
  operator,
  withMeta,
} from "../../test/support/cases-offline.ts";
import { STUCK } from "../../test/support/cases-stuck.ts";
import { why } from "../analysis/why/index.ts";
import { standingHazards } from "../graph/index.ts";
import { MONITOR, MONITOR_LABELS } from "../model/marks.ts";
import { describe } from "../model/object.ts";
import { Interner } from "./interner.ts";
import { StuckFinder } from "./stuck.ts";

/** What is stuck `later` seconds from now. */
const find = (objects, later = 0, finder = new StuckFinder()) =>
  finder.find(graphOf(objects, { takenAt: ago(-later) })).map(({ object, code }) => `${describe(object)}: ${code}`);
const note = (name, age = 3600) => deleted(held(make("ConfigMap", `studio/${name}`), "example.com/hold"), age);
const notes = (count) => Array.from({ length: count }, (_, index) => note(`note-${index}`));

function frozen(value) {
  for (const child of Object.values(value)) if (child && typeof child === "object") frozen(child);
  return Object.freeze(value);
}

test.each(STUCK)("%s: the monitor gives the first cause that why gives", (_, objects, __, options = {}) => {
  const interner = new Interner();
  const shared = objects.map((object) => interner.intern(structuredClone(object))).map(frozen);
  expect(shared).toEqual(objects);
  const finder = new StuckFinder();
  const graphAt = (some, seconds) => graphOf(some, { ...options, takenAt: ago(-seconds) });
  finder.find(graphAt(shared, 0));
  const found = finder
    .find(graphAt(shared, 60))
    .map(({ object, code, culprit }) => [object.metadata.uid, [code, culprit]]);
  const roots = why(graphAt(objects, 60)).targets.filter(({ stuck, within }) => stuck && !within);
  expect(Object.fromEntries(found)).toEqual(
    Object.fromEntries(roots.map(({ object, causes: [first] }) => [object.uid, [first!.code, first!.culprit]])),
  );
});

test("a namespace with 1,000 stuck objects is one root, and the oldest root comes first", () => {
  expect(find([dyingNamespace("studio"), ...notes(1000)])).toEqual(["Namespace studio: ControllerUnknown"]);
  expect(find([note("a", 60), note("b", 90)]).join()).toMatch(/studio\/b.*studio\/a/);
});

test("a deletion is not stuck in its first seconds", () => {
  const finder = new StuckFinder();
  expect([find([note("a", 4)], 0, finder), finder.hasUnfinished]).toEqual([[], true]);
  expect(find([note("a", 4)], 1, finder)).toHaveLength(1);
});

test("the provisioner of a released volume gets the time that any controller gets", () => {
  const volume = make("PersistentVolume", "disk", {
    metadata: { annotations: { "pv.kubernetes.io/provisioned-by": "disks.example.com" } },
    spec: { claimRef: { namespace: "studio", name: "clay" }, persistentVolumeReclaimPolicy: "Delete" },
    status: { phase: "Released" },
  });
  const finder = new StuckFinder();
  expect([0, 29, 30].map((seconds) => find([volume], seconds, finder))).toEqual([
    [],
    [],
    ["PersistentVolume disk: VolumeNotReclaimed"],
  ]);
});

test("a Pod within its grace period is not stuck, nor is what waits for it, even on a lost node", () => {
  const pod = make("Pod", "studio/wheel", { spec: { nodeName: "n1" } });
  const stopping = withMeta(deleted(pod, -20), { deletionGracePeriodSeconds: 30 });
  const node = make("Node", "n1", { status: { conditions: [condition("Ready", "Unknown")] } });
  expect(find([stopping, node])).toEqual([]);
  expect(find([dyingNamespace("studio"), stopping, node])).toEqual([]);
  expect(find([stopping, node], 21)).toEqual(["Pod studio/wheel: NodeLost"]);
});

test("a namespace whose contents keep going is progressing, until they stop going", () => {
  const finder = new StuckFinder();
  const at = (seconds, left) => find([dyingNamespace("studio"), ...notes(left)], seconds, finder).length;
  expect([at(0, 9), at(2, 8), at(7, 7), at(12, 7), at(13, 7)]).toEqual([1, 0, 0, 0, 1]);
});

test("progress elsewhere in a namespace does not hide a definite fault", () => {
  const finder = new StuckFinder();
  const lost = deleted(make("Pod", "studio/wheel", { spec: { nodeName: "gone" } }));
  find([dyingNamespace("studio"), lost, ...notes(2)], 0, finder);
  expect(find([dyingNamespace("studio"), lost, ...notes(1)], 2, finder)).toEqual(["Namespace studio: NodeMissing"]);
});

test("the monitor's own Deployment is not taken for the operator", () => {
  const labelled = (name, labels) => {
    const { deployment, pod, account } = operator(`ours/${name}`, "");
    return [withMeta(deployment, { labels }), pod, account];
  };
  const monitor = labelled(MONITOR, MONITOR_LABELS);
  const [deployment] = labelled("lastrites-east", { ...MONITOR_LABELS, "app.kubernetes.io/component": "operator" });
  const stopped = { ...deployment, spec: { ...deployment.spec, replicas: 0 } };
  const rule = make("lastrites.dev/v1alpha1 DeletionRule", "r", {
    spec: { target: { apiVersion: "v1", kind: "ConfigMap" }, dependents: [{ apiVersion: "v1", kind: "Secret" }] },
  });
  const objects = [
    deleted(held(make("ConfigMap", "studio/a"), "lastrites.dev/r", "lastrites")),
    rule,
    stopped,
    ...monitor,
  ];
  expect(find(objects)).toEqual(["ConfigMap studio/a: ControllerScaledDown"]);
  expect(standingHazards(graphOf(objects)).map(({ code }) => code)).toContain("OperatorNotRunning");
});

test("the monitor's own Event is not taken for a controller's error", () => {
  const kiln = deleted(held(make("example.com/v1 Kiln", "studio/big"), "example.com/cool", "kiln-operator"));
  const involvedObject = { kind: "Kiln", namespace: "studio", name: "big" };
  const said = { type: "Warning", reason: "DeletionStuck", message: "the cleanup failed", lastTimestamp: ago(5) };
  const withEventOf = (reportingComponent) =>
    find([
      kiln,
      ...Object.values(operator("ops/kiln-operator", "example.com")),
      make("v1 Event", "studio/e", { ...said, involvedObject, reportingComponent }),
    ]);
  expect(withEventOf("kiln-operator")).toEqual(["Kiln studio/big: CleanupFailing"]);
  expect(withEventOf(MONITOR)).toEqual(["Kiln studio/big: ControllerSilent"]);
});
