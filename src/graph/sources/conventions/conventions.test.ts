import { describe as group, expect, test } from "vitest";
import {
  ago,
  condition,
  deleted,
  graphOf,
  held,
  make,
  operator,
  owned,
} from "../../../../test/support/cases-offline.ts";
import { audit } from "../../../analysis/audit/index.ts";
import { plan } from "../../../analysis/plan/index.ts";
import { causesOf } from "../../../analysis/why/index.ts";
import { describeSchedule, schedule } from "../../../change/delete/schedule.ts";
import { planFix } from "../../../change/fix/plan.ts";
import { redact } from "../../../kube/snapshot/redact.ts";
import { describe, refOf } from "../../../model/object.ts";
import { checkProfile } from "../../../model/profile/index.ts";

const GROUP = "pottery.example.com";
const COOL = `${GROUP}/cool`;
const running = Object.values(operator("ops/kiln-operator", GROUP));
const custom = (kind, name, body?) => make(`${GROUP}/v1 ${kind}`, `studio/${name}`, body);
const kiln = (body = {}, finalizer = COOL) => held(custom("Kiln", "big", body), finalizer, "kiln-operator");
const writtenBy = (manager, labels) => ({ metadata: { labels, managedFields: [{ manager }] } });
const OF_KILN = { [`${GROUP}/kiln-name`]: "big" };

/** The objects pass through a snapshot's redaction, so a field that a convention reads must also have been kept. */
const clusterOf = (objects, options?) =>
  graphOf(
    [...objects, ...running].map((one) => redact(one, [], one.apiVersion.includes("example"))),
    options,
  );
const names = (entries) =>
  entries.map(({ object, confidence }) => describe(object) + (confidence === "likely" ? "?" : ""));
const culprits = (causes) =>
  causes.map(({ code, culprit, confidence }) => `${code} ${describe(culprit)}${confidence === "likely" ? "?" : ""}`);
const planOf = (objects, options?, targets = [objects[0]]) => plan(clusterOf(objects, options), targets.map(refOf));
const foreseen = (objects, targets?) => [
  ...new Set(culprits(planOf(objects, undefined, targets).stuck.flatMap(({ causes }) => causes))),
];
function whyOf([first, ...others]) {
  const graph = clusterOf([deleted(first, 600), ...others]);
  return causesOf(graph, graph.find(refOf(first))!);
}

const node = held(make("Node", "n1"), `${GROUP}/termination`, "kiln-operator");
const pod = make("Pod", "studio/p", {
  metadata: { labels: { app: "p" } },
  spec: { nodeName: "n1" },
  status: { phase: "Running", conditions: [condition("Ready", "True")] },
});
const budget = (disruptionsAllowed) =>
  make("PodDisruptionBudget", "studio/b", {
    spec: { selector: { matchLabels: { app: "p" } } },
    status: { disruptionsAllowed },
  });
const nodeRights = Object.values(operator("ops/kiln-operator", "")).filter(({ kind }) => kind === "ClusterRole");
const clone = (phase) =>
  make("PersistentVolumeClaim", "studio/copy", {
    spec: { dataSource: { apiGroup: GROUP, kind: "Kiln", name: "big" } },
    status: { phase },
  });
const guard = `${GROUP}/in-use`;
const otherShelf = custom("Shelf", "other");

test.each([
  [
    "a user by xRef",
    [kiln({}, guard), custom("Pot", "a", { spec: { kilnRef: { name: "big" } } })],
    "InUse Pot studio/a?",
  ],
  ["a user by xName", [kiln({}, guard), custom("Pot", "a", { spec: { kilnName: "big" } })], "InUse Pot studio/a?"],
  ["a user by label", [kiln({}, guard), custom("Pot", "a", writtenBy("kubectl", OF_KILN))], "InUse Pot studio/a?"],
  [
    "a claim that is being filled from it",
    [kiln({}, guard), clone("Pending")],
    "InUse PersistentVolumeClaim studio/copy?",
  ],
  ["a finalizer named after a user", [kiln({}, `${GROUP}/shelf-other`), otherShelf], "InUse Shelf studio/other?"],
  ["a finalizer named after what is gone", [kiln({}, "shelf.top"), otherShelf], "DependencyMissing Shelf studio/top?"],
  [
    "a reference to what is gone",
    [kiln({ spec: { shelfRef: { name: "top" } } }), otherShelf],
    "DependencyMissing Shelf studio/top?",
  ],
  [
    "a field that is the end of a kind's name",
    [kiln({ spec: { supplyRef: { name: "mains" } } }), custom("GasSupply", "bottle")],
    "DependencyMissing GasSupply studio/mains?",
  ],
  ["a paused field", [kiln({ spec: { suspend: true } })], "ControllerPaused Kiln studio/big?"],
  [
    "a paused annotation",
    [kiln({ metadata: { annotations: { [`${GROUP}/paused`]: "true" } } })],
    "ControllerPaused Kiln studio/big?",
  ],
])("why and plan agree on %s", (_, objects, expected) => {
  expect(culprits(whyOf(objects))).toEqual([expected]);
  expect(foreseen(objects)).toEqual([expected]);
});

