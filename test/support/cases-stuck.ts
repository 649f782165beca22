// One hand-built cluster for each way in which a deletion can be stuck.
import { ago, condition, deleted, dyingNamespace, held, make, operator, owned, withMeta } from "./cases-offline.ts";
import { application, argoController, project, tracked } from "./deployers.ts";
import { refOf } from "../../src/model/object.ts";
import { recordOf, releaseWith } from "./helm.ts";

function uninstalling(what: string, jobs: any[], expected: string): [string, any[], string[], object] {
  const hooks = jobs.map((job) => ({ object: refOf(job), events: ["pre-delete"], weight: 0, deletePolicies: [] }));
  const helmReleases = [releaseWith([], { status: "uninstalling", hooks })];
  return [`helm uninstall ${what}`, [recordOf(), ...jobs], [expected], { helmReleases }];
}

const GROUP = "pottery.example.com";
const KILN = `${GROUP}/v1 Kiln`;
const COOL = `${GROUP}/cool-down`;
const kilnBy = (manager, body = {}) => deleted(held(make(KILN, "studio/big", body), COOL, manager));
const kiln = kilnBy("kiln-operator");
const managedKiln = deleted(held(make(KILN, "studio/big"), "finalizer.managedresource.crossplane.io", "kiln-operator"));
const op = operator("ops/kiln-operator", GROUP);
const running = Object.values(op);
const replacing = (parts) => Object.values({ ...op, ...parts }).filter(Boolean);
const podWith = (status) => replacing({ pod: { ...op.pod, status } });
const waiting = (reason) => podWith({ containerStatuses: [{ restartCount: 4, state: { waiting: { reason } } }] });
const reporting = (message, spec = {}) =>
  kilnBy("kiln-operator", { spec, status: { conditions: [condition("Synced", "False", message, "ReconcileError")] } });
const warning = (message, lastTimestamp) =>
  make("v1 Event", "studio/e", {
    type: "Warning",
    reason: "Sync",
    message,
    lastTimestamp,
    involvedObject: { kind: "Kiln", namespace: "studio", name: "big" },
  });
/** With the annotation of a controller that is built on the library, written `age` seconds ago. */
const withReport = (object, state, reason, { age = 10, host = "laptop" } = {}) => {
  const times = { reportedAt: ago(age), expiresAt: ago(age - 90) };
  const report = { manager: "kiln-operator", host, finalizers: [COOL], state, reason, ...times };
  return withMeta(object, { annotations: { "cleanup.lastrites.dev/kiln-operator.kiln": JSON.stringify(report) } });
};
const scaledDown = replacing({
  deployment: { ...op.deployment, spec: { ...op.deployment.spec, replicas: 0 } },
  pod: null,
});
const studio = dyingNamespace("studio");
const failedSweep = (message) =>
  dyingNamespace("studio", condition("NamespaceDeletionContentFailure", "True", message));

const note = make("ConfigMap", "studio/note");
const rules = (...operations) => [{ apiGroups: ["*"], resources: ["configmaps", "kilns"], operations }];
const hook = (kind, operation, more = {}) =>
  make(`${kind}WebhookConfiguration`, "gate", {
    webhooks: [
      {
        name: "gate.example.com",
        rules: rules(operation),
        clientConfig: { service: { namespace: "ops", name: "gate" } },
        ...more,
      },
    ],
  });
const gateService = make("Service", "ops/gate");
const gateReady = make("EndpointSlice", "ops/gate-1", {
  metadata: { labels: { "kubernetes.io/service-name": "gate" } },
  endpoints: [{}],
});
const policy = [
  make("ValidatingAdmissionPolicy", "keep", {
    spec: { matchConstraints: { resourceRules: rules("DELETE", "UPDATE") } },
  }),
  make("ValidatingAdmissionPolicyBinding", "keep-all", { spec: { policyName: "keep", validationActions: ["Deny"] } }),
];
const DENIED = "ValidatingAdmissionPolicy 'keep' with binding 'keep-all' denied request: no";
const refused = (object, operation, message) => ({
  probes: [{ uid: object.metadata.uid, operation, refusal: { status: 422, reason: "", message } }],
});

