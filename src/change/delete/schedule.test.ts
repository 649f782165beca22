import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { deleted, graphOf, held, make, operator, owned, withMeta } from "../../../test/support/cases-offline.ts";
import { refOf } from "../../model/object.ts";
import { plan } from "../../analysis/plan/index.ts";
import { changesIn } from "./changes.ts";
import { isBlocked } from "./report.ts";
import { describeSchedule, schedule } from "./schedule.ts";

const shop = make("Namespace", "shop");
const map = (name) => make("ConfigMap", `shop/${name}`);
const queue = (key = "shop/orders") => held(make("example.com/v1 Queue", key), "example.com/drain", "queue-operator");
const inside = operator("shop/queue-operator", "example.com");
const outside = operator("system/queue-operator", "example.com");
const chart = ({ deployment, account, role, binding }) => [deployment, account, role, binding];
const crd = make("CustomResourceDefinition", "queues.example.com", {
  spec: { group: "example.com", names: { kind: "Queue", plural: "queues" } },
});
const controlled = (object, owner) => owned(object, owner, { controller: true });

/** Each wave as its deletes, then in brackets what else it awaits. */
function preview(objects, targets, cascade = "Background", snapshot?) {
  const shown = schedule(graphOf(objects, snapshot), targets.map(refOf), cascade);
  const report = describeSchedule(shown);
  const names = (refs) =>
    [...new Set(refs.map(({ name }) => name as string))].sort((a, b) => a.localeCompare(b)).join(" ");
  const waves = report.waves.map(({ deletes, awaits }) => {
    const others = awaits.filter(({ uid }) => !deletes.some(({ object }) => object.uid === uid));
    return `${names(deletes.map(({ object }) => object))}${others.length > 0 ? ` [${names(others)}]` : ""}`.trim();
  });
  return { shown, report, waves, trouble: names([...report.stuck, ...report.refused].map(({ object }) => object)) };
}

