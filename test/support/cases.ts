// Ways in which a deletion goes wrong. Each has its own namespaces and API group, so they can share a control plane.
import { ADMISSION, CONTAINERS, kit, missing, object, ownerReference, present, RBAC, type Case } from "./cases-kit.ts";
import type { Cluster } from "./cluster.ts";
import { waitFor } from "./wait-for.ts";

export { argumentsOf, type Case } from "./cases-kit.ts";

const configMap = (place: any, name: string, metadata: object = {}) =>
  object("v1", "ConfigMap", { name, namespace: place.metadata.name, ...metadata });
const within = (place: any) => ({ matchLabels: { "kubernetes.io/metadata.name": place.metadata.name } });
const onConfigMaps = (...operations: string[]) => [
  { apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations },
];
const failing = (message: string) => ({
  conditions: [{ type: "Synced", status: "False", reason: "ReconcileError", message }],
});

function deadWebhook(kind: string, place: any, operation: string) {
  const { name } = place.metadata;
  const webhook = {
    name: `${name}.example.com`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    namespaceSelector: within(place),
    rules: onConfigMaps(operation),
    clientConfig: { service: { namespace: name, name: "uninstalled" } },
  };
  return object(ADMISSION, `${kind}WebhookConfiguration`, { name }, { webhooks: [webhook] });
}