const node = (status) => make("Node", "n1", { status: { conditions: [condition("Ready", status)] } });
const volumes = [{ name: "v", persistentVolumeClaim: { claimName: "clay" } }];
const pod = (phase = "Running") =>
  make("Pod", "studio/wheel", { spec: { nodeName: "n1", volumes }, status: { phase } });
const stopping = (overdue) => withMeta(deleted(pod(), overdue), { deletionGracePeriodSeconds: 30 });
const liveClaim = make("PersistentVolumeClaim", "studio/clay", { spec: { volumeName: "disk" } });
const claim = deleted(held(liveClaim, "kubernetes.io/pvc-protection"));
const volume = (phase = "Bound") =>
  make("PersistentVolume", "disk", {
    spec: { claimRef: { namespace: "studio", name: "clay" }, persistentVolumeReclaimPolicy: "Delete" },
    status: { phase },
  });
const attachment = make("VolumeAttachment", "va", {
  spec: { nodeName: "n1", source: { persistentVolumeName: "disk" } },
});
const job = make("Job", "studio/glaze");
const app = make("StatefulSet", "studio/app");
const controlled = (object, owner) => owned(object, owner, { controller: true });

const foreground = (key, type = "ConfigMap") => deleted(held(make(type, key), "foregroundDeletion"));
const [a, b] = [foreground("studio/a"), foreground("studio/b")];
const definition = (spec = {}, metadata = {}) =>
  make("CustomResourceDefinition", `kilns.${GROUP}`, {
    metadata,
    spec: { group: GROUP, names: { kind: "Kiln" }, versions: [{ name: "v1", storage: true }], ...spec },
  });
const converting = definition({
  versions: [{ name: "v0", storage: true }],
  conversion: { strategy: "Webhook", webhook: { clientConfig: { service: { namespace: "ops", name: "convert" } } } },
});
const CLEANUP = "customresourcecleanup.apiextensions.k8s.io";
const rule = (name, target, dependent, more = {}) =>
  make("lastrites.dev/v1alpha1 DeletionRule", name, {
    spec: { target: { apiVersion: "v1", kind: target }, dependents: [{ apiVersion: "v1", ...dependent }], ...more },
  });
const guarded = deleted(held(note, "lastrites.dev/r", "lastrites"));
const secret = make("Secret", "studio/key");
const kubeconfig = deleted(held(secret, "kubeconfig.mirror.lastrites.dev/m"));
const mirror = (status) =>
  make("lastrites.dev/v1alpha1 Mirror", "m", { spec: { source: { kubeconfigSecretRef: secret.metadata } }, status });
const withdrawing = (status) => deleted(held(mirror(status), "mirror.lastrites.dev/withdraw"));
const provider = make(`${GROUP}/v1 ProviderConfig`, "default", {
  spec: { credentials: { secretRef: { namespace: "ops", name: "cloud" } } },
});
const pot = make(`${GROUP}/v1 Pot`, "studio/vase");

