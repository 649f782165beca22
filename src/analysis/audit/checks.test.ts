import { describe, expect, test } from "vitest";
import {
  ago,
  condition,
  deleted,
  graphOf,
  held,
  make,
  operator,
  owned,
  withMeta,
} from "../../../test/support/cases-offline.ts";
import { application, project, tracked } from "../../../test/support/deployers.ts";
import { FINDING_CODES, type FindingCode } from "../../graph/hazards/codes.ts";
import { audit } from "./index.ts";
import { OUT_OF_SERVICE } from "../../model/workloads.ts";
import { suggestRules } from "./suggest.ts";

const KILN = { apiVersion: "example.com/v1", kind: "Kiln" };
const POT = { apiVersion: "example.com/v1", kind: "Pot" };
const protection = (spec, ready?) =>
  make("lastrites.dev/v1alpha1 Protection", "p", {
    metadata: { generation: 1 },
    spec: { target: KILN, ...spec },
    status: ready && { observedGeneration: 1, conditions: [condition("Ready", ready)] },
  });
const protectionPolicy = ["Policy", "PolicyBinding"].map((kind) =>
  make(`admissionregistration.k8s.io/v1 ValidatingAdmission${kind}`, "lastrites.protection.p"),
);
const FIRE = "example.com/fire";
const bare = (key = "shop/a", rest = {}) => make("example.com/v1 Kiln", key, rest);
const kiln = (key = "shop/a", rest = {}) => held(bare(key, rest), FIRE, "kiln-operator");
const pot = (key = "shop/p", rest = {}) => make("example.com/v1 Pot", key, rest);
const far = operator("system/kiln-operator", "example.com");
const all = (parts: object) => Object.values(parts);
const operatorIn = (namespace: string) => all(operator(`${namespace}/kiln-operator`, "example.com"));
const map = (key: string, metadata = {}) => make("ConfigMap", key, { metadata });
const [a, b] = [map("shop/a"), map("shop/b")];
const confirming = application("shop", [a], { entry: { requiresDeletionConfirmation: true } });
const argoElsewhere = [project(), ...all(operator("system/argocd-application-controller", "*"))];
const crd = (spec = {}) =>
  make("CustomResourceDefinition", "kilns.example.com", {
    spec: { group: "example.com", names: { kind: "Kiln" }, versions: [{ name: "v1", storage: true }], ...spec },
  });
const annotated = (object: any, annotations: object) =>
  withMeta(object, { annotations: { ...object.metadata.annotations, ...annotations } });