test("a Node's finalizer likely drains it", () => {
  const graph = (first, allowed) =>
    graphOf([first, pod, budget(allowed), ...running.filter(({ kind }) => kind !== "ClusterRole"), ...nodeRights]);
  const expected = ["EvictionRefused PodDisruptionBudget studio/b?"];
  expect(culprits(causesOf(graph(deleted(node), 0), deleted(node)))).toEqual(expected);
  expect(culprits(plan(graph(node, 0), [refOf(node)]).stuck[0].causes)).toEqual(expected);
  expect(plan(graph(node, 1), [refOf(node)]).stuck).toEqual([]);
});

test("a message that names what is gone is a lead before the delete too", () => {
  const objects = [kiln({ status: { sync: { detail: 'secrets "key" not found' } } })];
  expect(foreseen(objects)).toEqual(["DependencyMissing Secret studio/key?"]);
  expect(culprits(whyOf(objects))).toEqual(["DependencyMissing Secret studio/key"]);
});

group("a plug-in's object, whose parent names its settings", () => {
  const GAS = "gas.example.com";
  const gasOperator = Object.values(operator("ops/gas-operator", GAS));
  const gas = (kind, name, body?) =>
    held(make(`${GAS}/v1 ${kind}`, `studio/${name}`, body), `${GAS}/vent`, "gas-operator");
  const parent = kiln({ spec: { fuelRef: { apiVersion: `${GAS}/v1`, kind: "Tank", name: "main" } } });
  const tank = owned(gas("Tank", "main"), parent);
  const burner = owned(gas("Burner", "left", { metadata: { labels: OF_KILN } }), parent);

  test("hangs if the settings are deleted with the parent, and not if the parent alone is deleted", () => {
    const objects = [parent, tank, burner, ...gasOperator];
    expect(foreseen(objects, [parent, tank])).toEqual(["DependencyDeleted Tank studio/main?"]);
    expect(foreseen(objects)).toEqual([]);
  });

  test("is on the way from the parent to the missing settings", () => {
    const [cause, ...others] = whyOf([parent, deleted(burner), gas("Tank", "spare"), ...gasOperator]);
    expect([cause.chain.map(({ kind }) => kind), others]).toEqual([["Kiln", "Burner", "Kiln", "Tank"], []]);
  });
});

