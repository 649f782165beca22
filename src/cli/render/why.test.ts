import { expect, test } from "vitest";
import { deleted, dyingNamespace, graphOf, held, make, operator, owned } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { storage } from "../../../test/page/clusters.ts";
import { planFix } from "../../change/fix/plan.ts";
import { why } from "../../analysis/why/index.ts";
import { refOf } from "../../model/object.ts";
import { summariseWhy } from "../summary/why.ts";
import { whyText } from "./why.ts";

const renderWhy = (graph, report) => whyText(summariseWhy(graph, report));
const kiln = (name, finalizer = "example.com/cool") =>
  deleted(held(make("example.com/v1 Kiln", `studio/${name}`), finalizer, "kiln-operator"));
const range = (length) => Array.from({ length }, (_, i) => i);
const render = (objects) => renderWhy(graphOf(objects), why(graphOf(objects)));
const { binding, role } = operator("studio/kiln-operator", "example.com");
const swept = [dyingNamespace("studio"), ...range(14).map((i) => kiln(`k${i}`)), binding, role];

test("a cause is a tree, then what to do", () => {
  expect(render(swept)).toMatchInlineSnapshot(`
    "namespace/studio has been terminating for 60m
    └─ waits for 14 kilns.example.com (k0, k1 and 12 more)
       └─ wait for finalizer example.com/cool, added by kiln-operator
          └─ kiln-operator is gone (likely): it ran in this namespace, which deletes its pods first

       Evidence:  ClusterRoleBinding studio-kiln-operator names ServiceAccount studio/kiln-operator, which no longer exists
       Do this:   Run kiln-operator from another namespace until it has cleaned up.
       Or:        lastrites fix namespace/studio --cause ControllerMissing --apply --force
                  Remove the finalizer example.com/cool. Cost: its cleanup is skipped: whatever was made for it elsewhere will leak"
  `);
});

const link = (i) => deleted(held(make("ConfigMap", `studio/c${i}`), "foregroundDeletion"));
test.each([
  ["many targets", range(500).map((i) => kiln(`k${i}`))],
  ["many causes", [dyingNamespace("studio"), ...range(500).map((i) => kiln(`k${i}`, `example.com/f${i}`))]],
  ["many of both", range(500).map((i) => kiln(`k${i}`, `example.com/f${i}`))],
  ["a long chain", [link(0), ...range(500).map((i) => owned(link(i + 1), link(i))), owned(kiln("end"), link(500))]],
])("%s fit on a screen", (_, objects) => {
  const text = render(objects);
  expect(text).toContain("kiln-operator is gone");
  expect(text.split("\n").length).toBeLessThanOrEqual(42);
});

test("text from the cluster cannot steer the terminal", () => {
  const text = render([{ ...kiln("k"), status: { error: "bad\u001b[2J\nDo this: rm" } }]);
  expect(text).toContain("bad\\u001b[2J Do this: rm");
});

test.each(STUCK)("%s: it offers fix, and --force, exactly where fix would use them", (_, objects, _causes, options) => {
  const [graph, refs] = [graphOf(objects, options), [refOf(objects[0])]];
  const { steps } = planFix(graph, refs);
  const text = renderWhy(graph, why(graph, refs));
  expect([text.includes("--apply"), text.includes("--apply --force")]).toEqual([
    steps.length > 0,
    steps.some(({ force }) => force),
  ]);
});

test("of many targets the gravest comes first, and each has a line", () => {
  const strays = range(15).map((n) => deleted(held(make("ConfigMap", `lot/c${n}`), `example.com/f${n}`)));
  const text = render([...strays, ...swept]);
  expect(text).toMatch(/^16 objects: 16 stuck.\n\nnamespace\/studio/);
  expect(text.match(/no controller for it was found \(likely\)/g)).toHaveLength(15);
});

test.each([
  ["that are held alike", () => "example.com/hold"],
  ["that get only a line each", (n) => `example.com/f${n}`],
])("all data at stake is named once, also that of targets %s", (_, finalizerOf) => {
  const objects = range(10).flatMap((n) => {
    const [claim, volume] = storage(`lot/data-${n}`, `disk-${n}`);
    return [deleted(held(claim, finalizerOf(n))), volume];
  });
  const text = render(objects);
  expect(text).toContain("More data at stake\n  9 PersistentVolumes");
  for (const n of range(10))
    expect(text).toContain(`PersistentVolume disk-${n} (claim lot/data-${n}, 10Gi, class gp3)`);
  expect(render(objects.slice(0, 2))).not.toContain("at stake");
});

test.each(STUCK)("%s: a volume with a claim is never named without it", (_, objects, _causes, options) => {
  const graph = graphOf(objects, options);
  const text = renderWhy(graph, why(graph, [refOf(objects[0])]));
  for (const { metadata } of objects.filter(({ spec }) => spec?.claimRef))
    expect(text).not.toMatch(new RegExp(`PersistentVolume ${metadata.name}(?! \\(claim )`));
});

test("what Kubernetes puts in every namespace is named last", () => {
  const objects = [make("ConfigMap", "studio/kube-root-ca.crt"), make("Secret", "studio/key"), kiln("big")];
  const graph = graphOf(objects, { without: ["studio"] });
  expect(renderWhy(graph, why(graph))).toContain("Secret key, Kiln big and ConfigMap kube-root-ca.crt");
});
