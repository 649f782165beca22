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
} from "../../../test/support/cases-offline.ts";
import { refOf } from "../../model/object.ts";
import { plan } from "./index.ts";

const ADMISSION = "admissionregistration.k8s.io/v1";
const map = (name, metadata = {}) => make("ConfigMap", `shop/${name}`, { metadata });
const shop = make("Namespace", "shop");
const pinned = (object) => held(object, "example.com/nobody");
const queue = (key = "shop/orders") => held(make("example.com/v1 Queue", key), "example.com/drain", "queue-operator");
const rule = (spec) => make("lastrites.dev/v1alpha1 DeletionRule", "r", { spec });
const ruled = (object) => held(object, "lastrites.dev/r");

/** Each list as names, with the step in front and `?` behind what is only likely. */
function preview(objects, targets, cascade?, snapshot?) {
  const report = plan(graphOf(objects, snapshot), targets.map(refOf), { cascade });
  const names = (entries) =>
    entries
      .map((e) => `${e.step ?? ""}${e.object.name}${e.confidence === "likely" ? "?" : ""}`)
      .sort()
      .join(" ");
  const { deleted: goes, stuck, orphaned, refused, broken, dataLoss } = report;
  const lists = Object.entries({ goes, stuck, orphaned, refused, broken, dataLoss }).filter(
    ([, list]) => list.length > 0,
  );
  const causes = (name) =>
    report.stuck.find((e) => e.object.name === name)!.causes.map((c) => `${c.code} ${c.culprit.name}`);
  return { lists: Object.fromEntries(lists.map(([key, list]) => [key, names(list)])), causes, report };
}

describe("the collector", () => {
  const a = map("a");
  const b = owned(map("b"), a);
  const c = owned(map("c"), b);
  const other = map("z");
  test.each([
    ["background goes from the top", [a, b, c], "Background", { goes: "1a 2b 3c" }],
    ["foreground goes from the bottom", [a, b, c], "Foreground", { goes: "1c 2b 3a" }],
    ["orphan takes one", [a, b, c], "Orphan", { goes: "1a", orphaned: "b" }],
    ["a carried orphan is honoured", [a, held(b, "orphan"), c], "Background", { goes: "1a 2b", orphaned: "c" }],
    ["foreground overrides it", [a, held(b, "orphan"), c], "Foreground", { goes: "1c 2b 3a" }],
    ["a second owner keeps it", [a, other, owned(b, other)], "Foreground", { goes: "1a" }],
    ["a self-reference never does", [owned(a, a)], "Foreground", { goes: "1a", stuck: "a" }],
    ["doubt passes down in the background", [a, pinned(b), c], "Background", { goes: "1a 2b 3c?", stuck: "b?" }],
    ["and up in the foreground", [a, b, pinned(c)], "Foreground", { goes: "1c 2b 3a", stuck: "a? b? c?" }],
    [
      "a cluster-scoped dependent leaks",
      [a, owned(make("ClusterRole", "r"), a)],
      "Background",
      { goes: "1a", orphaned: "r" },
    ],
    ["or blocks", [a, owned(make("ClusterRole", "r"), a)], "Foreground", { goes: "1a", stuck: "a" }],
  ])("%s", (_, objects, cascade, expected) => {
    expect(preview(objects, [a], cascade).lists).toEqual(expected);
  });

  test("a cycle that is entered from one side ends", () => {
    const { lists } = preview([owned(a, c), b, c], [a], "Foreground");
    expect(lists).toEqual({ goes: expect.stringMatching(/^(\d[abc] ?){3}$/) });
  });

  test("an owner that orphans races with one that does not", () => {
    const keeper = held(b, "orphan");
    const { lists } = preview([a, keeper, owned(c, a)], [a]);
    expect(lists).toEqual({ goes: "1a 2b 3c?", orphaned: "c?" });
  });

  test("Endpoints follow their Service even when orphaned", () => {
    const service = make("Service", "shop/web");
    expect(preview([service, make("Endpoints", "shop/web")], [service], "Orphan").lists).toEqual({ goes: "1web 2web" });
  });

  test("a long stuck chain needs no recursion, and gives short chains", () => {
    const chain = [a];
    for (let n = 1; n < 20_000; n++) chain.push(owned(map(`m${n}`), chain.at(-1)));
    chain.push(pinned(chain.pop()));
    const { report } = preview(chain, [a], "Foreground");
    expect(report.stuck).toHaveLength(20_000);
    const [cause] = report.stuck.at(-1)!.causes;
    expect([cause!.chain.map(({ name }) => name), cause!.omitted]).toEqual([["a", "m1", "m19999"], 19_997]);
  });
});