describe("controllers outlive their objects", () => {
  test("with no finalizer in sight there is one wave", () => {
    expect(preview([shop, map("a")], [shop]).waves).toEqual(["shop"]);
  });

  test("an owner that carries the orphan finalizer brings no dependent forward, unless the delete overrides that", () => {
    const owner = withMeta(outside.deployment, { finalizers: ["orphan"] });
    const objects = [...Object.values({ ...outside, deployment: owner }), owned(queue("system/orders"), owner)];
    expect(preview(objects, [owner], "Background").waves[0]).toBe("orders");
    expect(preview(objects, [owner], "Carried").waves).toEqual(["queue-operator"]);
  });

  test("a namespace that holds its operator", () => {
    const { waves, trouble, report } = preview([shop, queue(), ...Object.values(inside)], [shop]);
    expect({ waves, trouble }).toEqual({ waves: ["orders", "shop"], trouble: "" });
    expect(report.cured.map(({ name }) => name).sort()).toEqual(["orders", "shop"]);
  });

  test("a cleanup that prunes what it deployed is shown as a loss, since the order lets it run", () => {
    const flux = (kind) =>
      held(
        make(`kustomize.toolkit.fluxcd.io/v1 ${kind}`, `shop/${kind.toLowerCase()}`, { spec: { prune: true } }),
        "finalizers.fluxcd.io",
      );
    const application = held(
      make("argoproj.io/v1alpha1 Application", "shop/all"),
      "resources-finalizer.argocd.argoproj.io",
    );
    const { report } = preview([shop, application, flux("Kustomization"), flux("GitRepository"), queue()], [shop]);
    expect(report.dataLoss.map(({ object }) => object.name).sort()).toEqual(["all", "kustomization"]);
  });

  test("a chart, whose CRD takes instances that it does not name", () => {
    const { waves, trouble, report } = preview([crd, queue(), ...Object.values(outside)], [crd, ...chart(outside)]);
    expect(waves).toEqual([
      "orders",
      "queue-operator queue-operator-role system-queue-operator",
      "queues.example.com [queue-operator-0]",
    ]);
    expect(trouble).toBe("");
    expect(report.dataLoss.map(({ object }) => object.name)).toEqual(["orders"]);
  });

  test("an operator that another operator's object runs", () => {
    const boss = operator("shop/site-operator", "sites.example.org");
    const site = held(make("sites.example.org/v1 Site", "shop/main"), "sites.example.org/tidy", "site-operator");
    const objects = [shop, queue(), site, ...Object.values(boss), ...Object.values(inside).slice(1)];
    expect(preview([...objects, controlled(inside.deployment, site)], [shop])).toMatchObject({
      waves: ["orders", "main", "shop"],
      trouble: "",
    });
  });

  test("two operators that run each other go together, and before the namespace", () => {
    const boss = operator("shop/site-operator", "sites.example.org");
    const site = held(make("sites.example.org/v1 Site", "shop/main"), "sites.example.org/tidy", "site-operator");
    const rest = [boss, inside].flatMap((parts) => Object.values(parts).slice(1));
    const objects = [shop, queue(), site, ...rest, owned(inside.deployment, site), owned(boss.deployment, queue())];
    expect(preview(objects, [shop]).waves).toEqual(["main orders", "shop"]);
  });

  test("a deletion that is under way keeps its controller, though it is no longer named", () => {
    const { waves } = preview([deleted(queue(), 1), ...Object.values(outside)], [outside.deployment]);
    expect(waves).toEqual(["[orders]", "queue-operator [queue-operator-0]"]);
  });

  test("a controller that is down is beyond any order", () => {
    const down = { ...inside.deployment, spec: { ...inside.deployment.spec, replicas: 0 } };
    const { report } = preview([shop, queue(), down, inside.account, inside.role, inside.binding], [shop]);
    expect(isBlocked(report)).toBe(true);
    expect(report.stuck[0].causes[0].code).toBe("ControllerScaledDown");
  });

  test("a storage driver outlives the volumes that it reclaims, which are never deleted directly", () => {
    const driver = operator("shop/csi-provisioner", "");
    const claimed = make("PersistentVolumeClaim", "shop/data", { spec: { volumeName: "disk" } });
    const claim = held(claimed, "kubernetes.io/pvc-protection");
    const spec = { persistentVolumeReclaimPolicy: "Delete", claimRef: refOf(claim) };
    const disk = make("PersistentVolume", "disk", { spec, status: { phase: "Bound" } });
    const volume = held(disk, "external-provisioner.volume.kubernetes.io/finalizer", "csi-provisioner");
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
    const db = make("StatefulSet", "shop/db");
    const pod = controlled(make("Pod", "shop/db-0", { spec: { nodeName: "n", volumes } }), db);
    expect(preview([shop, claim, volume, db, pod, ...Object.values(driver)], [shop])).toMatchObject({
      waves: ["data db [db-0 disk]", "shop"],
      trouble: "",
    });
  });

  test("webhooks and APIServices go after cleanups, and before their servers", () => {
    const service = make("Service", "system/hook");
    const clientConfig = { service: { namespace: "system", name: "hook" } };
    const hooks = make("ValidatingWebhookConfiguration", "hooks", {
      webhooks: [{ name: "a.example.com", clientConfig }],
    });
    const api = make("APIService", "v1.extra.example.com", { spec: clientConfig });
    expect(
      preview([queue(), service, hooks, api, ...Object.values(outside)], [service, hooks, api, queue()]),
    ).toMatchObject({
      waves: ["orders", "hooks v1.extra.example.com", "hook"],
    });
  });
});

