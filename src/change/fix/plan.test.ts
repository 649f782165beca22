import { describe, expect, test } from "vitest";
import { condition, deleted, dyingNamespace, graphOf, held, make } from "../../../test/support/cases-offline.ts";
import { operator, owned, withMeta } from "../../../test/support/cases-offline.ts";
import { STUCK } from "../../../test/support/cases-stuck.ts";
import { refOf } from "../../model/object.ts";
import { planFix } from "./plan.ts";
import { reportPlan } from "./report.ts";

const planOf = (objects, options = {}) => planFix(graphOf(objects, options), [refOf(objects[0])]);

test.each(STUCK)("%s: a repair or a stop", (_, objects, _causes, options) => {
  const plan = planOf(objects, options);
  const { steps, stops, targets } = plan;
  expect(steps.length + stops.length > 0).toBe(targets[0].stuck);
  expect(JSON.stringify(reportPlan(plan))).not.toMatch(/undefined|NaN|\[object/);
  for (const { action, cause, force } of steps) {
    if (/^(Remove|Lend|Stop|Rebind|Unpause|DeleteNamespace)/.test(action)) expect(force).toBe(cause !== "JobGone");
  }
});

const GROUP = "pottery.example.com";
const note = make("ConfigMap", "studio/note");
const kiln = deleted(held(make(`${GROUP}/v1 Kiln`, "studio/big"), `${GROUP}/cool`, "kiln-operator"));
const op = operator("ops/kiln-operator", GROUP);
const unbound = (...rules) => {
  const role = { ...op.role, rules: [...op.role.rules, ...rules] };
  return [dyingNamespace("studio"), kiln, op.deployment, op.pod, op.account, role];
};
const rule = (onDelete, more = {}) =>
  make("lastrites.dev/v1alpha1 DeletionRule", "r", {
    spec: {
      target: { apiVersion: "v1", kind: "ConfigMap" },
      dependents: [{ apiVersion: "v1", kind: "Secret", onDelete, match: { labels: { of: "$(name)" } } }],
      ...more,
    },
  });
const dependent = make("Secret", "studio/key", { metadata: { labels: { of: "note" } } });
const volume = make("PersistentVolume", "disk", {
  spec: { claimRef: { namespace: "studio", name: "clay" }, persistentVolumeReclaimPolicy: "Delete" },
});
const claim = make("PersistentVolumeClaim", "studio/clay", { spec: { volumeName: "disk" } });
const stale = (object) => owned(object, note, { uid: "former" });
const mounting = (...names) =>
  make("Pod", "studio/done", {
    spec: { nodeName: "n1", volumes: names.map((claimName) => ({ persistentVolumeClaim: { claimName } })) },
    status: { phase: "Succeeded" },
  });
const protectedClaim = (name, spec = {}) =>
  deleted(held(make("PersistentVolumeClaim", `studio/${name}`, { spec }), "kubernetes.io/pvc-protection"));
const parent = deleted(held(make("Role", "studio/parent"), "foregroundDeletion"));
const orphaning = deleted(held(make("Role", "studio/parent"), "orphan"));
const outdated = (object, owner = parent) => owned(object, owner, { apiVersion: "rbac.authorization.k8s.io/v1beta1" });
const vanishedKind = make("old.example.com/v1 Relic", "studio/relic");
const webhook = (name, service) => ({
  name,
  rules: [{ apiGroups: [""], resources: ["configmaps"], operations: ["UPDATE"] }],
  clientConfig: { service: { namespace: "ops", name: service } },
});
const serving = [
  make("Service", "ops/restarting"),
  make("Service", "ops/up"),
  make("EndpointSlice", "ops/up-1", { metadata: { labels: { "kubernetes.io/service-name": "up" } }, endpoints: [{}] }),
];
const circle = deleted(held(note, "foregroundDeletion"));
const reborn = make("Namespace", "studio", { metadata: { annotations: { "lastrites.dev/recreated": "true" } } });
const foreign = (finalizers) => deleted(make("Namespace", "studio", { spec: { finalizers } }));

// The first object is the one asked about. `!` needs force.
test.each([
  [
    "a rule's finalizer, with its operator down",
    [deleted(held(note, "lastrites.dev/r")), rule("Cascade"), dependent],
    ["stop"],
  ],
  [
    "one that a rule has taken over",
    [deleted(held(note, "example.com/x")), rule("Cascade", { finalizer: "example.com/x" }), dependent],
    ["stop"],
  ],
  ["one whose rule is clear", [deleted(held(note, "lastrites.dev/r")), rule("Cascade")], ["RemoveFinalizer!"]],
  ["a rule's own finalizer", [deleted(held(rule("Wait"), "operator.lastrites.dev/withdraw"))], ["stop"]],
  ["a well-known guard", [deleted(held(note, "ceph.rook.io/disaster-protection"))], ["stop"]],
  ["a guard by its name, with kinds unread", [deleted(held(note, "a.io/in-use"))], ["stop"], { hidden: ["Secret"] }],
  ["a foreign entry on a namespace with contents", [foreign(["a.io/x"]), note], ["ResumeSweep!", "stop"]],
  ["the same, with kinds unread", [foreign(["a.io/x"])], ["stop"], { hidden: ["Secret"] }],
  ["the last finalizer of a namespace with contents", [held(foreign([]), "a.io/x"), note], ["ResumeSweep!", "stop"]],
  ["an empty namespace that nothing sweeps", [foreign([])], ["ResumeSweep"]],

  ["a role of its own API group", unbound(), ["LendRole!"]],
  ["a role that reads Secrets", unbound({ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }), ["stop"]],
  ["a role that runs pods", unbound({ apiGroups: ["apps"], resources: ["*"], verbs: ["create"] }), ["stop"]],
  ["a role that may impersonate", unbound({ apiGroups: [""], resources: ["serviceaccounts"], verbs: ["*"] }), ["stop"]],
  ["a role that makes tokens", unbound({ apiGroups: [""], resources: ["*/token"], verbs: ["create"] }), ["stop"]],
  ["a role that enters pods", unbound({ apiGroups: [""], resources: ["pods/attach"], verbs: ["get"] }), ["stop"]],
  ["a role over everything", unbound({ apiGroups: ["*"], resources: ["*"], verbs: ["get"] }), ["stop"]],

  [
    "a finished pod that also holds a claim that was deleted by mistake",
    [protectedClaim("other"), stale(protectedClaim("clay", claim.spec)), note, volume, mounting("other", "clay")],
    ["RetainVolume", "DeleteFinishedPod!"],
  ],
  [
    "a finished pod that owns a live claim",
    [protectedClaim("other"), owned(claim, mounting()), volume, mounting("other")],
    ["DeleteFinishedPod!"],
  ],
  [
    "a dependent that carries orphan, over a claim",
    [parent, owned(held(note, "orphan"), parent), owned(claim, note)],
    ["stop"],
  ],
  [
    "a database that was deleted by mistake",
    [stale(kiln), note, owned(claim, kiln), volume, ...Object.values(op)],
    ["RetainVolume", "WakeController!", "RemoveFinalizer!", "stop"],
  ],
  ["a reference whose mending would hand over a claim", [parent, outdated(claim), volume], ["stop"]],
  ["a collector that is backing off", [parent, owned(note, parent)], ["DeleteDependent"]],
  ["the same, where data would go", [parent, owned(claim, parent)], ["stop"]],
  ["the same, while it orphans", [orphaning, owned(note, orphaning)], ["MendReference", "RemoveFinalizer!"]],
  ["a reference whose mending would hand over a Secret", [parent, outdated(dependent)], ["MendReference!"]],
  [
    "one whose dropping would thaw a stale uid",
    [owned(stale(make("ConfigMap", "studio/c")), vanishedKind), note],
    ["stop"],
  ],
  [
    "one that another owner keeps",
    [parent, owned(owned(outdated(dependent), note), vanishedKind), note],
    ["MendReference"],
  ],
  ["a namespace that has outlived its owner", [owned(make("Namespace", "studio"), vanishedKind)], ["stop"]],

  [
    "a harmless step that a dead webhook would refuse",
    [owned(circle, circle), make("ValidatingWebhookConfiguration", "w", { webhooks: [webhook("a.io", "gone")] })],
    ["RemoveWebhook!", "BreakCycle"],
  ],
  [
    "a forced namespace with a live claim",
    [claim, volume],
    ["RetainVolume", "RecreateNamespace", "DeleteNamespace!"],
    { without: ["studio"] },
  ],
  [
    "one with a workload",
    [make("Deployment", "studio/d")],
    ["RecreateNamespace!", "DeleteNamespace!"],
    { without: ["studio"] },
  ],
  [
    "one with a terminating claim",
    [kiln, protectedClaim("clay", claim.spec), volume],
    ["RetainVolume", "RecreateNamespace", "RemoveFinalizer!", "DeleteNamespace!"],
    { without: ["studio"] },
  ],
  ["one that was made again", [reborn, note], ["DeleteNamespace!"]],
  ["one that someone has moved into", [reborn, withMeta(note, { creationTimestamp: "2030-01-01T11:00:00Z" })], []],
  ["one with a cleanup under way", [note, reborn, kiln], ["stop"]],
  [
    "a namespace whose sweep has been failing",
    [dyingNamespace("studio", condition("NamespaceDeletionDiscoveryFailure", "True")), kiln],
    ["RemoveFinalizer!", "WakeNamespace"],
  ],
])("%s", (_, objects, expected, options = {}) => {
  const { steps, stops } = planOf(objects, options);
  const actions = steps.map(({ action, force }) => `${action}${force ? "!" : ""}`);
  expect([...actions, ...stops.map(() => "stop")]).toEqual(expected);
});

test("of a configuration's webhooks, only the dead go", () => {
  const webhooks = [
    webhook("a.io", "gone"),
    webhook("b.io", "up"),
    webhook("c.io", "gone"),
    webhook("d.io", "restarting"),
  ];
  const { steps } = planOf([
    deleted(held(note, "a.io/x")),
    make("ValidatingWebhookConfiguration", "w", { webhooks }),
    ...serving,
  ]);
  const removed = steps[0].changes[0].patch.json.filter(({ op }) => op === "remove");
  expect(removed.map(({ path }) => path)).toEqual(["/webhooks/2", "/webhooks/0"]);
});

test("a volume is retained before a harmless step, and named before one that needs force", () => {
  const objects = [protectedClaim("clay", claim.spec), volume, mounting("clay")];
  expect(planOf(objects)).toMatchObject({ steps: [{ action: "RetainVolume" }, { force: false }], dataLoss: [] });
  expect(planOf(objects, { hidden: ["PersistentVolume"] }).steps).toMatchObject([{ force: true }]);
  expect(planOf([kiln, owned(claim, kiln), volume])).toMatchObject({
    steps: [{ force: true }],
    dataLoss: [refOf(volume)],
  });
  expect(planOf([stale(kiln), note, owned(claim, kiln), volume], { hidden: ["PersistentVolume"] }).steps).toEqual([]);
});

test("the volume of a finished pod's ephemeral claim is named, or retained if that claim is only held by the pod", () => {
  const pod = mounting("other");
  pod.spec.volumes.push({ name: "tmp", ephemeral: {} });
  const scratch = owned(withMeta(claim, { name: "done-tmp" }), pod, { controller: true });
  const disk = { ...volume, spec: { ...volume.spec, claimRef: { namespace: "studio", name: "done-tmp" } } };
  const planWith = (one) => planOf([protectedClaim("other"), one, disk, pod]);
  expect(planWith(scratch)).toMatchObject({ steps: [{ force: true }], dataLoss: [refOf(disk)] });
  expect(planWith(deleted(held(scratch, "kubernetes.io/pvc-protection")))).toMatchObject({
    steps: [{ action: "RetainVolume" }, { force: false }],
    dataLoss: [],
  });
});

test("a terminating claim that a pod on its way out holds is retained, or named if the step is forced", () => {
  const storage = [protectedClaim("clay", claim.spec), volume];
  const workload = outdated(make("Deployment", "studio/d"));
  expect(planOf([parent, workload, owned(mounting("clay"), workload), ...storage]).steps).toMatchObject([
    { action: "RetainVolume" },
    { action: "MendReference", force: false },
  ]);
  const pod = deleted(held(withMeta(mounting("clay"), { deletionGracePeriodSeconds: 0 }), "a.io/x"));
  expect(planOf([pod, ...storage])).toMatchObject({ steps: [{ force: true }], dataLoss: [refOf(volume)] });
});

test("a controller is started only by force if it would finish a deletion that nobody meant", () => {
  const stopped = [{ ...op.deployment, spec: { ...op.deployment.spec, replicas: 0 } }, op.account, op.role, op.binding];
  const other = withMeta(kiln, { name: "other", uid: "other" });
  const start = (one) => planOf([kiln, one, note, ...stopped]).steps;
  expect(start(other)).toMatchObject([{ action: "StartController", force: false }]);
  expect(start(stale(other))).toMatchObject([{ force: true, cost: expect.stringContaining("Kiln studio/other") }]);
});

test("a delete keeps the policy that its object carries", () => {
  expect(planOf([owned(held(note, "orphan"), vanishedKind)]).steps[0].changes).toMatchObject([
    { propagation: "Orphan" },
  ]);
});

test("thousands of objects that are held alike make one step", () => {
  const kilns = Array.from({ length: 2000 }, (_, i) => withMeta(kiln, { name: `k${i}`, uid: `k${i}` }));
  const { steps } = planOf([dyingNamespace("studio"), ...kilns]);
  expect(steps.map(({ changes }) => changes.length)).toEqual([2000]);
});

test("--cause and --culprit leave the other causes alone", () => {
  const hooks = ["a", "b"].map((name) =>
    make("ValidatingWebhookConfiguration", name, { webhooks: [webhook(`${name}.io`, "gone")] }),
  );
  const stuck = deleted(held(note, "a.io/x"));
  const graph = graphOf([stuck, ...hooks]);
  const touched = (options) =>
    planFix(graph, [refOf(stuck)], options).steps.map(({ changes }) => changes[0].object.name);
  expect(touched({ cause: "WebhookUnavailable" })).toEqual(["a", "b"]);
  expect(touched({ cause: "WebhookUnavailable", culprit: refOf(hooks[1]) })).toEqual(["b"]);
  expect(touched({ cause: "APIUnavailable" })).toEqual([]);
});

describe("a rebinding that an earlier run began", () => {
  const record = { replaces: claim.metadata.uid, claim: { ownerReferences: [], spec: {} }, replicas: { web: 2 } };
  const disk = (uid, text = JSON.stringify(record)) => ({
    ...withMeta(volume, { annotations: { "lastrites.dev/rebinding": text } }),
    spec: { claimRef: { ...volume.spec.claimRef, uid }, persistentVolumeReclaimPolicy: "Retain" },
  });
  const web = (replicas) => make("Deployment", "studio/web", { spec: { replicas } });
  const second = withMeta(claim, { uid: "second" });
  const { replaces: old } = record;

  test.each([
    ["nothing is stopped yet", [disk(old), protectedClaim("clay"), web(2)], "record stop reserve claim start forget"],
    ["the old claim is still there", [disk(old), protectedClaim("clay"), web(0)], "record reserve claim start forget"],
    ["the old claim is gone", [disk(old), web(0)], "reserve claim start forget"],
    ["the volume is reserved", [disk(undefined), web(0)], "claim start forget"],
    ["the new claim is bound", [disk("second"), second, web(0)], "start forget"],
    ["someone has scaled it up", [disk("second"), second, web(5)], "forget"],
    ["someone has made an empty claim", [disk(old), { ...second, spec: { volumeName: "new" } }, web(0)], "stops"],
    ["the namespace is going", [disk(old), dyingNamespace("studio"), web(0)], "stops"],
    ["a later claim was deleted on purpose", [disk("second"), web(0)], ""],
    ["the record is not ours", [disk(old, '{"replaces":"x"}'), web(0)], ""],
  ])("%s", (_, objects, expected) => {
    const ref = { ...refOf(claim), uid: undefined };
    const { steps, stops } = planFix(graphOf(objects), [ref], { cause: "UnintendedDeletion" });
    const writes = steps.flatMap(({ changes, afterwards = [] }) => [...changes, ...afterwards]);
    expect([...writes.map(({ purpose = "stop" }) => purpose), ...stops.map(() => "stops")].join(" ")).toBe(expected);
    for (const { patch } of writes.filter(({ purpose }) => purpose === "start"))
      expect(patch.json.at(-1).value).toBe(2);
  });
});