const shipped = (object: any, release = "kilns") =>
  annotated(object, { "meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "system" });
const rendered = (...objects: any[]) =>
  seen({ origin: "manifests", listed: {} }, ...objects.map((one) => shipped(one)));
const mayFinalize = make("ClusterRole", "r", {
  rules: [{ apiGroups: ["example.com"], resources: ["kilns/finalizers"] }],
});
const calling = (failurePolicy: string) =>
  make("ValidatingWebhookConfiguration", "w", { webhooks: [{ name: "w", failurePolicy, clientConfig: { service } }] });
const kept = (object: any) => annotated(object, { "helm.sh/resource-policy": "keep" });
const rule = (
  name: string,
  target: object,
  dependent: object,
  status: object = { observedGeneration: 1, conditions: [condition("Ready", "True")] },
) =>
  make("lastrites.dev/v1alpha1 DeletionRule", name, {
    metadata: { generation: 1 },
    spec: { target, dependents: [dependent] },
    status,
  });
const kilnWaits = rule("kiln", KILN, { ...POT, match: { fields: { ".spec.kiln": "$(name)" } } });
const potWaits = rule("pot", POT, { ...KILN, match: { fields: { ".spec.pot": "$(name)" } } });
const tree = rule("tree", POT, { ...POT, match: { fields: { ".spec.parent": "$(name)" } } });
const lease = (age: number, holderIdentity = "host_1") =>
  make("Lease", "default/lastrites", { spec: { holderIdentity, renewTime: ago(age) } });
const local = make("RoleBinding", "shop/kilns", { roleRef: far.binding.roleRef, subjects: far.binding.subjects });
const login = make("Secret", "shop/login");
const signsIn = kiln("shop/a", { spec: { auth: { secretRef: { name: "login" } } } });
const service = { namespace: "hooks", name: "hook" };
const backend = (ready: boolean) => [
  make("Service", "hooks/hook"),
  make("EndpointSlice", "hooks/hook-1", {
    metadata: { labels: { "kubernetes.io/service-name": "hook" } },
    endpoints: [{ conditions: { ready } }],
  }),
];
const webhook = (more = {}, operations = ["DELETE"]) =>
  make("ValidatingWebhookConfiguration", "hook", {
    webhooks: [
      {
        name: "hook.example.com",
        clientConfig: { service },
        rules: [{ apiGroups: [""], resources: ["configmaps"], operations }],
        ...more,
      },
    ],
  });
const converting = crd({
  versions: [{ name: "v1", storage: true }, { name: "v2" }],
  conversion: { strategy: "Webhook", webhook: { clientConfig: { service } } },
});
const claim = held(
  make("PersistentVolumeClaim", "shop/data", { spec: { volumeName: "disk" } }),
  "kubernetes.io/pvc-protection",
);
const volume = (persistentVolumeReclaimPolicy: string) =>
  make("PersistentVolume", "disk", {
    spec: { persistentVolumeReclaimPolicy, claimRef: { namespace: "shop", name: "data" } },
  });
const pod = (phase: string, name = "p") =>
  make("Pod", `shop/${name}`, {
    spec: { nodeName: "n", volumes: [{ persistentVolumeClaim: { claimName: "data" } }] },
    status: { phase },
  });
const ofJob = (spec: object) => {
  const job = make("Job", "shop/j", { spec });
  return [claim, job, owned(pod("Succeeded"), job, { controller: true })];
};
const node = (status: string) => make("Node", "n", { status: { conditions: [condition("Ready", status)] } });
const role = (metadata: object) => make("ClusterRole", "child", { metadata });
const sdkChild = role({
  annotations: { "operator-sdk/primary-resource": "shop/a", "operator-sdk/primary-resource-type": "Kiln.example.com" },
});
const UID = "11111111-2222-4333-8444-555555555555";
const cascade = (labels: object) =>
  rule("rbac", KILN, {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    match: { labels },
    onDelete: "Cascade",
  });
const byUid = cascade({ "example.com/kiln": "$(uid)" });
const reporting = (age: number) => {
  const one = kiln();
  return withMeta(one, {
    managedFields: [...one.metadata.managedFields, { manager: "kiln-operator", subresource: "status", time: ago(age) }],
  });
};
const unready = (age: number) =>
  all({ ...far, pod: withMeta({ ...far.pod, status: {} }, { creationTimestamp: ago(age) }) });

type Scene = any[] | { objects: any[]; options: Parameters<typeof graphOf>[1] };
const seen = (options: Parameters<typeof graphOf>[1], ...objects: any[]): Scene => ({ objects, options });
const tried = (object: any) => ({ ...object, spec: { ...object.spec, dryRun: true } });
const files = (origin: "dump" | "manifests", ...objects: any[]) => seen({ origin, listed: {} }, ...objects);

/** For each code, what must give it and nothing else, and the nearest things that must give no finding at all. */
const retaining = make("lastrites.dev/v1alpha1 Protection", "data", {
  metadata: { generation: 1 },
  spec: { target: { apiVersion: "v1", kind: "PersistentVolumeClaim" }, onDelete: "Retain", retainFor: "1h" },
  status: { observedGeneration: 1, conditions: [condition("Ready", "True")] },
});
const second = (seconds: number) => ago(seconds).replace(/\.\d+/, "");
function inBin(more: object, time?: string) {
  const spec = { persistentVolumeReclaimPolicy: "Retain", claimRef: { namespace: "shop", name: "old", uid: "old" } };
  const status = { phase: "Released", lastPhaseTransitionTime: ago(7200) };
  const released = make("PersistentVolume", "kept", { spec, status });
  const protections = [{ name: "data", uid: retaining.metadata.uid }];
  const record = {
    volume: released.metadata.uid,
    claim: "old",
    policy: "Delete",
    protections,
    retainFor: "1h",
    ...more,
  };
  const expiry = time && { "lastrites.dev/reclaim-after": time };
  return annotated(released, { "lastrites.dev/retention": JSON.stringify(record), ...expiry });
}

const SCENES: Record<FindingCode, { found: Record<string, Scene>; clean: Record<string, Scene> }> = {
  StaleOwnerUID: {
    found: {
      "another uid": [a, owned(b, a, { uid: UID })],
      "another name": [a, owned(b, a, { name: "c" })],
      "being collected": [a, deleted(owned(b, a, { uid: UID }))],
      "a fixed uid in manifests": files("manifests", a, owned(b, a, { uid: UID })),
    },
    clean: {
      "an owner that was deleted": [owned(b, a)],
      "an owner outside the files": files("manifests", owned(b, a)),
    },
  },
  OwnerInOtherNamespace: {
    found: {
      "by uid": [a, owned(map("far/b"), a)],
      "by name in manifests": files("manifests", a, owned(map("far/b"), a, { uid: UID })),
    },
    clean: { "a cluster-scoped owner": [far.role, owned(b, far.role)] },
  },
  NamespacedOwner: {
    found: {
      alive: [a, owned(role({}), a)],
      gone: [owned(role({}), a)],
      "in a dump": files("dump", owned(role({}), a)),
    },
    clean: { "an Event": [owned(make("v1 Event", "shop/e"), bare())] },
  },
  OwnerNotServed: {
    found: {
      kind: [owned(a, bare())],
      version: [bare(), owned(a, bare(), { apiVersion: "example.com/v0" })],
      "a version that the files do not define": files(
        "dump",
        crd(),
        bare(),
        owned(a, bare(), { apiVersion: "example.com/v0" }),
      ),
    },
    clean: { "a kind outside the dump": files("dump", owned(a, bare())) },
  },
  OwnerCycle: {
    found: { two: [owned(a, b), owned(b, a)], itself: [owned(a, a)] },
    clean: { "one edge does not block": [owned(a, b), owned(b, a, { blockOwnerDeletion: false })] },
  },
  CRDAsOwner: { found: { definition: [crd(), owned(a, crd())] }, clean: { instance: [bare(), owned(a, bare())] } },
  OwnerGone: {
    found: {
      "Operator SDK": [sdkChild, bare("shop/other")],
      "a kind that is gone too": [sdkChild],
      "the library": [role({ annotations: { "lastrites.dev/owner": "Kiln.example.com/shop/a" } })],
      OLM: [
        role({
          labels: { "olm.owner": "x.v1", "olm.owner.kind": "ClusterServiceVersion", "olm.owner.namespace": "shop" },
        }),
      ],
      "a uid label": [role({ labels: { "example.com/owner-uid": UID } })],
      "a Cascade rule": [byUid, bare(), role({ labels: { "example.com/kiln": UID } })],
    },
    clean: {
      "the owner lives": [sdkChild, bare()],
      "marked to be kept": [kept(sdkChild)],
      "owners unread": seen(
        { hidden: ["Kiln"] },
        sdkChild,
        bare(),
        map("shop/c", { labels: { "example.com/owner-uid": UID } }),
      ),
      "a Service's Endpoints": [
        make("v1 Endpoints", "shop/e", { metadata: { labels: { "example.com/owner-uid": UID } } }),
      ],
      "set free": [map("shop/c", { annotations: { "lastrites.dev/owner": "Kiln.example.com/shop/a" } })],
      "the rule's target lives": [byUid, withMeta(bare(), { uid: UID }), role({ labels: { "example.com/kiln": UID } })],
      "a label that anyone sets": [
        cascade({ "app.kubernetes.io/instance": "$(uid)" }),
        bare(),
        role({ labels: { "app.kubernetes.io/instance": "x" } }),
      ],
    },
  },
  ControllerMissing: {
    found: {
      "a binding is left": [kiln(), far.role, far.binding],
      "a name is left": [kiln()],
      "an old status": [reporting(3600)],
    },
    clean: { running: [kiln(), ...all(far)], "a fresh status": [reporting(60)], "a dump": files("dump", kiln()) },
  },
  ControllerDown: {
    found: {
      "scaled to zero": [
        kiln(),
        ...all({ ...far, deployment: { ...far.deployment, spec: { ...far.deployment.spec, replicas: 0 } } }),
      ],
      "long unready": [kiln(), ...unready(3600)],
      "no account": [kiln(), far.deployment, far.pod, far.role, far.binding],
    },
    clean: { starting: [kiln(), ...unready(20)], "a dump without pods": files("dump", kiln(), far.deployment) },
  },
  ControllerUnknown: {
    found: { "by hand": [held(a, FIRE, "kubectl-patch")], "by a nameless program": [held(bare(), FIRE, "manager")] },
    clean: {
      "Kubernetes' own": [held(claim, "kubernetes.io/pvc-protection")],
      "a provider's": [held(make("networking.gke.io/v1 Group", "shop/g"), "networking.gke.io/neg-finalizer", "glbc")],
      "a load balancer's": [held(make("Service", "shop/lb"), "gke.networking.io/l4-ilb-v2", "glbc")],
      "workloads unread": seen({ hidden: ["Deployment"] }, held(a, FIRE)),
    },
  },
  RightsMissing: {
    found: { "no binding": [kiln(), far.deployment, far.pod, far.account] },
    clean: { "RBAC unread": seen({ hidden: ["ClusterRoleBinding"] }, kiln(), ...all(far)) },
  },
  CredentialsMissing: {
    found: { absent: [signsIn, ...all(far)] },
    clean: { unread: seen({ hidden: ["Secret"] }, signsIn, ...all(far)) },
  },
  NeedlessFinalizer: {
    found: {
      "the owner's own": [
        kiln(),
        held(owned(a, kiln()), FIRE, "kiln-operator"),
        ...all({ ...far, role: { ...far.role, rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] } }),
      ],
    },
    clean: {
      "a known one": [
        bare(),
        held(owned(make("Service", "shop/s"), bare()), "service.kubernetes.io/load-balancer-cleanup"),
      ],
    },
  },
  ControllerInNamespace: {
    found: { live: [kiln(), ...operatorIn("shop")], manifests: files("manifests", kiln(), ...operatorIn("shop")) },
    clean: {
      "a namespace that cannot be deleted": [kiln("kube-system/a"), ...operatorIn("kube-system")],
      "no finalizer": [bare(), ...operatorIn("shop")],
    },
  },
  RightsInNamespace: {
    found: { "one RoleBinding": [kiln(), ...all({ ...far, binding: local })] },
    clean: { "a ClusterRoleBinding too": [kiln(), local, ...all(far)] },
  },
  CredentialsInNamespace: {
    found: { beside: [signsIn, login, ...all(far)] },
    clean: {
      "its own output": [signsIn, owned(login, signsIn), ...all(far)],
      "no credentials": [
        kiln("shop/a", { spec: { writeConnectionSecretRef: { name: "login" }, tls: { secretName: "login" } } }),
        login,
        ...all(far),
      ],
    },
  },
  ControllerInRelease: {
    found: {
      "with the object": [kiln(), ...all(far)].map((one) => shipped(one)),
      "with the CRD": [a, owned(kiln(), a), ...[crd(), ...all(far)].map((one) => shipped(one))],
      "in a rendered chart": rendered(bare(), far.deployment, mayFinalize),
    },
    clean: {
      "another release": [shipped(kiln(), "shop"), ...all(far).map((one) => shipped(one))],
      "a CRD that is kept": [kiln(), ...[kept(crd()), ...all(far)].map((one) => shipped(one))],
    },
  },
  CRDInRelease: {
    found: { "with somebody else's instance": [shipped(crd()), bare()], "in a rendered chart": rendered(crd()) },
    clean: { "with only its own": [shipped(crd()), shipped(bare())], kept: rendered(kept(crd())) },
  },
  NamespaceInRelease: {
    found: {
      "with another release in it": [shipped(make("Namespace", "shop")), shipped(a, "other")],
      "in a rendered chart": rendered(make("Namespace", "shop")),
    },
    clean: { "with only its own": [shipped(make("Namespace", "shop")), shipped(a)] },
  },
  ServerInRelease: {
    found: { "a kept webhook": rendered(make("Service", "hooks/hook"), kept(calling("Fail"))) },
    clean: {
      "a webhook that goes too": rendered(make("Service", "hooks/hook"), calling("Fail")),
      "a webhook that fails open": rendered(make("Service", "hooks/hook"), kept(calling("Ignore"))),
    },
  },
  CRDTakesData: {
    found: {
      direct: [crd(), bare(), owned(claim, bare()), volume("Delete")],
      "through a child": [crd(), bare(), owned(a, bare()), owned(claim, a), volume("Delete")],
    },
    clean: {
      retained: [crd(), bare(), owned(claim, bare()), volume("Retain")],
      "a second owner": [crd(), bare(), a, owned(owned(claim, bare()), a), volume("Delete")],
    },
  },
  NamespaceLeftover: {
    found: { forced: seen({ without: ["shop"] }, a) },
    clean: {
      "a dump": seen({ origin: "dump", listed: {}, without: ["shop"] }, a),
      "an Event": seen({ without: ["shop"] }, make("v1 Event", "shop/e")),
    },
  },
  NamespaceNotSwept: {
    found: { emptied: [make("Namespace", "shop", { spec: {}, status: { phase: "Active" } })] },
    clean: { "at its last step": [make("Namespace", "shop", { status: { phase: "Terminating" } })] },
  },
  APIUnavailable: {
    found: {
      down: [make("APIService", "v1.example.com", { status: { conditions: [condition("Available", "False")] } })],
    },
    clean: { up: [make("APIService", "v1.example.com", { status: { conditions: [condition("Available", "True")] } })] },
  },
  WebhookUnavailable: {
    found: {
      "no Service": [a, webhook()],
      "two of one server": [
        a,
        { ...webhook(), webhooks: [...webhook().webhooks, ...webhook({ name: "other" }).webhooks] },
      ],
      "no endpoint": [a, webhook({}, ["UPDATE"]), ...backend(false)],
    },
    clean: {
      "fails open": [a, webhook({ failurePolicy: "Ignore" })],
      "creates only": [a, webhook({}, ["CREATE"])],
      manifests: files("manifests", a, webhook()),
    },
  },
  WebhookGuardsItself: {
    found: {
      live: [map("hooks/c"), webhook(), ...backend(true)],
      manifests: files("manifests", map("hooks/c"), webhook()),
    },
    clean: {
      exempt: [
        map("hooks/c"),
        ...backend(true),
        webhook({
          namespaceSelector: {
            matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["hooks"] }],
          },
        }),
      ],
      "no finalizer to remove": [map("hooks/c"), webhook({}, ["UPDATE"]), ...backend(true)],
    },
  },
  ConversionUnavailable: {
    found: { dead: [converting, make("example.com/v2 Kiln", "shop/a")] },
    clean: {
      alive: [converting, make("example.com/v2 Kiln", "shop/a"), ...backend(true)],
      "stored in the preferred version": [converting, bare()],
    },
  },
  NodeLost: {
    found: { silent: [node("Unknown"), pod("Running")], "not ready": [node("False"), pod("Running")] },
    clean: {
      empty: [node("Unknown")],
      "out of service": [{ ...node("Unknown"), spec: { taints: [{ key: OUT_OF_SERVICE }] } }, pod("Running")],
    },
  },
  CleanupUnsafe: {
    found: { "a confirmation that is not given": [deleted(confirming), tracked(a, "shop"), ...argoElsewhere] },
    clean: {
      "not deleted": [confirming, tracked(a, "shop"), ...argoElsewhere],
      "a controller that is at work": [deleted(application("shop", [a])), tracked(a, "shop"), ...argoElsewhere],
    },
  },
  ControllerPaused: {
    found: {
      paused: [
        annotated(held(bare(), "finalizer.managedresource.crossplane.io", "kiln-operator"), {
          "crossplane.io/paused": "true",
        }),
        ...all(far),
      ],
    },
    clean: { "with no finalizer": [annotated(bare(), { "crossplane.io/paused": "true" })] },
  },
  InUse: {
    found: { deleted: [deleted(claim), pod("Running")] },
    clean: { "not deleted": [claim, pod("Running")], "its user is going": [deleted(claim), deleted(pod("Running"))] },
  },
  VolumeNotReclaimed: {
    found: { released: [{ ...volume("Delete"), status: { phase: "Released" } }] },
    clean: { retained: [{ ...volume("Retain"), status: { phase: "Released" } }] },
  },
  ExpiryNotEnforced: {
    found: {
      overdue: [retaining, inBin({ since: second(7200) }, second(3600))],
      "never started": [retaining, inBin({})],
      "no Protection": [inBin({ since: second(60) }, second(-3540))],
    },
    clean: {
      waiting: [retaining, inBin({ since: second(60) }, second(-3540))],
      cancelled: [retaining, inBin({ since: second(7200) }, "never")],
    },
  },
  ClaimHeldByFinishedPod: {
    found: { "a Job's": ofJob({}), "a bare one": [claim, pod("Failed")] },
    clean: { expiring: ofJob({ ttlSecondsAfterFinished: 60 }), "also in use": [...ofJob({}), pod("Running", "q")] },
  },
  OperatorNotRunning: {
    found: {
      "a Protection with no status": [bare(), protection({})],
      "a lapsed Lease": [kilnWaits, lease(600)],
      "a Lease given up": [kilnWaits, lease(1, "")],
      "no pod": [kilnWaits, operator("lastrites-system/lastrites", "x").deployment],
      "no status": [{ ...kilnWaits, status: undefined }, lease(1)],
      "a free target": [kilnWaits, deleted(held(bare(), "lastrites.dev/kiln", "lastrites"))],
    },
    clean: {
      "a renewed Lease": [kilnWaits, lease(1)],
      "a new rule": [withMeta({ ...kilnWaits, status: undefined }, { creationTimestamp: ago(2) })],
      "a successor with no Lease": [
        withMeta(kilnWaits, { managedFields: [{ subresource: "status", time: ago(300) }] }),
        lease(600),
      ],
      "a held target": [
        kilnWaits,
        deleted(held(bare(), "lastrites.dev/kiln", "lastrites")),
        pot("shop/p", { spec: { kiln: "a" } }),
      ],
    },
  },
  RuleMissing: {
    found: {
      uninstalled: [held(a, "lastrites.dev/old", "lastrites")],
      "a namesake for another kind": [kilnWaits, held(a, "in-use.lastrites.dev/kiln", "lastrites")],
      "a Mirror's": [held(login, "kubeconfig.mirror.lastrites.dev/old", "lastrites")],
    },
    clean: {
      "in a program's code": [held(a, "lastrites.dev/old", "tier-operator")],
      unread: seen({ hidden: ["DeletionRule"] }, kilnWaits, held(bare(), "lastrites.dev/kiln")),
    },
  },
  RuleNotReady: {
    found: {
      invalid: files("manifests", rule("loose", KILN, { ...POT, onDelete: "Cascade" })),
      "no target": files("manifests", rule("empty", {}, POT)),
      forbidden: [rule("kiln", KILN, POT, { observedGeneration: 1, conditions: [condition("Ready", "False")] })],
    },
    clean: {
      "never applied": files("manifests", rule("kiln", KILN, POT, {})),
      "a dry run": files("manifests", tried(rule("kiln", KILN, POT, {}))),
    },
  },
  ProtectionNotReady: {
    found: {
      invalid: files("manifests", protection({ retainFor: "1h" })),
      "no target": files("manifests", protection({ target: {} })),
      forbidden: [bare(), protection({}, "False"), ...protectionPolicy],
      "no policy": [bare(), protection({}, "True")],
    },
    clean: { enforced: [bare(), protection({}, "True"), ...protectionPolicy] },
  },
  ProtectionCoversNothing: {
    found: {
      "a misspelt name": [bare(), protection({ target: { ...KILN, names: ["b"] } }, "True"), ...protectionPolicy],
    },
    clean: {
      "never applied": files("manifests", protection({})),
      unread: { objects: [bare(), protection({}, "True"), ...protectionPolicy], options: { hidden: ["Kiln"] } },
    },
  },
  RuleMisleading: {
    found: {
      "a negation": files(
        "manifests",
        rule("kiln", KILN, { ...POT, match: { fields: { ".status.phase": "!Fired" } } }),
      ),
      "in a dry run": files("manifests", tried(rule("kiln", { ...KILN, names: ["$(name)"] }, POT))),
    },
    clean: {
      unless: files("manifests", rule("kiln", KILN, { ...POT, unless: { fields: { ".status.phase": "Fired" } } })),
    },
  },
  RuleDeadlock: {
    found: {
      "two rules": [
        kilnWaits,
        potWaits,
        bare("shop/a", { spec: { pot: "p" } }),
        pot("shop/p", { spec: { kiln: "a" } }),
      ],
      "one rule": [tree, pot("shop/p", { spec: { parent: "q" } }), pot("shop/q", { spec: { parent: "p" } })],
      "each for all others": [rule("all", POT, POT), pot("shop/p"), pot("shop/q")],
      "for its own namespace": [
        rule("home", KILN, { apiVersion: "v1", kind: "Namespace", match: { name: "$(namespace)" } }),
        bare(),
      ],
    },
    clean: {
      "a tree": [tree, pot("shop/p"), pot("shop/q", { spec: { parent: "p" } })],
      alone: [rule("all", POT, POT), pot()],
    },
  },
  RuleCycle: {
    found: { "no objects yet": files("manifests", kilnWaits, potWaits) },
    clean: { "one way": [kilnWaits, tree] },
  },
  ProfileInvalid: {
    found: { "not JSON": [annotated(crd(), { "lastrites.dev/profile": "{" })] },
    clean: { valid: [annotated(crd(), { "lastrites.dev/profile": JSON.stringify({ finalizer: FIRE }) })] },
  },
  RuleTooLate: {
    found: {
      account: [rule("r", { apiVersion: "v1", kind: "ServiceAccount" }, KILN)],
      contents: [rule("r", { apiVersion: "v1", kind: "Namespace" }, KILN), bare()],
      instances: [
        rule(
          "r",
          { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", names: ["kilns.example.com"] },
          KILN,
        ),
        bare(),
      ],
    },
    clean: { refusing: [rule("r", { apiVersion: "v1", kind: "Namespace" }, { ...KILN, onDelete: "Refuse" }), bare()] },
  },
};