describe("owners", () => {
  const parts = [shop, ...Object.values(inside)];
  const parent = map("parent");

  test("the owner goes in place of what it would make again", () => {
    expect(preview([...parts, parent, controlled(queue(), parent)], [shop]).waves).toEqual(["parent [orders]", "shop"]);
  });

  test("what a surviving owner would make again is left to the namespace, and the hang is told", () => {
    const tenant = make("example.com/v1 Tenant", "acme");
    const { waves, report } = preview([...parts, tenant, controlled(queue(), tenant)], [shop]);
    expect(waves).toEqual(["shop [orders]"]);
    expect(isBlocked(report)).toBe(true);
  });

  test("then a controller elsewhere stays until the namespace is gone", () => {
    const tenant = make("example.com/v1 Tenant", "acme");
    const objects = [shop, tenant, controlled(queue(), tenant), ...Object.values(outside)];
    expect(preview(objects, [outside.deployment, shop])).toMatchObject({
      waves: ["shop [orders]", "queue-operator [queue-operator-0 shop]"],
      trouble: "",
    });
  });

  test("an object that its own controller owns goes first", () => {
    const objects = [owned(queue("system/orders"), outside.deployment), ...Object.values(outside)];
    expect(preview(objects, [outside.deployment]).waves).toEqual(["orders", "queue-operator [queue-operator-0]"]);
    expect(preview(objects, [outside.deployment], "Orphan").waves).toEqual(["queue-operator"]);
  });

  test("a cycle of owners is not left to itself", () => {
    const objects = [...parts, owned(parent, queue()), owned(queue(), parent)];
    expect(preview(objects, [shop]).waves).toEqual(["orders", "parent", "shop"]);
  });

  test("a chain of 10,000 needs no recursion", () => {
    const chain = [map("0")];
    for (let at = 1; at < 10_000; at++) chain.push(owned(map(`${at}`), chain.at(-1)));
    const { waves } = schedule(
      graphOf([...parts, ...chain, owned(queue(), chain.at(-1))]),
      [refOf(shop)],
      "Background",
    );
    expect(waves.map(({ steps }) => steps.map(({ object }) => object.metadata.name))).toEqual([["0"], ["shop"]]);
  });
});

describe("rules", () => {
  const rule = (kind, onDelete, match?) =>
    make("lastrites.dev/v1alpha1 DeletionRule", "r", {
      spec: {
        target: { apiVersion: "v1", kind },
        dependents: [{ apiVersion: "v1", kind: "ConfigMap", match, onDelete }],
      },
    });
  const guarded = (object) => held(held(object, "lastrites.dev/r"), "in-use.lastrites.dev/r");
  const secret = make("Secret", "shop/key");

  test("Refuse: a dependent in the same delete goes first", () => {
    const objects = [rule("Secret", "Refuse"), guarded(secret), map("user")];
    expect(preview(objects, [secret, map("user")])).toMatchObject({ waves: ["user", "key"], trouble: "" });
    expect(preview(objects, [secret]).trouble).toBe("key");
  });

  test("Refuse: a guarded namespace is not emptied to get past its guard", () => {
    const objects = [rule("Namespace", "Refuse"), guarded(shop), map("user"), queue(), ...Object.values(inside)];
    const { waves, report } = preview(objects, [shop]);
    expect(waves).toEqual(["shop"]);
    expect(report).toMatchObject({ deleted: [], refused: [{ object: { name: "shop" }, confidence: "certain" }] });
  });

  test("Wait: what a cleanup waits for goes with it, and the rule after both", () => {
    const target = held(held(secret, "lastrites.dev/r"), "example.com/wipe");
    const waits = rule("Secret", "Wait");
    const { waves } = preview([waits, target, map("user"), shop], [shop, waits]);
    expect(waves).toEqual(["key user", "r", "shop"]);
  });

  test("awaitDeletionOf is met without taking the namespace early", () => {
    const awaitDeletionOf = [shop, map("user")].map(({ apiVersion, kind, metadata: { name } }) => ({
      apiVersion,
      kind,
      name,
    }));
    const waits = rule("Secret", "Wait");
    const target = held(held(secret, "lastrites.dev/r"), "example.com/wipe");
    const objects = [{ ...waits, spec: { ...waits.spec, awaitDeletionOf } }, target, map("user"), shop];
    expect(preview(objects, [shop]).waves).toEqual(["key user", "shop"]);
  });

  test("nothing goes early from a namespace that the server would not let go", () => {
    const probes = [{ uid: shop.metadata.uid, operation: "delete", refusal: { status: 403, message: "forbidden" } }];
    const { waves, trouble } = preview([shop, queue(), ...Object.values(inside)], [shop], "Background", { probes });
    expect({ waves, trouble }).toEqual({ waves: ["shop"], trouble: "shop" });
  });
});

