import { expect, test } from "vitest";
import { graphOf, held, make, owned } from "../../test/support/cases-offline.ts";
import { plan } from "../analysis/plan/index.ts";
import { refOf } from "../model/object.ts";
import { FAIL_ON, failedConditions } from "./fail-on.ts";
import { newInVerdict } from "./verdict.ts";

const secret = make("Secret", "shop/password");
const podSpec = (...names) => ({
  containers: [{ name: "c", envFrom: names.map((name) => ({ secretRef: { name } })) }],
});
const web = (...names) =>
  make("Deployment", "shop/web", { spec: { replicas: 1, template: { spec: podSpec(...names) } } });
const pod = (name, ...names) =>
  owned(make("Pod", `shop/${name}`, { spec: podSpec(...names) }), web(), { controller: true });
const note = make("ConfigMap", "shop/note");

function verdictOn(objects, options = {}) {
  const graph = graphOf(objects, options);
  return { graph, report: plan(graph, [refOf(secret)]) };
}

test.each([
  ["a workload that was there begins to need it", [secret, web()], [secret, web("password")], ["web"]],
  ["a workload no longer needs it", [secret, web("password")], [secret, web()], []],
  [
    "a pod that was shown to break is replaced",
    [secret, web("password"), pod("a", "password")],
    [secret, web("password"), pod("b", "password")],
    [],
  ],
  ["a pod begins to need it, and its owner does not", [secret, web()], [secret, web(), pod("a", "password")], ["a"]],
  ["an object that was there becomes a dependent", [secret, note], [secret, owned(note, secret)], ["note"]],
  ["it gets a finalizer", [secret], [held(secret, "example.com/hold")], ["password"]],
])("%s", (_, before, after, names) => {
  expect(newInVerdict(verdictOn(before), verdictOn(after)).map(({ object }) => object.name)).toEqual(names);
});

test("what a hanging object takes once it is released is compared too", () => {
  const claim = make("PersistentVolumeClaim", "shop/data", {
    metadata: { finalizers: ["kubernetes.io/pvc-protection"] },
  });
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
  const user = make("Pod", "shop/user", { spec: { nodeName: "node", volumes } });
  const on = (...objects) => {
    const graph = graphOf([claim, ...objects]);
    return { graph, report: plan(graph, [refOf(claim)]) };
  };
  const news = (shown, now) => newInVerdict(shown, now).map(({ object }) => object.name);
  expect(news(on(user), on(user, owned(note, claim)))).toEqual(["note"]);
  expect(news(on(user, owned(note, claim)), on(owned(note, claim)))).toEqual([]);
});

test("a kind that can no longer be read is a change", () => {
  expect(newInVerdict(verdictOn([secret]), verdictOn([secret], { hidden: ["Pod"] }))).toEqual([
    { reason: "Pod can no longer be read: forbidden" },
  ]);
});

test.each([
  ["data-loss", "dataLoss"],
  ["kept", "kept"],
  ["broken", "broken"],
  ["leak", "leaked"],
  ["unknown", "unknown"],
  ["unread", "unread"],
])("--fail-on %s reads %s, and only if it is asked for", (condition, list) => {
  const report = { ...verdictOn([secret]).report, [list]: [{}] };
  expect(failedConditions(report, FAIL_ON)).toEqual([condition]);
  expect(
    failedConditions(
      report,
      FAIL_ON.filter((other) => other !== condition),
    ),
  ).toEqual([]);
});