describe("controllers", () => {
  const outside = operator("system/queue-operator", "example.com");
  const all = [...Object.values(outside), queue()];

  test("one that survives is expected to finish", () => {
    expect(preview([...all, shop], [shop]).lists).toEqual({ goes: "1orders 2shop" });
  });

  test("one inside the namespace dies first", () => {
    const { lists, causes } = preview(
      [...Object.values(operator("shop/queue-operator", "example.com")), queue(), shop],
      [shop],
    );
    expect(lists.stuck).toBe("orders shop");
    expect(causes("shop")[0]).toBe("ControllerDeleted queue-operator");
  });

  test.each([
    ["1.9", "orders? shop?"],
    ["1.32", "orders? shop?"],
    ["1.33", "orders shop"],
  ])("which is certain only where pods go first: %s", (release, stuck) => {
    const objects = [...Object.values(operator("shop/queue-operator", "example.com")), queue(), shop];
    expect(preview(objects, [shop], undefined, { release }).lists.stuck).toBe(stuck);
  });

  test.each([
    ["deployment", "ControllerDeleted queue-operator"],
    ["role", "RightsDeleted queue-operator-role"],
    ["account", "DependencyDeleted queue-operator"],
  ])("its %s in the same delete is a race", (part, cause) => {
    const { lists, causes } = preview(all, [outside[part], queue()]);
    expect([lists.stuck, causes("orders")]).toEqual(["orders?", [cause]]);
  });

  test("so is a Secret that the object names", () => {
    const user = { ...queue(), spec: { loginSecretRef: { name: "login" } } };
    const { lists, causes } = preview([...Object.values(outside), user, make("Secret", "shop/login"), shop], [shop]);
    expect([lists.stuck, causes("shop")]).toEqual(["orders? shop?", ["DependencyDeleted login"]]);
  });

  test("unless a rule makes it wait", () => {
    const deployment = ruled(outside.deployment);
    const dependents = [{ apiVersion: "example.com/v1", kind: "Queue", match: { namespace: "*" } }];
    const guard = rule({ target: { apiVersion: "apps/v1", kind: "Deployment" }, dependents });
    const { lists } = preview([...Object.values({ ...outside, deployment }), queue(), guard], [deployment, queue()]);
    expect(lists).toEqual({ goes: "1orders 2queue-operator 3queue-operator-0" });
  });

  test("children that it ties by a label likely go with their owner", () => {
    const child = make("ClusterRole", "far", {
      metadata: { labels: { "lastrites.dev/owner-uid": queue().metadata.uid } },
    });
    expect(preview([...all, child], [queue()]).lists).toEqual({ goes: "1far? 1orders" });
  });

  test("removing it breaks the objects that stay", () => {
    expect(preview(all, [outside.deployment]).lists.broken).toBe("orders");
  });
});