group("what a cleanup likely takes and destroys", () => {
  const settings = make("ConfigMap", "shop/settings");
  const listed = { resources: [{ version: "v1", kind: "ConfigMap", namespace: "shop", name: "settings" }] };
  const byId = { inventory: { entries: [{ id: "shop_settings__ConfigMap" }] } };
  const definition = (deletionPolicy) =>
    make("CustomResourceDefinition", `kilns.${GROUP}`, {
      spec: {
        versions: [
          { name: "v1", schema: { openAPIV3Schema: { properties: { spec: { properties: { deletionPolicy } } } } } },
        ],
      },
    });
  const claim = make("PersistentVolumeClaim", "studio/data", {
    metadata: { labels: { "app.kubernetes.io/instance": "big" } },
  });
  const BIG = ["Kiln studio/big?"];

  test.each([
    ["an inventory", [kiln({ status: listed }), settings], { deleted: ["ConfigMap shop/settings?"] }],
    [
      "an inventory of ids",
      [kiln({ spec: { prune: true }, status: byId }), settings],
      { deleted: ["ConfigMap shop/settings?"] },
    ],
    [
      "an inventory that is not pruned",
      [kiln({ spec: { prune: false }, status: byId }), settings],
      { kept: ["ConfigMap shop/settings?"] },
    ],
    [
      "a labelled child",
      [kiln(), make("Service", "studio/s", writtenBy("kiln-operator", OF_KILN))],
      { deleted: ["Service studio/s?"] },
    ],
    ["a labelled object that a person made", [kiln(), make("Service", "studio/s", writtenBy("kubectl", OF_KILN))], {}],
    [
      "a bound child",
      [kiln({ status: { boundFlueName: "f" } }, guard), custom("Flue", "f", { spec: { kilnRef: { name: "big" } } })],
      { deleted: ["Flue studio/f?"] },
    ],
    ["delete-pvc", [kiln({}, `${GROUP}/delete-pvc`), claim], { deleted: ["PersistentVolumeClaim studio/data?"] }],
    ["delete-backups", [kiln({}, `${GROUP}/delete-backups`)], { dataLoss: BIG }],
    ["deletionPolicy: Delete", [kiln({ spec: { deletionPolicy: "Delete" } })], { dataLoss: BIG }],
    ["forProvider", [kiln({ spec: { forProvider: { region: "north" } } })], { dataLoss: BIG }],
    ["forProvider, orphaned", [kiln({ spec: { forProvider: {}, deletionPolicy: "Orphan" } })], { kept: BIG }],
    ["a default that keeps", [kiln({ spec: { forProvider: {} } }), definition({ default: "Retain" })], { kept: BIG }],
  ])("%s", (_, objects, expected) => {
    const report = planOf(objects);
    expect({
      deleted: names(report.deleted).filter((name) => !name.startsWith("Kiln")),
      ...Object.fromEntries(["dataLoss", "kept", "stuck", "unknown"].map((list) => [list, names(report[list])])),
    }).toEqual({ deleted: [], dataLoss: [], kept: [], stuck: [], unknown: ["Kiln studio/big"], ...expected });
  });

  test("the loss names the default and the switch", () => {
    const { dataLoss } = planOf([kiln(), definition({ default: "Delete", enum: ["Delete", "Orphan"] })]);
    expect(dataLoss[0].reason).toMatch(/is Delete, by the default in its CRD.*set spec.deletionPolicy: Orphan/);
  });

  test("a claim that may go takes its volume, which then neither hangs nor breaks the claim", () => {
    const bound = { ...claim, spec: { volumeName: "disk" } };
    const spec = { persistentVolumeReclaimPolicy: "Delete", csi: { driver: "d" }, claimRef: refOf(bound) };
    const volume = held(make("PersistentVolume", "disk", { spec }), "kubernetes.io/pv-protection");
    const { dataLoss, stuck, broken } = planOf([kiln({}, `${GROUP}/delete-pvc`), bound, volume]);
    expect([names(dataLoss), stuck, broken]).toEqual([["PersistentVolume disk?"], [], []]);
  });

  test("delete sends no DELETE for a guess", () => {
    const objects = [kiln({ status: listed }), held(settings, COOL, "kiln-operator")];
    const { waves } = describeSchedule(schedule(clusterOf(objects), [refOf(objects[0])], "Background"));
    expect(waves.flatMap(({ deletes }) => deletes.map(({ object }) => describe(object)))).toEqual(["Kiln studio/big"]);
  });

  test("an inventory that could not be read is a loss", () => {
    expect(names(planOf([kiln({ status: listed }), settings], { hidden: ["ConfigMap"] }).dataLoss)).toEqual(BIG);
  });

  test("a profile replaces every guess", () => {
    const spec = { target: { apiVersion: `${GROUP}/v1`, kind: "Kiln" }, finalizer: COOL };
    const profiles = [
      checkProfile({
        apiVersion: "lastrites.dev/v1alpha1",
        kind: "DeletionProfile",
        metadata: { name: "kilns" },
        spec,
      }),
    ];
    const report = planOf([kiln({ spec: { deletionPolicy: "Delete", suspend: true }, status: listed }), settings], {
      profiles,
    });
    expect(report).toMatchObject({ deleted: [expect.anything()], dataLoss: [], stuck: [], unknown: [] });
  });
});