const graphFor = (scene: Scene, ...more: any[]) =>
  Array.isArray(scene) ? graphOf([...scene, ...more]) : graphOf([...scene.objects, ...more], scene.options);
const codesIn = (scene: Scene, ...more: any[]) =>
  audit(graphFor(scene, ...more)).report.findings.map(({ code }) => code);

describe.each(FINDING_CODES)("%s", (code) => {
  test.each(Object.entries(SCENES[code].found))("is found: %s", (_, scene) => {
    expect(codesIn(scene)).toEqual([code]);
    const { hazards, report } = audit(graphFor(scene));
    expect(JSON.stringify(report)).not.toMatch(/undefined|\[object|NaN/);
    const rules = suggestRules(hazards).map(({ rule: { metadata, spec } }) => ({
      ...rule(metadata.name, {}, {}),
      spec,
    }));
    expect(codesIn(scene, ...rules)).toEqual(report.findings[0]!.preventable ? [] : [code]);
  });

  test.each(Object.entries(SCENES[code].clean))("is not found: %s", (_, scene) => expect(codesIn(scene)).toEqual([]));
});

test("a Wait on the namespace does not pass for protection", () => {
  const waiting = rule("r", { apiVersion: "v1", kind: "Namespace" }, KILN);
  expect(codesIn([kiln(), ...operatorIn("shop"), waiting])).toEqual(["ControllerInNamespace", "RuleTooLate"]);
});

test("a ServiceAccount is refused where the rest of a release waits", () => {
  const { hazards } = audit(graphFor(SCENES.ControllerInRelease.found["with the CRD"]!));
  const policies = suggestRules(hazards).map(
    ({ rule: { spec } }) => `${spec.target.kind} ${spec.dependents![0]!.onDelete}`,
  );
  expect(policies).toEqual(["Deployment Wait", "ClusterRoleBinding Wait", "ClusterRole Wait", "ServiceAccount Refuse"]);
});

test("many namespaces share a rule, and other namespaces get another name", () => {
  const rulesFor = (...namespaces: string[]) => {
    const tenants = namespaces.flatMap((namespace) => [
      kiln(`${namespace}/a`),
      withMeta(local, { namespace, uid: namespace }),
    ]);
    return suggestRules(audit(graphOf([...tenants, far.deployment, far.pod, far.account, far.role])).hazards).map(
      (one) => one.rule,
    );
  };
  const [both, ...rest] = rulesFor("y", "x");
  expect([both!.spec.target.namespaceSelector!.matchExpressions![0]!.values, rest]).toEqual([["x", "y"], []]);
  expect(rulesFor("z")[0]!.metadata.name).not.toBe(both!.metadata.name);
  expect(rulesFor(...Array.from({ length: 201 }, (_, i) => `n${i}`))).toHaveLength(2);
});

test("a namespace's audit keeps what reaches it from outside", () => {
  const graph = graphOf([owned(a, a), owned(map("far/x"), map("far/x")), make("Secret", "quiet/s"), webhook()], {
    unavailable: ["x.example.com/v1"],
  });
  const codes = (namespace: string) => audit(graph, { namespace }).report.findings.map(({ code }) => code);
  expect(codes("shop")).toEqual(["APIUnavailable", "WebhookUnavailable", "OwnerCycle"]);
  expect(codes("quiet")).toEqual(["APIUnavailable"]);
});

test("an annotation accepts only the codes that it lists", () => {
  const reportWith = (codes: string) =>
    audit(graphOf([annotated(owned(a, a), { "lastrites.dev/audit-ignore": codes })])).report;
  expect(reportWith("CRDAsOwner, ownercycle")).toMatchObject({ findings: [], ignored: 1 });
  expect(reportWith("CRDAsOwner")).toMatchObject({ findings: [{ code: "OwnerCycle" }], ignored: 0 });
});

test("a second look keeps what both saw", () => {
  const first = audit(graphOf([a, map("new/x")], { without: ["shop", "new"] }));
  const second = audit(graphOf([a, map("newer/x")], { without: ["shop", "newer"] }), {}, first);
  expect(second.report.findings.map(({ object }) => object.namespace)).toEqual(["shop"]);
});