describe("between waves", () => {
  const parts = Object.values(inside);
  const { shown, report } = preview([shop, queue(), map("a"), ...parts], [shop]);
  const renewed = (object) => withMeta(object, { uid: "new" });
  test.each([
    ["nothing", [shop, map("a")], []],
    ["a later version", [withMeta(shop, { resourceVersion: "9" })], []],
    ["an Event, and a pod in place of another", [shop, make("Event", "shop/e"), renewed(inside.pod)], []],
    ["a new object", [shop, map("b")], ["b: it was not in the plan, and would be deleted too"]],
    ["a namesake", [renewed(shop)], ["shop: a new object has taken its name"]],
    ["one that came back", [shop, renewed(queue())], ["orders: it was deleted, and something has made it again"]],
    ["a new finalizer", [shop, held(map("a"), "example.com/wipe")], ["a: it has a new cleanup to do first"]],
    ["a new keep mark", [shop, withMeta(map("a"), { labels: { "lastrites.dev/keep": "true" } })], [/^a: it is marked/]],
  ])("%s", (_, now, expected) => {
    const changes = changesIn(graphOf([...parts, ...now]), shown, report, 1);
    expect(changes.map(({ object, reason }) => `${object.name}: ${reason}`)).toEqual(
      expected.map((text) => expect.stringMatching(text)),
    );
  });
});

test("on any graph it deletes only what kubectl's delete would, each once, and before its controller", () => {
  const node = fc.record({
    home: fc.constantFrom("shop", "other"),
    cleanup: fc.boolean(),
    named: fc.boolean(),
    owners: fc.uniqueArray(fc.nat(6), { maxLength: 2 }),
  });
  const policy = fc.constantFrom("Background", "Foreground", "Orphan");
  const wider = fc.subarray([shop, crd, outside.deployment]);
  const check = (nodes, cascade, extra) => {
    const bare = nodes.map(({ home, cleanup }, at) =>
      cleanup ? queue(`${home}/n${at}`) : make("ConfigMap", `${home}/n${at}`),
    );
    const objects = nodes.map(({ home, owners }, at) =>
      owners
        .filter((one) => one !== at && nodes[one]?.home === home)
        .reduce((child, one) => owned(child, bare[one]), bare[at]),
    );
    const targets = [...extra, ...objects.filter((_, at) => nodes[at].named)];
    const all = [shop, crd, ...objects, ...Object.values(outside)];
    const { report } = preview(all, targets, cascade);
    const plain = new Set(plan(graphOf(all), targets.map(refOf), { cascade }).deleted.map(({ object }) => object.uid));
    const sent = report.waves.flatMap(({ deletes }) => deletes.map(({ object }) => object.uid));
    expect(sent.filter((uid) => !plain.has(uid))).toEqual([]);
    expect(new Set(sent).size).toBe(sent.length);
    expect(sent).toEqual(expect.arrayContaining(targets.map(({ metadata }) => metadata.uid)));
    expect(
      report.stuck
        .flatMap(({ causes }) => causes)
        .filter((c) => c.code === "ControllerDeleted" && c.confidence === "certain"),
    ).toEqual([]);
    if (cascade === "Background") expect(report.stuck).toEqual([]);
    const last = report.waves.findIndex(({ deletes }) => deletes.some(({ object }) => object.kind === "Deployment"));
    const late = last < 0 ? [] : report.waves.slice(last).flatMap(({ awaits }) => awaits);
    expect(late.filter(({ kind }) => kind === "Queue")).toEqual([]);
  };
  fc.assert(fc.property(fc.array(node, { maxLength: 7 }), policy, wider, check), { seed: 6, numRuns: 200 });
});
