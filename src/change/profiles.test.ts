// What `fix` and `delete` make of DeletionProfiles.
import { describe, expect, test } from "vitest";
import {
  condition,
  deleted,
  graphOf,
  held,
  make,
  operator,
  owned,
  withMeta,
} from "../../test/support/cases-offline.ts";
import { plan } from "../analysis/plan/index.ts";
import { refOf } from "../model/object.ts";
import { describeSchedule, schedule } from "./delete/schedule.ts";
import { planFix } from "./fix/plan.ts";

const GROUP = "example.com";
const FINALIZER = `${GROUP}/bucket`;
const running = Object.values(operator("ops/bucket-operator", GROUP));
const bucket = (body = {}) => held(make(`${GROUP}/v1 Bucket`, "shop/logs", body), FINALIZER, "bucket-operator");
const grant = (bucketName = "logs") => make(`${GROUP}/v1 Grant`, "shop/reader", { spec: { bucket: bucketName } });
const GRANTS = [{ kind: "Grant", match: { fields: { ".spec.bucket": "$(name)" } } }];
const graphWith = (spec, objects, options = {}) => {
  const target = { apiVersion: `${GROUP}/v1`, kind: "Bucket" };
  const profiles: any = [{ metadata: { name: "buckets" }, spec: { target, finalizer: FINALIZER, ...spec } }];
  return graphOf(objects, { profiles, ...options });
};

describe("fix", () => {
  const guard = { role: "Guard", waitsFor: GRANTS };
  const wayOut = { how: "orphan it", cost: "the bucket stays", patch: { spec: { orphan: true } } };
  const status = { conditions: [condition("Synced", "False", "the API says no", "ReconcileError")] };
  const stuck = deleted(bucket());

  test.each<any>([
    ["a guard with a user, and no controller", guard, [stuck, grant()], ["stop"]],
    [
      "a guard with a user that is being deleted",
      guard,
      [stuck, deleted(held(grant(), "foregroundDeletion"))],
      ["stop"],
    ],
    ["a cleanup with a user", { waitsFor: GRANTS }, [stuck, grant()], ["stop"]],
    ["a guard whose users cannot be read", guard, [stuck, grant("other")], ["stop"], { hidden: ["Grant"] }],
    ["a guard whose users' kind may be misspelt", guard, [stuck], ["stop"]],
    ["a guard that names no users", { role: "Guard" }, [stuck], ["stop"]],
    ["a guard with no user left", guard, [stuck, grant("other")], ["RemoveFinalizer!"]],
    ["a finalizer whose forcing destroys", { forcing: { cost: "all is lost", destroys: true } }, [stuck], ["stop"]],
    ["objects that it only takes", { takes: GRANTS }, [stuck, grant()], ["RemoveFinalizer!"]],
    ["a way out", { wayOut }, [deleted(bucket({ status })), ...running], ["UseWayOut!"]],
    [
      "a way out that was taken",
      { wayOut },
      [deleted(bucket({ status, spec: { orphan: true } })), ...running],
      ["RemoveFinalizer!"],
    ],
    ["a way out with no controller to take it", { wayOut }, [stuck], ["RemoveFinalizer!"]],
    [
      "a pause",
      { paused: { annotation: "a.io/paused" } },
      [withMeta(stuck, { annotations: { "a.io/paused": "" } }), ...running],
      ["Unpause!"],
    ],
    [
      "a pause in a field",
      { paused: { when: { fields: { ".spec.paused": "true" } } } },
      [deleted(bucket({ spec: { paused: true } })), ...running],
      ["stop"],
    ],
  ])("%s", (_, spec, objects, expected, options = {}) => {
    const { steps, stops } = planFix(graphWith(spec, objects, options), [refOf(objects[0])]);
    const own = steps.filter(
      ({ action, changes }) => action !== "WakeController" && changes[0].object.kind === "Bucket",
    );
    const stopped = stops.some((stop) => stop.objects.some(({ kind }) => kind === "Bucket"));
    expect([...own.map(({ action, force }) => `${action}${force ? "!" : ""}`), ...(stopped ? ["stop"] : [])]).toEqual(
      expected,
    );
  });
});