describe("rules", () => {
  const [target, twin] = [ruled(make("Secret", "shop/t")), ruled(make("Secret", "shop/u"))];
  const on = (onDelete) =>
    rule({
      target: { apiVersion: "v1", kind: "Secret" },
      dependents: [{ apiVersion: "v1", kind: "ConfigMap", onDelete, match: { labels: { "of/$(name)": "*" } } }],
    });
  const user = map("d", { labels: { "of/t": "" } });
  const shared = map("d", { labels: { "of/t": "", "of/u": "" } });
  const kept = withMeta(user, { annotations: { "helm.sh/resource-policy": "keep" } });
  test.each([
    ["Wait holds", [on("Wait"), target, user], [target], { goes: "1t", stuck: "t" }],
    ["Wait orders", [on("Wait"), target, user], [target, user], { goes: "1d 2t" }],
    [
      "an earlier delete is freed",
      [on("Wait"), deleted(target), user, owned(map("e"), target)],
      [user],
      { goes: "1d 2t 3e" },
    ],
    ["Cascade takes", [on("Cascade"), target, user], [target], { goes: "1d 2t" }],
    ["Cascade spares what is kept", [on("Cascade"), target, kept], [target], { goes: "1t" }],
    ["and what is shared", [on("Cascade"), target, twin, shared], [target], { goes: "1t" }],
    ["Refuse refuses", [on("Refuse"), held(target, "in-use.lastrites.dev/r"), user], [target], { refused: "t" }],
    ["kubectl honours no keep mark", [kept], [kept], { goes: "1d", dataLoss: "d" }],
  ])("%s", (_, objects, targets, expected) => {
    expect(preview(objects, targets).lists).toEqual(expected);
  });

  test("the collector is refused for a target that carries orphan, which holds its owner", () => {
    const objects = [on("Cascade"), map("a"), owned(held(target, "orphan"), map("a"))];
    expect(preview(objects, [map("a")], "Foreground").lists).toEqual({ goes: "1a", stuck: "a", refused: "t" });
  });

  test("a rule that is not in force holds the target, unless a live target shares that", () => {
    const status = {
      observedGeneration: 1,
      cascade: { generation: 1, policy: "gone", scopes: [], entries: [], confirmed: [] },
    };
    const stuck = (dependent) =>
      preview([{ ...on("Cascade"), status }, target, twin, dependent], [target]).report.stuck.find(
        ({ object }) => object.name === "t",
      );
    expect(stuck(user)).toMatchObject({ confidence: "certain", causes: [{ code: "RuleUndecided" }] });
    expect(stuck(shared)?.confidence).not.toBe("certain");
  });

  test("a deadline that releases makes a hold only likely, and what follows it possible", () => {
    const waiting = on("Wait");
    const releasing = { ...waiting, spec: { ...waiting.spec, deadline: { after: "1h", then: "Release" } } };
    const { report } = preview([releasing, target, user, owned(map("e"), target)], [target]);
    expect(report.deleted.map(({ object }) => object.name)).toEqual(["t", "e"]);
    expect(report.stuck).toMatchObject([{ confidence: "likely" }]);
    expect(JSON.stringify(report.stuck)).toContain("the rule's deadline releases it after 1h");
  });

  test("the last target takes what is shared", () => {
    const { report } = preview([on("Cascade"), target, twin, shared], [target, twin]);
    expect(report.deleted.find(({ object }) => object.name === "d")?.confidence).toBe("certain");
  });

  test("a Mirror with deletionPolicy Delete takes its copies", () => {
    const mirror = (deletionPolicy) =>
      held(
        make("lastrites.dev/v1alpha1 Mirror", "m", {
          spec: { source: { apiVersion: "v1", kind: "ConfigMap" }, deletionPolicy },
        }),
        "mirror.lastrites.dev/withdraw",
      );
    const copy = map("copy", { labels: { "mirror.lastrites.dev/name": "m" } });
    expect(preview([mirror("Delete"), copy], [mirror("Delete")]).lists).toEqual({ goes: "1copy 2m" });
    expect(preview([mirror("Orphan"), copy], [mirror("Orphan")]).lists).toEqual({ goes: "1m" });
  });
});

