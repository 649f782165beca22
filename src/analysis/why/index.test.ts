import fc from "fast-check";
import { expect, test } from "vitest";
import { condition, deleted, dyingNamespace, graphOf, held, make, owned } from "../../../test/support/cases-offline.ts";
import { refOf } from "../../model/object.ts";
import { causesOf, why } from "./index.ts";
import { probesForWhy } from "./probes.ts";

const foreground = (i) => deleted(held(make("ConfigMap", `a/c${i}`), "foregroundDeletion"));
const stuck = (name) => deleted(held(make("example.com/v1 Kiln", `a/${name}`), "example.com/cool", "kiln-operator"));
const range = (length) => Array.from({ length }, (_, i) => i);

test("a thousand objects with one cause are one entry", () => {
  const objects = [dyingNamespace("a"), ...range(1000).map((i) => stuck(`k${i}`))];
  const causes = causesOf(graphOf(objects), objects[0]);
  expect(causes).toMatchObject([{ code: "ControllerMissing", finalizer: "example.com/cool" }]);
  expect(causes[0]!.held).toHaveLength(1000);
});

test("a thousand culprits of one sort are one entry", () => {
  const pods = range(1000).map((i) => deleted(make("Pod", `a/p${i}`, { spec: { nodeName: `n${i}` } })));
  const causes = causesOf(graphOf([dyingNamespace("a"), ...pods]), dyingNamespace("a"));
  expect(causes.map(({ code, otherCulprits }) => [code, otherCulprits!.length])).toEqual([["NodeMissing", 999]]);
});

test("a chain of 12,000 is followed to its end, and not once for each link", () => {
  const links = range(12_000).map((i) => (i ? owned(foreground(i), foreground(i - 1)) : foreground(i)));
  const { targets, omitted } = why(graphOf([...links, owned(stuck("last"), links.at(-1))]));
  expect(targets[0]!.causes[0]!.chain).toHaveLength(12_002);
  expect(targets.length).toBeLessThan(10);
  expect(targets.length + omitted!).toBe(12_001);
});

test("with nothing named, all that is terminating is listed, each under what waits for it", () => {
  const graph = graphOf([stuck("k"), dyingNamespace("a"), deleted(make("Secret", "b/s")), make("Secret", "b/live")]);
  const names = (subject) => why(graph, subject).targets.map(({ object, within }) => [object.name, within?.name]);
  expect(names(undefined)).toEqual([
    ["a", undefined],
    ["s", undefined],
    ["k", "a"],
  ]);
  expect(names({ namespace: "b" })).toEqual([["s", undefined]]);
});

test("gone, replaced and unreadable are told apart", () => {
  const [secret, map] = [make("Secret", "a/s"), make("ConfigMap", "a/m")];
  const asked = [refOf(secret), { ...refOf(map), name: "x" }, { ...refOf(map), uid: "former" }, refOf(map)];
  const { targets } = why(graphOf([secret, map], { hidden: ["Secret"] }), asked);
  expect(targets.map(({ state }) => state)).toEqual(["unknown", "gone", "gone", "live"]);
  expect(targets.some((target) => target.stuck)).toBe(false);
});

test("a namespace that is gone is explained by what it left", () => {
  const graph = graphOf([make("Secret", "a/s"), make("Secret", "a/t")], { without: ["a"] });
  const [target] = why(graph, [{ apiVersion: "v1", kind: "Namespace", name: "a" }]).targets;
  expect(target).toMatchObject({ state: "gone", stuck: true, causes: [{ code: "NamespaceForced", held: [{}, {}] }] });
});

test("among objects in foreground deletion, a deadlock is reported exactly when one can be reached", () => {
  const edge = fc.tuple(fc.nat(6), fc.nat(6));
  const property = fc.property(fc.array(edge, { maxLength: 9 }), (edges) => {
    const objects = range(7).map((i) =>
      edges.filter(([, to]) => to === i).reduce((o, [from]) => owned(o, foreground(from)), foreground(i)),
    );
    // As the collector does it: whatever waits for nothing goes, until nothing more can.
    let left = range(7);
    for (const _ of range(7)) left = left.filter((i) => edges.some(([from, to]) => from === i && left.includes(to)));
    expect(causesOf(graphOf(objects), objects[0]).some(({ code }) => code === "WaitCycle")).toBe(left.includes(0));
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test("dry runs are few, and only for what is being deleted", () => {
  const rules = [{ apiGroups: ["*"], resources: ["*"], operations: ["*"] }];
  const gate = make("ValidatingWebhookConfiguration", "gate", {
    webhooks: [{ name: "gate", rules, clientConfig: {} }],
  });
  const bystander = held(make("Secret", "b/live"), "example.com/x");
  const contents = [gate, bystander, make("Secret", "a/unswept"), ...range(500).map((i) => stuck(`k${i}`))];
  const probed = (namespace, ...more) =>
    probesForWhy(graphOf([namespace, ...contents]), [namespace, ...more].map(refOf)).map(
      ({ operation, object }) => `${operation} ${object.metadata.name}`,
    );
  const updates = ["update k0", "update k1", "update k10"];
  expect(probed(dyingNamespace("a"), bystander).sort()).toEqual(updates);
  expect(probed(dyingNamespace("a", condition("NamespaceDeletionContentFailure", "True"))).sort()).toEqual([
    "delete unswept",
    ...updates,
  ]);
  expect(probed(make("Namespace", "a"))).toEqual([]);
});
