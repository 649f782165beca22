import { describe, expect, test } from "vitest";
import { deleted, dyingNamespace, graphOf, held, make, operator, owned } from "../../test/support/cases-offline.ts";
import { application, argoController, claimWithDisk, project, tracked } from "../../test/support/deployers.ts";
import { audit } from "../analysis/audit/index.ts";
import { plan } from "../analysis/plan/index.ts";
import { causesOf } from "../analysis/why/index.ts";
import { isBlocked } from "../change/delete/report.ts";
import { describeSchedule, schedule } from "../change/delete/schedule.ts";
import { planFix } from "../change/fix/plan.ts";
import { summaryText } from "../cli/render/sections.ts";
import { summarisePlan } from "../cli/summary/plan.ts";
import { refOf } from "../model/object.ts";

const { claim: bare, volume } = claimWithDisk("shop/orders");
const claim = tracked(bare, "shop");
const app = application("shop", [claim]);
const home = make("Namespace", "argocd", { spec: { finalizers: ["kubernetes"] } });
const deployed = [claim, volume, project()];
const scaledDown = ({ deployment, account, role, binding }) => [
  { ...deployment, spec: { ...deployment.spec, replicas: 0 } },
  account,
  role,
  binding,
];
const names = (entries) => entries.map(({ object }) => object.name).sort();
const stepsOf = (graph, target) => planFix(graph, [refOf(target)]).steps.filter(({ optional }) => !optional);

describe("deleting the namespace of Argo CD", () => {
  const graph = graphOf([home, app, ...deployed, ...Object.values(argoController)]);

  test("plan foresees the hang, and what is lost once that ends", () => {
    const report = plan(graph, [refOf(home)]);
    expect(names(report.stuck)).toEqual(["argocd", "shop"]);
    expect(report.stuck[0]!.causes[0]!.remedy).toMatch(
      /^Finishing this cleanup destroys the data of PersistentVolume disk/,
    );
    expect(names(report.deleted)).not.toContain("orders");
    expect(summaryText(summarisePlan(report))).toMatch(
      /Goes once the hang ends[^]*\n +PersistentVolumeClaim shop\/orders/,
    );
    expect(names(report.afterRelease)).toEqual(["disk", "orders"]);
    expect(report.dataLoss.map(({ object, confidence }) => `${object.name} ${confidence}`)).toEqual([
      "disk likely",
      "shop likely",
    ]);
    expect(report.dataLoss[1]!.reason).toContain("1 live object elsewhere (PersistentVolumeClaim shop/orders)");
  });

  test("delete does not start, unless the Application is named too", () => {
    const unnamed = describeSchedule(schedule(graph, [refOf(home)], "Background"));
    expect([isBlocked(unnamed), names(unnamed.refused)]).toEqual([true, ["shop"]]);
    const named = describeSchedule(schedule(graph, [refOf(home), refOf(app)], "Background"));
    expect([isBlocked(named), names(named.dataLoss)]).toEqual([false, ["disk"]]);
    expect(named.waves.map(({ deletes }) => names(deletes))).toEqual([["shop"], ["argocd"]]);
  });

  test.each([
    ["went with it", [argoController.role, argoController.binding]],
    ["is scaled to zero elsewhere", scaledDown(operator("system/argocd-application-controller", "*"))],
  ])("afterwards, where the controller %s, all say the loss first and keep what is alive", (_, controller) => {
    const dying = dyingNamespace("argocd");
    const after = graphOf([dying, deleted(app), ...deployed, ...controller]);
    const [first, second] = causesOf(after, dying);
    expect(first).toMatchObject({ code: "CleanupUnsafe", culprit: refOf(app) });
    expect(first!.summary).toContain("destroys the data of PersistentVolume disk");
    expect(second!.remedy).toMatch(/^Finishing this cleanup destroys .* first remove its resources-finalizer/);
    expect(audit(after).report.findings[0]).toMatchObject({ code: "CleanupUnsafe", object: refOf(app) });
    expect(stepsOf(after, dying)).toMatchObject([{ action: "RemoveFinalizer", force: true }]);
    expect(planFix(after, [refOf(dying)]).dataLoss).toEqual([]);
  });
});

describe("an object that was itself deleted, and whose controller is scaled to zero", () => {
  const database = held(
    make("db.example.com/v1 Database", "shop/orders"),
    "finalizer.managedresource.crossplane.io",
    "provider",
  );
  test.each([
    ["an inventory", [deleted(app), ...deployed, ...scaledDown(argoController)], "PersistentVolume disk"],
    [
      "a profile",
      [deleted(database), ...scaledDown(operator("system/provider", "db.example.com"))],
      "the external resource",
    ],
  ])("%s: the controller is the culprit, and starting it takes force", (_, objects, lost) => {
    const graph = graphOf(objects);
    expect(causesOf(graph, objects[0])).toMatchObject([
      { code: "ControllerScaledDown", remedy: expect.stringMatching(`^Finishing this cleanup destroys.*${lost}`) },
    ]);
    expect(stepsOf(graph, objects[0])).toMatchObject([
      {
        action: "StartController",
        force: true,
        cost: expect.stringContaining(lost),
        better: expect.stringContaining("first"),
      },
    ]);
  });

  test("starting it for a harmless cleanup names the loss of another", () => {
    const crd = tracked(make("CustomResourceDefinition", "a.example.com", { spec: { names: {} } }), "empty");
    const harmless = deleted(application("empty", [crd]));
    const alone = [harmless, crd, ...deployed, ...scaledDown(argoController)];
    expect(stepsOf(graphOf(alone), harmless)[0]!.cost).not.toContain("disk");
    expect(stepsOf(graphOf([...alone, deleted(app)]), harmless)[0]).toMatchObject({
      force: true,
      cost: expect.stringContaining("the cleanup of Application argocd/shop destroys"),
    });
  });
});

test("plan names the disk of a claim whose owner is sure to hang", () => {
  const mounted = make("PersistentVolumeClaim", "shop/first", {
    metadata: { finalizers: ["kubernetes.io/pvc-protection"] },
  });
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "first" } }];
  const pod = make("Pod", "shop/user", { spec: { nodeName: "node", volumes }, status: { phase: "Running" } });
  const report = plan(graphOf([mounted, pod, owned(bare, mounted), volume]), [refOf(mounted)]);
  expect(names(report.deleted)).toEqual(["first"]);
  expect(report.dataLoss).toMatchObject([{ object: { name: "disk" }, confidence: "likely" }]);
});