describe("infrastructure", () => {
  const server = make("Deployment", "shop/checker", {
    spec: { replicas: 1, template: { metadata: { labels: { a: "b" } } } },
  });
  const service = make("Service", "shop/checker", { spec: { selector: { a: "b" } } });
  const slice = make("EndpointSlice", "shop/s", {
    metadata: { labels: { "kubernetes.io/service-name": "checker" } },
    endpoints: [{}],
  });
  const reference = { namespace: "shop", name: "checker" };
  const rules = [{ apiGroups: [""], resources: ["configmaps"], operations: ["DELETE"] }];
  const webhooks = [{ name: "check", rules, clientConfig: { service: reference } }];
  const hook = make(`${ADMISSION} ValidatingWebhookConfiguration`, "hook", { webhooks });
  const api = make("apiregistration.k8s.io/v1 APIService", "v1.example.com", { spec: { service: reference } });

  test("a webhook whose server is swept away may hold the namespace, and breaks", () => {
    const { lists, causes } = preview([shop, server, service, slice, hook, map("a")], [shop]);
    expect([lists.stuck, lists.broken, causes("shop")]).toEqual(["shop?", "hook", ["WebhookDeleted hook"]]);
    expect(preview([shop, server, service, slice, hook, map("a")], [shop, hook]).lists.stuck).toBeUndefined();
  });

  test("a later target may be refused once the webhook's server has gone, but the first cannot", () => {
    const objects = [server, service, slice, hook, map("a")];
    expect(preview(objects, [service, map("a")]).lists.refused).toBe("a?");
    expect(preview(objects, [map("a"), service]).lists.refused).toBeUndefined();
  });

  test("an APIService whose server is swept away holds it too", () => {
    const { lists, causes } = preview([shop, server, service, api], [shop]);
    expect([lists.broken, causes("shop")]).toEqual(["v1.example.com", ["APIServerDeleted v1.example.com"]]);
  });

  test("a pod on a lost node puts off the rest of its namespace", () => {
    const node = make("Node", "n", { status: { conditions: [condition("Ready", "Unknown")] } });
    const objects = [shop, node, make("Pod", "shop/p", { spec: { nodeName: "n" } }), map("a")];
    expect(preview(objects, [shop]).lists).toEqual({ goes: "1p 2a? 3shop", stuck: "p shop" });
    expect(preview(objects, [shop, node]).lists.stuck).toBeUndefined();
    expect(preview([...objects, deleted(pinned(map("b")))], [shop]).lists.stuck).toBe("b? p shop");
  });

  test("and holds its ephemeral claim", () => {
    const node = make("Node", "n", { status: { conditions: [condition("Ready", "Unknown")] } });
    const pod = make("Pod", "shop/p", { spec: { nodeName: "n", volumes: [{ name: "tmp", ephemeral: {} }] } });
    const claim = owned(held(make("PersistentVolumeClaim", "shop/p-tmp"), "kubernetes.io/pvc-protection"), pod, {
      controller: true,
    });
    expect(preview([node, pod, claim], [pod], "Foreground").lists.stuck).toBe("p p-tmp");
  });

  test("an optional reference breaks nothing", () => {
    const volumes = [{ configMap: { name: "a" } }, { configMap: { name: "b", optional: true } }];
    const objects = [map("a"), map("b"), make("Pod", "shop/p", { spec: { volumes } })];
    const { report } = preview(objects, objects.slice(0, 2));
    expect(report.broken.map(({ needs }) => needs.name)).toEqual(["a"]);
  });

  test("the default namespace refuses", () => {
    const home = make("Namespace", "default");
    expect(preview([home, make("ConfigMap", "default/a")], [home]).lists).toEqual({ refused: "default" });
  });
});

test("children that one cleanup takes do not break each other", () => {
  const agent = held(make("example.com/v1 Agent", "shop/agent"), "example.com/clean", "queue-operator");
  const metadata = { labels: { "lastrites.dev/owner-uid": agent.metadata.uid } };
  const role = make("ClusterRole", "metrics", { metadata });
  const roleRef = { kind: "ClusterRole", name: "metrics" };
  const bindings = [
    make("ClusterRoleBinding", "own", { metadata, roleRef }),
    make("ClusterRoleBinding", "other", { roleRef }),
  ];
  const objects = [agent, role, ...bindings, ...Object.values(operator("ops/queue-operator", "example.com"))];
  expect(preview(objects, [agent]).lists.broken).toBe("other?");
});

test("a cleanup that is under way may break when its controller goes", () => {
  const parts = operator("ops/queue-operator", "example.com");
  const objects = [deleted(queue(), 5), map("a"), ...Object.values(parts)];
  expect(preview(objects, [parts.deployment]).lists.broken).toBe("orders?");
  expect(preview(objects, [map("a")]).lists.broken).toBeUndefined();
});