// The first object is the one asked about. An answer is `Code culprit`, with `!` if that is missing and `?` if likely.
export const STUCK: [string, any[], string[], object?][] = [
  [
    "controller swept with its namespace",
    [studio, kiln, operator("studio/kiln-operator", GROUP).binding, op.role],
    ["ControllerMissing Deployment studio/kiln-operator!?"],
  ],
  [
    "controller with a default program name",
    [kilnBy("manager"), op.binding, op.role],
    ["ControllerMissing Deployment ops/kiln-operator!?"],
  ],
  [
    "controller that a dump does not have",
    [kiln, op.binding, op.role],
    ["ControllerMissing Deployment ops/kiln-operator!?"],
    { origin: "dump", listed: {} },
  ],
  ["controller known only as a field manager", [kiln], ["ControllerMissing Deployment kiln-operator!?"]],
  [
    "another operator's rights do not make it the controller",
    [kiln, ...Object.values(operator("ops/backup-operator", GROUP))],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  [
    "scaled to zero",
    [
      kiln,
      ...replacing({ pod: undefined, deployment: { ...op.deployment, spec: { ...op.deployment.spec, replicas: 0 } } }),
    ],
    ["ControllerScaledDown Deployment ops/kiln-operator"],
  ],
  ["crash loop", [kiln, ...waiting("CrashLoopBackOff")], ["ControllerUnhealthy Deployment ops/kiln-operator"]],
  [
    "image pull, found by its rights alone",
    [kilnBy("main"), ...waiting("ImagePullBackOff")],
    ["ControllerUnhealthy Deployment ops/kiln-operator?"],
  ],
  [
    "unschedulable",
    [kiln, ...podWith({ conditions: [condition("PodScheduled", "False", "0/3 nodes")] })],
    ["ControllerUnhealthy Deployment ops/kiln-operator"],
  ],
  [
    "its ServiceAccount is gone",
    [kiln, ...replacing({ account: undefined })],
    ["DependencyMissing ServiceAccount ops/kiln-operator!"],
  ],
  ["its role is gone", [kiln, ...replacing({ role: undefined })], ["RightsMissing ClusterRole kiln-operator-role!?"]],
  [
    "its binding is gone",
    [kiln, ...replacing({ binding: undefined })],
    ["RightsMissing ClusterRoleBinding kiln-operator!?"],
  ],
  [
    "its binding was swept",
    [studio, kiln, ...replacing({ binding: undefined })],
    ["RightsMissing RoleBinding studio/kiln-operator!?"],
  ],
  [
    "its role only reads",
    [kiln, ...replacing({ role: { ...op.role, rules: [{ ...op.role.rules[0], verbs: ["get"] }] } })],
    ["RightsMissing ClusterRole kiln-operator-role?"],
  ],
  [
    "unreadable RBAC proves no lack",
    [kiln, ...running],
    ["ControllerSilent Kiln studio/big?"],
    { hidden: ["ClusterRoleBinding"] },
  ],
  [
    "it reports a refusal by RBAC",
    [
      reporting(
        'User "system:serviceaccount:ops:kiln-operator" cannot delete resource "secrets" in API group "" in the namespace "studio"',
      ),
      ...running,
    ],
    ["RightsMissing ClusterRoleBinding kiln-operator!?"],
  ],
  ["a library controller waits", [withReport(kiln, "Waiting", "too hot")], ["ControllerWaiting Kiln studio/big"]],
  [
    "a library controller has just begun to wait",
    [withReport(deleted(kiln, 12), "Waiting", "too hot")],
    ["InProgress Kiln studio/big"],
  ],
  [
    "a library controller waits, after an earlier error",
    [withReport(kiln, "Waiting", "too hot"), warning("quota exceeded", ago(60)), ...running],
    ["ControllerWaiting Kiln studio/big"],
  ],
  ["a library controller fails", [withReport(kiln, "Failing", "too hot")], ["CleanupFailing Kiln studio/big"]],
  [
    "a library controller names what it lacks",
    [withReport(kiln, "FailedPermanently", 'secrets "key" not found')],
    ["DependencyMissing Secret studio/key!"],
  ],
  [
    "a library controller reports only on another object",
    [kiln, withReport(deleted(held(make(KILN, "studio/small"), COOL)), "Running", "")],
    ["ControllerWaiting Kiln studio/big?"],
  ],
  [
    "a library controller has stopped reporting",
    [withReport(kilnBy("manager"), "Waiting", "too hot", { age: 600 })],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  [
    "a library controller was scaled down after its report",
    [withReport(kiln, "Waiting", "too hot", { host: "kiln-operator-0" }), ...scaledDown],
    ["ControllerScaledDown Deployment ops/kiln-operator"],
  ],
  [
    "a library controller runs elsewhere in place of its scaled-down workload",
    [withReport(kiln, "Waiting", "too hot"), ...scaledDown],
    ["ControllerWaiting Kiln studio/big"],
  ],
  [
    "a cleanup report is malformed",
    [withReport(kiln, "Sleeping", { not: "text" })],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  ["it reports an error", [reporting("kiln is too hot"), ...running], ["CleanupFailing Kiln studio/big?"]],
  ["it reports an error from outside the cluster", [reporting("kiln is too hot")], ["CleanupFailing Kiln studio/big?"]],
  [
    "it reports an error in an Event",
    [kiln, warning("quota exceeded", ago(5)), ...running],
    ["CleanupFailing Kiln studio/big?"],
  ],
  [
    "an Event from before the delete is history",
    [kiln, warning("quota exceeded", ago(9000)), ...running],
    ["ControllerSilent Kiln studio/big?"],
  ],
  ...[
    'secrets "key" not found',
    'cannot get credentials secret: Secret "key" not found',
    "secret studio/key does not exist",
    "the secret key is missing",
  ].map((message): [string, any[], string[]] => [
    message,
    [reporting(message), ...running],
    ["DependencyMissing Secret studio/key!"],
  ]),
  [
    "what it could not find is back",
    [reporting('secrets "key" not found'), secret, ...running],
    ["CleanupFailing Kiln studio/big?"],
  ],
  [
    "a ProviderConfig is gone",
    [reporting(`ProviderConfig.${GROUP} "eu" not found`), provider, ...running],
    ["DependencyMissing ProviderConfig eu!"],
  ],
  [
    "its ProviderConfig's Secret is gone",
    [kilnBy("kiln-operator", { spec: { providerConfigRef: { name: "default" } } }), provider, ...running],
    ["DependencyMissing Secret ops/cloud!?"],
  ],
  [
    "the same, as its controller reports it",
    [reporting('Secret "cloud" not found', { providerConfigRef: { name: "default" } }), provider, ...running],
    ["DependencyMissing Secret ops/cloud!"],
  ],
  [
    "the parent that its spec names is gone",
    [kilnBy("kiln-operator", { spec: { potRef: { name: "jug" } } }), pot, ...running],
    ["DependencyMissing Pot studio/jug!?"],
  ],
  [
    "a Secret that it writes is no need",
    [kilnBy("kiln-operator", { spec: { writeConnectionSecretToRef: { name: "out" } } }), ...running],
    ["ControllerSilent Kiln studio/big?"],
  ],
  [
    "cleanup needs a Job",
    [
      studio,
      reporting(
        'jobs.batch "rake" is forbidden: unable to create new content in namespace studio because it is being terminated',
      ),
      ...running,
    ],
    ["CleanupCannotCreate Kiln studio/big"],
  ],
  ["it waits for a user", [reporting("still in use by Pot vase"), pot, ...running], ["InUse Pot studio/vase?"]],
  [
    "a guard, and a user that is stuck itself",
    [
      deleted(held(provider, "in-use.crossplane.io")),
      kilnBy("kiln-operator", { spec: { providerConfigRef: { name: "default" } } }),
      make("Secret", "ops/cloud"),
    ],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  [
    "paused",
    [withMeta(managedKiln, { annotations: { "crossplane.io/paused": "true" } }), ...running],
    ["ControllerPaused Kiln studio/big?"],
  ],
  [
    "a finalizer that is named after an object which has gone",
    [
      deleted(held(make(KILN, "studio/big"), "pot.vase", "kiln-operator")),
      make(`${GROUP}/v1 Pot`, "studio/jug"),
      ...running,
    ],
    ["DependencyMissing Pot studio/vase!?"],
  ],
  [
    "a drain that a budget refuses",
    [
      deleted(held(make("Node", "n1", { spec: { providerID: "vm" } }), "karpenter.sh/termination"), 2),
      make("karpenter.sh/v1 NodeClaim", "n1", { status: { providerID: "vm", nodeName: "n1" } }),
      pod(),
      make("policy/v1 PodDisruptionBudget", "studio/all", {
        spec: { selector: {} },
        status: { disruptionsAllowed: 0 },
      }),
    ],
    ["EvictionRefused PodDisruptionBudget studio/all?"],
  ],
  [
    "an Application that went with its controller's namespace",
    [
      deleted(application("shop", [note])),
      tracked(note, "shop"),
      project(),
      dyingNamespace("argocd"),
      argoController.role,
      argoController.binding,
    ],
    ["CleanupUnsafe Application argocd/shop?", "ControllerMissing Deployment argocd-application-controller!?"],
  ],
  [
    "an approval that nobody gave",
    [
      deleted(application("shop", [note], { entry: { requiresDeletionConfirmation: true } })),
      tracked(note, "shop"),
      project(),
      ...Object.values(argoController),
    ],
    ["ApprovalMissing Application argocd/shop"],
  ],
  uninstalling("was interrupted", [], "UninstallUnfinished Secret shop/sh.helm.release.v1.web.v1?"),
  uninstalling("waits for a hook", [make("Job", "shop/backup")], "UninstallUnfinished Job shop/backup"),
  ["just deleted", [deleted(kiln, 2), ...running], ["InProgress Kiln studio/big?"]],
  [
    "added by hand",
    [deleted(held(note, "example.com/hold", "kubectl-patch"), 2)],
    ["ControllerUnknown ConfigMap studio/note?"],
  ],
  [
    "load balancer",
    [
      deleted(
        held(make("Service", "studio/web"), "service.kubernetes.io/load-balancer-cleanup", "cloud-controller-manager"),
      ),
    ],
    ["ControllerUnknown Service studio/web?"],
  ],
  [
    "workloads out of sight",
    [kiln, ...running],
    ["ControllerUnknown Kiln studio/big?"],
    { hidden: ["Deployment", "Pod"] },
  ],

  [
    "dead validating webhook",
    [studio, note, hook("Validating", "DELETE")],
    ["WebhookUnavailable ValidatingWebhookConfiguration gate"],
  ],
  [
    "mutating webhook with no endpoints",
    [kiln, hook("Mutating", "UPDATE"), gateService, ...running],
    ["WebhookUnavailable MutatingWebhookConfiguration gate"],
  ],
  [
    "a webhook that fails open",
    [studio, note, hook("Validating", "DELETE", { failurePolicy: "Ignore" })],
    ["KubernetesBehind Namespace studio?"],
  ],
  [
    "a webhook for other namespaces",
    [studio, note, hook("Validating", "DELETE", { namespaceSelector: { matchLabels: { a: "b" } } })],
    ["KubernetesBehind Namespace studio?"],
  ],
  [
    "a webhook that denies",
    [kiln, hook("Validating", "UPDATE"), gateService, gateReady, ...running],
    ["WebhookDenies ValidatingWebhookConfiguration gate"],
    refused(kiln, "update", 'admission webhook "gate.example.com" denied the request: no'),
  ],
  [
    "our own lack of rights is no refusal",
    [kiln, ...running],
    ["ControllerSilent Kiln studio/big?"],
    refused(kiln, "update", 'User "me" cannot patch resource'),
  ],
  [
    "a policy, by dry run",
    [a, owned(note, a), ...policy],
    ["PolicyDenies ValidatingAdmissionPolicy keep"],
    refused(note, "delete", DENIED),
  ],
  [
    "a policy, by the namespace's condition",
    [failedSweep(DENIED), note, ...policy],
    ["PolicyDenies ValidatingAdmissionPolicy keep"],
  ],
  ["a condition that outlived its policy", [failedSweep(DENIED), note], ["KubernetesBehind Namespace studio?"]],
  ["another sweep error", [failedSweep("etcd is full"), note], ["SweepFailing Namespace studio?"]],
  [
    "orphaning is blocked",
    [deleted(held(secret, "orphan")), owned(note, secret), hook("Validating", "UPDATE")],
    ["WebhookUnavailable ValidatingWebhookConfiguration gate"],
  ],
  [
    "dead API",
    [
      studio,
      make("APIService", "v1beta1.metrics.k8s.io", { status: { conditions: [condition("Available", "False")] } }),
    ],
    ["APIUnavailable APIService v1beta1.metrics.k8s.io"],
  ],
  [
    "a condition that outlived its API",
    [dyingNamespace("studio", condition("NamespaceDeletionDiscoveryFailure", "True", "a.example.com/v1: stale"))],
    ["KubernetesBehind Namespace studio?"],
  ],
  [
    "dead conversion",
    [studio, make(KILN, "studio/big"), converting],
    [`ConversionUnavailable CustomResourceDefinition kilns.${GROUP}`],
  ],
  [
    "dead conversion, instances unseen",
    [failedSweep(`conversion webhook for ${GROUP}/v0, Kind=Kiln failed`), converting],
    [`ConversionUnavailable CustomResourceDefinition kilns.${GROUP}`],
  ],

  [
    "a foreign entry in spec.finalizers",
    [{ ...studio, spec: { finalizers: ["example.com/x"] } }],
    ["NamespaceFinalizer Namespace studio"],
  ],
  ["emptied spec.finalizers", [{ ...studio, spec: {} }, note], ["NamespaceNotSwept Namespace studio"]],
  [
    "a Namespace's own finalizer",
    [held({ ...studio, spec: {} }, COOL, "tenant-controller")],
    ["ControllerMissing Deployment tenant-controller!?"],
  ],
  ["a forced namespace", [note], ["NamespaceForced Namespace studio!"], { without: ["studio"] }],
  [
    "contents out of sight",
    [
      dyingNamespace(
        "studio",
        condition(
          "NamespaceContentRemaining",
          "True",
          "Some resources are remaining: secrets. has 2 resource instances",
        ),
      ),
    ],
    ["Unreadable Namespace studio?"],
    { hidden: ["Secret"] },
  ],
  ["a fresh namespace deletion", [deleted(studio, 2), note], ["InProgress Namespace studio?"]],
  [
    "a CRD's instance",
    [deleted(held(definition(), CLEANUP)), kiln, op.binding, op.role],
    ["ControllerMissing Deployment ops/kiln-operator!?"],
  ],

  ["lost node", [studio, stopping(60), node("Unknown"), note], ["NodeLost Node n1"]],
  ["content that waits behind a pod", [note, studio, stopping(60), node("Unknown")], ["NodeLost Node n1"]],
  ["missing node", [stopping(60)], ["NodeMissing Node n1!"]],
  ["grace period", [stopping(-20), node("True")], ["InProgress Pod studio/wheel?"]],
  ["a kubelet that cannot stop it", [stopping(600), node("True")], ["PodNotStopping Node n1?"]],
  [
    "job tracking",
    [
      withMeta(deleted(held(controlled(pod("Succeeded"), job), "batch.kubernetes.io/job-tracking")), {
        deletionGracePeriodSeconds: 0,
      }),
    ],
    ["JobGone Pod studio/wheel?"],
  ],
  [
    "claim and a finished Job",
    [claim, controlled(pod("Succeeded"), job), job, node("Unknown")],
    ["ClaimHeldByFinishedPod Job studio/glaze"],
  ],
  ["claim and a bare pod", [claim, pod()], ["ClaimInUse Pod studio/wheel"]],
  ["claim and a StatefulSet", [claim, controlled(pod(), app), app], ["ClaimInUse Pod studio/wheel"]],
  ["claim and a Deployment", [claim, controlled(pod(), op.deployment), op.deployment], ["ClaimInUse Pod studio/wheel"]],
  ["claim and unreadable pods", [claim], ["Unreadable PersistentVolumeClaim studio/clay?"], { hidden: ["Pod"] }],
  [
    "volume and its claim",
    [deleted(held(volume(), "kubernetes.io/pv-protection")), liveClaim],
    ["VolumeBound PersistentVolumeClaim studio/clay"],
  ],
  [
    "volume, claim, pod, node",
    [deleted(held(volume(), "kubernetes.io/pv-protection")), claim, stopping(60), node("Unknown")],
    ["NodeLost Node n1"],
  ],
  [
    "volume and its attachment",
    [deleted(held(volume("Released"), "external-attacher/x")), attachment],
    ["VolumeAttached VolumeAttachment va"],
  ],
  [
    "a detach that fails",
    [
      deleted(held({ ...attachment, status: { detachError: { message: "timed out" } } }, "external-attacher/x")),
      volume(),
    ],
    ["CleanupFailing VolumeAttachment va?"],
  ],
  ["a released volume", [volume("Released")], ["VolumeNotReclaimed PersistentVolume disk?"]],

  [
    "a stale owner uid",
    [owned(claim, app, { uid: "old" }), app, pod(), volume()],
    ["UnintendedDeletion PersistentVolumeClaim studio/clay?"],
  ],
  [
    "an owner in another namespace",
    [owned(claim, make("Secret", "ops/x")), make("Secret", "ops/x"), pod()],
    ["UnintendedDeletion PersistentVolumeClaim studio/clay?"],
  ],
  [
    "an owner that was deleted and made again",
    [owned(claim, app, { uid: "old" }), withMeta(app, { creationTimestamp: ago(60) }), pod()],
    ["ClaimInUse Pod studio/wheel"],
  ],
  ["a cycle", [owned(a, b), owned(b, a)], ["WaitCycle ConfigMap studio/b"]],
  ["its own owner", [owned(a, a)], ["WaitCycle ConfigMap studio/a"]],
  [
    "a diamond is no cycle",
    [a, owned(b, a), owned(owned(kiln, a), b)],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  [
    "a dependent that does not block",
    [a, owned(kiln, a, { blockOwnerDeletion: false })],
    ["KubernetesBehind ConfigMap studio/a?"],
  ],
  ["a cluster-scoped dependent", [a, owned(make("ClusterRole", "r"), a)], ["OwnerUnresolvable ClusterRole r"]],
  [
    "an unserved version",
    [a, owned(owned(note, a), app, { apiVersion: "apps/v1beta1" }), app],
    ["OwnerUnresolvable ConfigMap studio/note"],
  ],
  ["an owner whose kind is gone", [owned(note, kiln)], ["OwnerUnresolvable ConfigMap studio/note"]],
  [
    "a kind that is new to the collector",
    [foreground("studio/big", KILN), definition({}, { creationTimestamp: ago(10) })],
    ["InProgress Kiln studio/big?"],
  ],
  [
    "a grandparent that is held",
    [owned(note, secret), owned(secret, kiln), kiln],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],
  ["an owner that is gone", [owned(note, secret)], ["KubernetesBehind ConfigMap studio/note?"]],
  ["one owner gone and one alive", [owned(owned(note, secret), app), app], []],
  [
    "made again",
    [withMeta(controlled(pod(), app), { creationTimestamp: ago(5) }), app],
    ["Recreated StatefulSet studio/app?"],
  ],
  ["nothing is wrong", [note, ...policy], []],

  ["a Wait rule", [guarded, rule("r", "ConfigMap", { kind: "Secret" }), secret], ["RuleHolds Secret studio/key"]],
  [
    "a Refuse rule stops a sweep",
    [
      studio,
      held(held(note, "lastrites.dev/r"), "in-use.lastrites.dev/r"),
      rule("r", "ConfigMap", { kind: "Secret", match: { namespace: "ops" }, onDelete: "Refuse" }),
      make("Secret", "ops/user"),
    ],
    ["RuleHolds Secret ops/user"],
  ],
  [
    "rules that wait for each other",
    [
      guarded,
      deleted(held(secret, "lastrites.dev/s")),
      rule("r", "ConfigMap", { kind: "Secret" }),
      rule("s", "Secret", { kind: "ConfigMap" }),
    ],
    ["WaitCycle Secret studio/key"],
  ],
  [
    "an invalid rule",
    [guarded, rule("r", "ConfigMap", { kind: "Secret", onDelete: "Cascade" })],
    ["RuleUndecided DeletionRule r"],
  ],
  ["a rule that is gone", [guarded], ["RuleUndecided DeletionRule r!"]],
  [
    "a clear rule and no operator",
    [guarded, rule("r", "ConfigMap", { kind: "Secret" })],
    ["ControllerUnknown ConfigMap studio/note?"],
  ],
  [
    "a Mirror's source",
    [deleted(held(note, "mirror.lastrites.dev/m.0123abcd-4567"))],
    ["MirrorHolds ConfigMap studio/note"],
  ],
  ["a Mirror's kubeconfig", [kubeconfig, mirror({})], ["MirrorHolds Mirror m"]],
  [
    "a Mirror with no hub",
    [kubeconfig, withdrawing({ conditions: [condition("Connected", "False")] })],
    ["MirrorHolds Mirror m"],
  ],
  [
    "a Mirror's copy",
    [withdrawing({ held: [{ heldBy: [refOf(kiln)] }] }), kiln],
    ["ControllerMissing Deployment kiln-operator!?"],
  ],

  [
    "independent causes, the most actionable first",
    [studio, kiln, claim, pod("Failed"), note, hook("Validating", "DELETE")],
    [
      "WebhookUnavailable ValidatingWebhookConfiguration gate",
      "APIUnavailable APIService v1.a.example.com!",
      "ControllerMissing Deployment kiln-operator!?",
      "ClaimHeldByFinishedPod Pod studio/wheel",
    ],
    { unavailable: ["a.example.com/v1"] },
  ],
];