export const CASES = {
  async operatorSwept(cluster) {
    const { operated, removeAndWait } = kit(cluster);
    const parts = await operated("Loom", { inside: true });
    async function trigger() {
      await removeAndWait(parts.namespace, "NamespaceFinalizersRemaining");
      await cluster.gone(parts.deployment);
    }
    return { target: parts.namespace, code: "ControllerMissing", culprit: missing(parts.deployment), trigger, parts };
  },

  async operatorUninstalledWithCrd(cluster) {
    const { operated, marked } = kit(cluster);
    const parts = await operated("Mill");
    async function trigger() {
      for (const part of [parts.deployment, parts.account, parts.definition]) await cluster.remove(part);
      await Promise.all([marked(parts.instance), cluster.gone(parts.pod)]);
    }
    return { target: parts.definition, code: "ControllerMissing", culprit: missing(parts.deployment), trigger, parts };
  },

  async operatorScaledDown(cluster) {
    const { operated, patch } = kit(cluster);
    const parts = await operated("Forge");
    await patch(parts.deployment, { spec: { replicas: 0 } });
    const trigger = () => cluster.remove(parts.instance);
    return { target: parts.instance, code: "ControllerScaledDown", culprit: present(parts.deployment), trigger, parts };
  },

  async operatorCrashing(cluster) {
    const { operated, setStatus } = kit(cluster);
    const parts = await operated("Press", { ready: false });
    const crashing = {
      ...CONTAINERS[0],
      imageID: "",
      ready: false,
      restartCount: 7,
      state: { waiting: { reason: "CrashLoopBackOff" } },
    };
    await setStatus(parts.pod, { phase: "Running", containerStatuses: [crashing] });
    const trigger = () => cluster.remove(parts.instance);
    return { target: parts.instance, code: "ControllerUnhealthy", culprit: present(parts.deployment), trigger, parts };
  },

  async bindingSwept(cluster) {
    const { operated, removeAndWait } = kit(cluster);
    const parts = await operated("Crane", { bindLocally: true });
    const trigger = () => removeAndWait(parts.namespace, "NamespaceFinalizersRemaining");
    return { target: parts.namespace, code: "RightsMissing", culprit: missing(parts.binding), trigger, parts };
  },

  async credentialsSwept(cluster) {
    const { operated, patch, removeAndWait, setStatus } = kit(cluster);
    const parts = await operated("Silo");
    const secret = await cluster.apply(
      object("v1", "Secret", { name: "login", namespace: parts.namespace.metadata.name }),
    );
    await patch(parts.instance, { spec: { credentialsSecretRef: { name: "login" } } });
    async function trigger() {
      await removeAndWait(parts.namespace, "NamespaceFinalizersRemaining");
      await setStatus(parts.instance, failing('cannot connect: Secret "login" not found'));
    }
    return {
      target: parts.namespace,
      code: "DependencyMissing",
      culprit: missing(secret),
      trigger,
      parts: { ...parts, secret },
    };
  },

  async cleanupNeedsJob(cluster) {
    const { operated, removeAndWait, setStatus } = kit(cluster);
    const parts = await operated("Barge");
    async function trigger() {
      await removeAndWait(parts.namespace, "NamespaceFinalizersRemaining");
      const spec = { template: { spec: { restartPolicy: "Never", containers: CONTAINERS } } };
      const job = object("batch/v1", "Job", { name: "unload", namespace: parts.namespace.metadata.name }, { spec });
      await setStatus(parts.instance, failing(await cluster.client.create(job).then(String, (error) => error.message)));
    }
    return { target: parts.namespace, code: "CleanupCannotCreate", culprit: present(parts.instance), trigger, parts };
  },

  async cleanupFailing(cluster) {
    const parts = await kit(cluster).operated("Vat");
    const {
      apiVersion,
      kind,
      metadata: { name, namespace, uid },
    } = parts.instance;
    async function trigger() {
      await cluster.remove(parts.instance);
      const event = {
        type: "Warning",
        reason: "DrainFailed",
        message: "the valve is shut",
        involvedObject: { apiVersion, kind, name, namespace, uid },
      };
      await cluster.apply(object("v1", "Event", { name: "valve", namespace }, event));
    }
    return { target: parts.instance, code: "CleanupFailing", culprit: present(parts.instance), trigger, parts };
  },

  async webhookDead(cluster) {
    const { namespace, refused, removeAndWait } = kit(cluster);
    const target = await namespace("hooked");
    const [content, webhook] = await cluster.apply([
      configMap(target, "a"),
      deadWebhook("Validating", target, "DELETE"),
    ]);
    await refused("delete", content);
    const trigger = () => removeAndWait(target, "NamespaceDeletionContentFailure");
    return { target, code: "WebhookUnavailable", culprit: present(webhook), trigger, parts: { content, webhook } };
  },

  async orphaningBlocked(cluster) {
    const { namespace, refused } = kit(cluster);
    const place = await namespace("orphans");
    const target = await cluster.apply(object("v1", "Secret", { name: "parent", namespace: place.metadata.name }));
    const [dependent, webhook] = await cluster.apply([
      configMap(place, "kept", { ownerReferences: [ownerReference(target)] }),
      deadWebhook("Mutating", place, "UPDATE"),
    ]);
    await refused("label", dependent, "a=b");
    const trigger = () => cluster.remove(target, "Orphan");
    return { target, code: "WebhookUnavailable", culprit: present(webhook), trigger, parts: { dependent, webhook } };
  },

  async policyDenies(cluster) {
    const { namespace, refused } = kit(cluster);
    const place = await namespace("guarded");
    const { name } = place.metadata;
    const target = await cluster.apply(configMap(place, "parent"));
    const validations = [{ expression: 'oldObject.metadata.name != "precious"', message: "ask the archivist first" }];
    const [dependent, policy, binding] = await cluster.apply([
      configMap(place, "precious", { ownerReferences: [ownerReference(target)] }),
      object(
        ADMISSION,
        "ValidatingAdmissionPolicy",
        { name },
        { spec: { matchConstraints: { resourceRules: onConfigMaps("DELETE") }, validations } },
      ),
      object(
        ADMISSION,
        "ValidatingAdmissionPolicyBinding",
        { name },
        {
          spec: { policyName: name, validationActions: ["Deny"], matchResources: { namespaceSelector: within(place) } },
        },
      ),
    ]);
    await refused("delete", dependent);
    const trigger = () => cluster.remove(target, "Foreground");
    return { target, code: "PolicyDenies", culprit: present(policy), trigger, parts: { dependent, policy, binding } };
  },

  async namespaceForced(cluster) {
    const { namespace } = kit(cluster);
    const place = await namespace("forced");
    const target = await cluster.apply(configMap(place, "left", { finalizers: ["example.com/hold"] }));
    async function trigger() {
      await cluster.remove(place);
      await cluster.client.request("PUT", `/api/v1/namespaces/${place.metadata.name}/finalize`, {
        body: object("v1", "Namespace", { name: place.metadata.name }),
      });
      await cluster.gone(place);
    }
    return { target, code: "NamespaceForced", culprit: missing(place), trigger, parts: { namespace: place } };
  },

  async namespaceNotSwept(cluster) {
    const target = await kit(cluster).namespace("unswept");
    const { name } = target.metadata;
    const content = await cluster.apply(configMap(target, "left"));
    await cluster.client.request("PUT", `/api/v1/namespaces/${name}/finalize`, {
      body: object("v1", "Namespace", { name }),
    });
    return {
      target,
      code: "NamespaceNotSwept",
      culprit: present(target),
      trigger: () => cluster.remove(target),
      parts: { content },
    };
  },

  async foreignSpecFinalizer(cluster) {
    const name = cluster.unique("foreign");
    const target = await cluster.client.create(
      object("v1", "Namespace", { name }, { spec: { finalizers: ["example.com/lease"] } }),
    );
    async function trigger() {
      await cluster.remove(target);
      await waitFor(async () => (await cluster.get(target)).spec.finalizers.length === 1);
    }
    return { target, code: "NamespaceFinalizer", culprit: present(target), trigger, parts: {} };
  },

  async selfOwned(cluster) {
    const { namespace, patch } = kit(cluster);
    const target = await cluster.apply(configMap(await namespace("circle"), "snake"));
    await patch(target, { metadata: { ownerReferences: [ownerReference(target)] } });
    return {
      target,
      code: "WaitCycle",
      culprit: present(target),
      trigger: () => cluster.remove(target, "Foreground"),
      parts: {},
    };
  },

  async ownerCycle(cluster) {
    const { namespace, patch } = kit(cluster);
    const place = await namespace("circle");
    const [target, other] = await cluster.apply([configMap(place, "hen"), configMap(place, "egg")]);
    const own = (dependent: any, ...owners: any[]) =>
      patch(dependent, { metadata: { ownerReferences: owners.map((owner) => ownerReference(owner)) } });
    // The collector undoes a cycle that it enters from one side, so each first waits for itself and is then turned round.
    async function trigger() {
      for (const member of [target, other]) await own(member, member).then(() => cluster.remove(member, "Foreground"));
      await own(other, other, target);
      await own(target, other);
      await own(other, target);
    }
    return { target, code: "WaitCycle", culprit: present(other), trigger, parts: { other } };
  },

  async clusterScopedDependent(cluster) {
    const place = await kit(cluster).namespace("leak");
    const owner = await cluster.apply(configMap(place, "tenant"));
    const target = await cluster.apply(
      object(RBAC, "ClusterRole", { name: place.metadata.name, ownerReferences: [ownerReference(owner)] }),
    );
    return {
      target,
      code: "OwnerUnresolvable",
      culprit: present(target),
      trigger: () => cluster.remove(owner),
      parts: { owner },
    };
  },

  async unservedOwnerVersion(cluster) {
    const place = await kit(cluster).namespace("versions");
    const target = await cluster.apply(object(RBAC, "Role", { name: "parent", namespace: place.metadata.name }));
    const ownerReferences = [ownerReference(target, { apiVersion: "rbac.authorization.k8s.io/v1beta1" })];
    const dependent = await cluster.apply(configMap(place, "child", { ownerReferences }));
    return {
      target,
      code: "OwnerUnresolvable",
      culprit: present(dependent),
      trigger: () => cluster.remove(target, "Foreground"),
      parts: { dependent },
    };
  },

  async nodeLost(cluster) {
    const { namespace, storage, setStatus, marked } = kit(cluster);
    const target = await namespace("stranded");
    const { podSpec, ...parts } = await storage(target);
    const pod = await cluster.apply(
      object(
        "v1",
        "Pod",
        { name: "scribe", namespace: target.metadata.name },
        { spec: { ...podSpec, terminationGracePeriodSeconds: 1 } },
      ),
    );
    await setStatus(parts.node, { conditions: [{ type: "Ready", status: "Unknown" }] });
    const trigger = () => cluster.remove(target).then(() => marked(pod));
    return { target, code: "NodeLost", culprit: present(parts.node), trigger, parts: { ...parts, pod } };
  },

  async claimHeldByFinishedPod(cluster) {
    const { namespace, storage, setStatus, podIn } = kit(cluster);
    const place = await namespace("finished");
    const { podSpec, ...parts } = await storage(place);
    const job = await cluster.apply(
      object(
        "batch/v1",
        "Job",
        { name: "tally", namespace: place.metadata.name },
        { spec: { template: { spec: { ...podSpec, restartPolicy: "Never" } } } },
      ),
    );
    const pod = await setStatus(await podIn(place.metadata.name), { phase: "Succeeded" });
    await waitFor(async () => (await cluster.get(job)).status.succeeded);
    const trigger = () => cluster.remove(parts.claim);
    return {
      target: parts.claim,
      code: "ClaimHeldByFinishedPod",
      culprit: present(job),
      trigger,
      parts: { ...parts, job, pod },
    };
  },

  async volumeBound(cluster) {
    const { namespace, storage } = kit(cluster);
    const parts = await storage(await namespace("bound"));
    return {
      target: parts.volume,
      code: "VolumeBound",
      culprit: present(parts.claim),
      trigger: () => cluster.remove(parts.volume),
      parts,
    };
  },

  async staleOwnerUid(cluster) {
    const { namespace, storage, patch, marked } = kit(cluster);
    const place = await namespace("restored");
    const { podSpec, ...parts } = await storage(place);
    const [owner, pod] = await cluster.apply([
      configMap(place, "books"),
      object("v1", "Pod", { name: "clerk", namespace: place.metadata.name }, { spec: podSpec }),
    ]);
    async function trigger() {
      await patch(parts.claim, {
        metadata: { ownerReferences: [ownerReference(owner, { uid: crypto.randomUUID() })] },
      });
      await marked(parts.claim);
    }
    return {
      target: parts.claim,
      code: "UnintendedDeletion",
      culprit: present(parts.claim),
      trigger,
      parts: { ...parts, owner, pod },
    };
  },

  async conversionDead(cluster) {
    const { operated, patch, removeAndWait } = kit(cluster);
    const parts = await operated("Lathe");
    await patch(parts.instance, { metadata: { finalizers: null } });
    const [stored] = parts.definition.spec.versions;
    const service = { namespace: parts.deployment.metadata.namespace, name: "uninstalled" };
    const conversion = {
      strategy: "Webhook",
      webhook: { conversionReviewVersions: ["v1"], clientConfig: { service } },
    };
    async function trigger() {
      await patch(parts.definition, {
        spec: { versions: [stored, { ...stored, name: "v2", storage: false }], conversion },
      });
      await removeAndWait(parts.namespace, "NamespaceDeletionContentFailure");
    }
    return {
      target: parts.namespace,
      code: "ConversionUnavailable",
      culprit: present(parts.definition),
      trigger,
      parts,
    };
  },

  async apiDead(cluster) {
    const { namespace, removeAndWait } = kit(cluster);
    const target = await namespace("blind");
    const group = `${target.metadata.name}.example.com`;
    const spec = {
      group,
      version: "v1",
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service: { namespace: "default", name: "uninstalled" },
    };
    const service = await cluster.apply(
      object("apiregistration.k8s.io/v1", "APIService", { name: `v1.${group}` }, { spec }),
    );
    const trigger = () => removeAndWait(target, "NamespaceDeletionDiscoveryFailure");
    return { target, code: "APIUnavailable", culprit: present(service), trigger, parts: { service } };
  },
} satisfies Record<string, (cluster: Cluster) => Promise<Case>>;

/** These leave part of the API unreadable for everyone: run them after the others, or on a control plane of their own. */
export const POISONING: (keyof typeof CASES)[] = ["conversionDead", "apiDead"];