describe("delete", () => {
  const shop = make("Namespace", "shop");
  const names = (refs) => refs.map(({ name }) => name).join(" ");
  function preview(spec, objects, targets) {
    const graph = graphWith(spec, [...objects, ...running]);
    const report = describeSchedule(schedule(graph, targets.map(refOf), "Background"));
    const sent = report.waves.map(({ deletes }) => names(deletes.map(({ object }) => object)));
    return {
      report,
      sent,
      awaited: names(report.waves.flatMap(({ awaits }) => awaits)),
      plain: plan(graph, targets.map(refOf)),
    };
  }

  test("neither sends nor awaits what a controller is said to take, and shows it as plan does", () => {
    const elsewhere = held(
      make(`${GROUP}/v1 Grant`, "bank/reader", { spec: { bucket: "logs" } }),
      `${GROUP}/revoke`,
      "bucket-operator",
    );
    const takes = [{ kind: "Grant", match: { ...GRANTS[0].match, namespace: "*" } }];
    const child = owned(make("ConfigMap", "bank/child"), elsewhere);
    const { report, sent, awaited, plain } = preview({ takes }, [shop, bucket(), elsewhere, child], [shop]);
    expect({ sent, awaited }).toEqual({ sent: ["logs", "shop"], awaited: "logs shop" });
    expect(report.deleted).toEqual(plain.deleted);
    expect(Object.fromEntries(plain.deleted.map(({ object, confidence }) => [object.name, confidence]))).toEqual({
      reader: "likely",
      child: "likely",
      logs: "certain",
      shop: "certain",
    });
  });

  test("deletes the users that the namespace takes anyway with the object that waits for them", () => {
    const { sent, report } = preview({ waitsFor: GRANTS }, [shop, bucket(), grant()], [shop]);
    expect(sent.map((wave) => wave.split(" ").sort())).toEqual([["logs", "reader"], ["shop"]]);
    expect(report.stuck).toEqual([]);
  });

  test.each(["Hang", "Skip"])("keeps a need with a cleanup of its own until the end: %s", (otherwise) => {
    const account = held(make(`${GROUP}/v1 Account`, "shop/main"), `${GROUP}/close`, "bucket-operator");
    const spec = {
      needs: [{ kind: "Account", match: { name: "main" }, otherwise }],
      destroys: [{ what: "the bucket" }],
    };
    const { sent, report, plain } = preview(spec, [bucket(), account], [account, bucket()]);
    expect(sent).toEqual(["logs", "main"]);
    expect([...report.stuck, ...report.leaked]).toEqual([]);
    expect(plain[otherwise === "Hang" ? "stuck" : "leaked"]).toMatchObject([
      { object: { name: "logs" }, confidence: "likely" },
    ]);
  });

  test("waits for what a controller takes before it deletes what that needs", () => {
    const account = held(make(`${GROUP}/v1 Account`, "shop/main"), `${GROUP}/close`, "bucket-operator");
    const replica = held(
      make(`${GROUP}/v1 Bucket`, "shop/replica", { spec: { account: "main" } }),
      FINALIZER,
      "bucket-operator",
    );
    const takes = [{ kind: "Bucket", match: { name: "replica" } }];
    const needs = [{ kind: "Account", match: { name: "$(.spec.account)" } }];
    const { sent, report } = preview({ takes, needs }, [bucket(), replica, account], [account, bucket()]);
    expect(sent).toEqual(["logs", "main"]);
    expect(names(report.waves[0].awaits)).toContain("replica");
  });

  test("what is lost once a wait has ended is named now", () => {
    const data = make(`${GROUP}/v1 Bucket`, "shop/data", { metadata: { finalizers: [FINALIZER] } });
    const takes = [{ kind: "Bucket", match: { name: "data" } }];
    const { plain } = preview(
      { waitsFor: GRANTS, takes, destroys: [{ what: "the bucket" }] },
      [bucket(), grant(), data],
      [bucket()],
    );
    expect(plain.stuck).toMatchObject([{ confidence: "likely", causes: [{ code: "InUse", confidence: "likely" }] }]);
    expect(names(plain.dataLoss.map(({ object }) => object))).toBe("logs data");
  });
});