group("what the controller said", () => {
  const warning = (message, seconds) =>
    make("Event", "studio/e", {
      type: "Warning",
      reason: "Slow",
      message,
      involvedObject: refOf(kiln()),
      lastTimestamp: ago(seconds),
    });

  test.each([
    [
      "a nested error",
      [kiln({ status: { gas: { lastError: "valve 3 is stuck" } } })],
      "CleanupFailing",
      "valve 3 is stuck",
    ],
    [
      "a wait in any field",
      [kiln({ status: { progress: "waiting for the bricks to cool" } })],
      "ControllerWaiting",
      "bricks to cool",
    ],
    [
      "a wait in a Warning",
      [kiln(), warning("waiting for the bricks to cool", 5)],
      "ControllerWaiting",
      "bricks to cool",
    ],
    ["a wait that timed out", [kiln(), warning("timed out waiting for the bricks", 5)], "CleanupFailing", "timed out"],
    [
      "a Warning from before the delete",
      [kiln(), warning("the gas is low", 900)],
      "ControllerSilent",
      "the gas is low",
    ],
    [
      "a bare reason",
      [kiln({ status: { conditions: [condition("Ready", "False", "", "Deleting")] } })],
      "ControllerSilent",
      "(Deleting)",
    ],
  ])("%s is quoted", (_, objects, code, words) => {
    const [cause, ...others] = whyOf(objects);
    expect([cause.code, cause.evidence[0], others]).toEqual([code, expect.stringContaining(words), []]);
    expect(cause.summary).not.toContain("no reason");
  });

  test("fix has no step for a controller that only waits, and needs force for any other guess", () => {
    const steps = (first) => planFix(clusterOf([deleted(first, 600), otherShelf]), [refOf(first)]).steps;
    expect(steps(kiln({ status: { progress: "waiting for the bricks to cool" } }))).toEqual([]);
    expect(steps(kiln({}, "shelf.top"))).toMatchObject([{ action: "RemoveFinalizer", force: true }]);
  });

  test("where nothing is known, why says so", () => {
    expect(whyOf([kiln()])[0].remedy).toContain("We do not know what this finalizer does");
  });

  test("a snapshot keeps a status's messages, masked, and nothing else of it", () => {
    const status = {
      progress: "waiting for postgres://app:canary@db",
      adminPassword: "error canary here",
      atProvider: { message: "canary" },
      endpoint: "canary",
      resources: [{ kind: "Secret", name: "a", data: "canary" }],
    };
    const kept = JSON.stringify(
      redact(kiln({ spec: { userName: "canary", forProvider: { password: "canary" } }, status })),
    );
    expect(kept).toContain("waiting for postgres://");
    expect(kept).not.toContain("canary");
  });
});

test("a controller that is deployed under its initials is not taken to be gone", () => {
  const first = deleted(held(custom("Kiln", "big"), COOL, "glaze-and-clay-controller"));
  const graph = graphOf([first, ...Object.values(operator("ops/gac-manager", GROUP))]);
  expect(causesOf(graph, first)).toMatchObject([{ code: "ControllerSilent", controller: { name: "gac-manager" } }]);
});

test("ordinary, healthy custom resources raise no alarm", () => {
  const ready = {
    conditions: [condition("Ready", "True", "no errors, and not waiting for anything")],
    message: "all is well",
  };
  const finalizers = ["finalizer", "cleanup", "shelf-retention", "kiln.finalizer"].map((name) => `${GROUP}/${name}`);
  const spec = {
    shelfName: "a-name-elsewhere",
    roleName: "reader",
    nodeName: "gone",
    suspend: false,
    shelfRef: { name: "other" },
  };
  const objects = [...finalizers, `kiln.${GROUP}`, `shelf.${GROUP}/owner`, guard].flatMap((finalizer, n) => {
    const metadata = { annotations: { [`${GROUP}/paused`]: "false" } };
    const parent = held(
      custom("Kiln", `k${n}`, { metadata, spec, status: n % 2 ? ready : {} }),
      finalizer,
      "kiln-operator",
    );
    const labels = { [`${GROUP}/kiln`]: `k${n}` };
    const child = held(
      custom("Pot", `p${n}`, { metadata: { labels }, spec: { kilnRef: { name: `k${n}` } } }),
      COOL,
      "kiln-operator",
    );
    return [parent, owned(child, parent)];
  });
  const graph = clusterOf([...objects, otherShelf]);
  for (const target of [...objects, make("Namespace", "studio")]) {
    expect(plan(graph, [refOf(target)])).toMatchObject({ stuck: [], dataLoss: [], leaked: [] });
  }
  expect(audit(graph).report.findings).toEqual([]);
  expect(foreseen([kiln({}, guard), clone("Bound")])).toEqual([]);
});
