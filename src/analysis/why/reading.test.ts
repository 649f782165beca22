import { expect, test } from "vitest";
import { condition, deleted, graphOf, held, make, operator, owned } from "../../../test/support/cases-offline.ts";
import { redact } from "../../kube/snapshot/redact.ts";
import { keyOf, refOf } from "../../model/object.ts";
import { plan } from "../plan/index.ts";
import { causesOf } from "./index.ts";

const GROUP = "pottery.example.com";
const running = Object.values(operator("ops/kiln-operator", GROUP));
/** Deleted two seconds ago, so that only what it says can make it stuck. */
const kiln = (body, seconds = 2) =>
  redact(deleted(held(make(`${GROUP}/v1 Kiln`, "studio/big", body), `${GROUP}/cool`, "kiln-operator"), seconds));
const saying = (...conditions) => kiln({ status: { conditions } });
const shelf = make(`${GROUP}/v1 Shelf`, "studio/top");
const emptying = saying(condition("Deleting", "True", "waiting for 1 shelf to be deleted"));

const rules = [{ apiGroups: ["*"], resources: ["*"], operations: ["*"] }];
const policy = [
  make("ValidatingAdmissionPolicy", "keep", { spec: { matchConstraints: { resourceRules: rules } } }),
  make("ValidatingAdmissionPolicyBinding", "all", { spec: { policyName: "keep", validationActions: ["Deny"] } }),
];
const clientConfig = { service: { namespace: "ops", name: "gate" } };
const hook = make("MutatingWebhookConfiguration", "gate", { webhooks: [{ name: "gate", rules, clientConfig }] });
const owner = (finalizer, seconds = 10) => deleted(held(make("ConfigMap", "studio/a"), finalizer), seconds);
const dependent = owned(make("ConfigMap", "studio/b"), owner("orphan"));
const DUMP = { origin: "dump", listed: {} };
const PATIENT = ["InProgress Kiln studio/big?"];

test.each([
  [
    "a condition with no status",
    [saying({ type: "DeletionError", message: `shelf.${GROUP} "low" not found` }), shelf],
    ["DependencyMissing Shelf studio/low!"],
  ],
  [
    "an error in plain words",
    [saying(condition("Ready", "False", "the bucket still contains 12 objects"))],
    ["CleanupFailing Kiln studio/big?"],
  ],
  [
    "an error in a map",
    [kiln({ status: { error: { message: 'secrets "key" not found' } } })],
    ["DependencyMissing Secret studio/key!"],
  ],
  [
    "a list of errors",
    [kiln({ status: { lastErrors: [{ description: "no" }] } })],
    ["CleanupFailing Kiln studio/big?"],
  ],
  ["a wait for its own dependent", [emptying, owned(shelf, emptying)], ["InUse Shelf studio/top?"]],
  ["a wait for a kind, with no tie", [emptying, shelf], PATIENT],
  [
    "a wait from before the deletion",
    [saying(condition("Progressing", "True", "waiting for Shelf top")), shelf],
    PATIENT,
  ],
  [
    "a Secret in a map",
    [kiln({ spec: { auth: { secret: { name: "key" } } } })],
    ["DependencyMissing Secret studio/key!?"],
  ],
  ["a Secret in a text", [kiln({ spec: { credentialsSecret: "key" } })], ["DependencyMissing Secret studio/key!?"]],
  ["a Secret that it writes", [kiln({ spec: { output: { secretName: "key" } } })], PATIENT],
  ["a Secret of its pods", [kiln({ spec: { imagePullSecrets: [{ name: "key" }] } })], PATIENT],
  [
    "a policy on an orphan",
    [owner("orphan"), dependent, ...policy],
    ["PolicyDenies ValidatingAdmissionPolicy keep?"],
    { probes: [{ uid: owner("orphan").metadata.uid, operation: "update" }] },
  ],
  ["a policy, too early to tell", [owner("orphan", 1), dependent, ...policy], ["InProgress ConfigMap studio/a?"]],
  [
    "a policy on a dependent, untried",
    [owner("foregroundDeletion"), dependent, ...policy],
    ["PolicyDenies ValidatingAdmissionPolicy keep?"],
  ],
  [
    "a policy on a dependent, tried",
    [owner("foregroundDeletion"), dependent, ...policy],
    ["InProgress ConfigMap studio/b?"],
    { probes: [{ uid: dependent.metadata.uid, operation: "delete" }] },
  ],
  [
    "a dump of all Services but the webhook's",
    [kiln({}), hook, make("Service", "default/kubernetes")],
    ["WebhookUnavailable MutatingWebhookConfiguration gate?"],
    DUMP,
  ],
  ["a dump without Services", [kiln({}), hook], PATIENT, DUMP],
  [
    "a dump without one of the owners",
    [owner("foregroundDeletion", 600), owned(dependent, make("old.example.com/v1 Wheel", "studio/w"))],
    ["Unreadable ConfigMap studio/b?"],
    DUMP,
  ],
])("%s", (_, objects, expected, options = {}) => {
  const answers = causesOf(graphOf([...objects, ...running], options), objects[0]).map(
    ({ code, culprit, confidence }) =>
      `${code} ${culprit.kind} ${keyOf(culprit)}${culprit.uid ? "" : "!"}${confidence === "likely" ? "?" : ""}`,
  );
  expect(answers).toEqual(expected);
});

test("a slow controller is quoted", () => {
  const slow = kiln({ status: { phase: "Deleting", message: "3 of 9 disks done" } }, 600);
  expect(causesOf(graphOf([slow, ...running]), slow)).toMatchObject([
    {
      summary: expect.stringContaining("has not finished"),
      evidence: ["status.message: 3 of 9 disks done", expect.anything()],
    },
  ]);
});

test("of an error in a map, only the message is kept, and masked", () => {
  const kept = kiln({ status: { error: { message: "password=hunter2", request: "hunter2" } } });
  expect(kept.status).toEqual({ error: { message: "password=[redacted]" } });
});

test("a CRD that serves no version is told to serve one", () => {
  const spec = { group: GROUP, names: { kind: "Urn" }, versions: [{ name: "v1", served: false, storage: true }] };
  const definition = deleted(
    held(make("CustomResourceDefinition", `urns.${GROUP}`, { spec }), "customresourcecleanup.apiextensions.k8s.io"),
  );
  expect(causesOf(graphOf([definition]), definition)[0]!.remedy).toContain("/spec/versions/0/served");
});

test("plan foresees the attachment that why finds", () => {
  const volume = held(make("PersistentVolume", "disk"), "external-attacher/example");
  const spec = { nodeName: "n1", source: { persistentVolumeName: "disk" } };
  const attachment = make("VolumeAttachment", "va", { spec });
  const stuck = (...targets) => plan(graphOf([volume, attachment]), targets.map(refOf)).stuck;
  expect(stuck(volume)).toMatchObject([{ causes: [{ code: "VolumeAttached", culprit: refOf(attachment) }] }]);
  expect(stuck(volume, attachment)).toEqual([]);
});
