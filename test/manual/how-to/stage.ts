// Sets up the clusters that the pages describe. No kubelet or third-party operator runs there.
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import type { Client } from "../../../src/kube/client.ts";
import { refOf } from "../../../src/model/object.ts";
import { CONTAINERS, object } from "../../support/cases-kit.ts";
import { waitFor } from "../../support/index.ts";

/** The objects of examples/shop, by kind, after `replacements` in their text. */
function exampleObjects(replacements: Record<string, string>): Record<string, any> {
  const text = ["crd", "shop"].map((name) => readFileSync(`examples/shop/${name}.yaml`, "utf8")).join("---\n");
  const replaced = text.replace(new RegExp(Object.keys(replacements).join("|"), "g"), (word) => replacements[word]);
  return Object.fromEntries(parseAllDocuments(replaced).map((one) => [one.toJS().kind, one.toJS()]));
}

/** The example's operator, for another kind and in another namespace. `instance` gives an object with its finalizer. */
export function operatorOf(kind: string, home: string) {
  const noun = kind.toLowerCase();
  const all = exampleObjects({ Queue: kind, queue: noun, shop: home, drain: `remove-${noun}` });
  const rights = [all.ServiceAccount, all.ClusterRole, all.ClusterRoleBinding];
  return {
    name: `${noun}-operator`,
    crd: all.CustomResourceDefinition,
    deployment: all.Deployment,
    objects: [...rights, all.Deployment],
    scaledDown: [...rights, { ...all.Deployment, spec: { ...all.Deployment.spec, replicas: 0 } }],
    instance: (namespace: string, name: string) => ({
      ...all[kind],
      metadata: { ...all[kind].metadata, namespace, name },
      spec: { size: 1 },
    }),
  };
}

/** The example's volume and its claim, under other names. */
export function diskOf(namespace: string, claimName: string, volumeName: string) {
  const all = exampleObjects({ shop: namespace, database: claimName, "disk-7": volumeName });
  return { volume: all.PersistentVolume, claim: all.PersistentVolumeClaim };
}

export function deploymentOf(namespace: string, name: string, podSpec = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: CONTAINERS, ...podSpec } };
  return object(
    "apps/v1",
    "Deployment",
    { namespace, name },
    { spec: { selector: { matchLabels: labels }, template } },
  );
}

export const namespaceOf = (name: string) => object("v1", "Namespace", { name });

export type Stage = ReturnType<typeof stageOn>;

export function stageOn(client: Client) {
  const get = (target): Promise<any> => client.get(refOf(target));
  const until = (target, holds: (stored) => unknown = Boolean) =>
    waitFor(async () => holds(await get(target)), {
      message: `${target.kind} ${target.metadata.name}: ${String(holds)}`,
    });
  const patch = (target, merge: object, options?) => client.patch(refOf(target), { merge }, options);

  async function apply(objects: any[], fieldManager = "kubectl") {
    for (const one of objects) await client.apply(one, { force: true, fieldManager });
  }

  /** Waits until Kubernetes has made all that it makes in a namespace, and reports its pods as running. */
  async function settle(namespace: string, { podsRun = true } = {}) {
    const list = (apiVersion: string, kind: string): Promise<any[]> => client.list({ apiVersion, kind }, { namespace });
    await until(object("v1", "ServiceAccount", { namespace, name: "default" }));
    await until(object("v1", "ConfigMap", { namespace, name: "kube-root-ca.crt" }));
    for (const claim of await list("v1", "PersistentVolumeClaim")) {
      // After a conflict the binder waits a quarter of a minute, unless the claim changes.
      const nudge = () => patch(claim, { metadata: { annotations: { nudge: String(Date.now()) } } });
      await waitFor(async () => (await get(claim)).status.phase === "Bound" || !(await nudge()));
    }
    const deployments = (await list("apps/v1", "Deployment")).filter(({ spec }) => spec.replicas > 0);
    await waitFor(async () => (await list("v1", "Pod")).length === deployments.length);
    if (!podsRun) return;
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    for (const pod of await list("v1", "Pod")) await patch(pod, { status }, { subresource: "status" });
    for (const deployment of deployments) await until(deployment, ({ status }) => status.availableReplicas === 1);
  }

  return {
    client,
    get,
    until,
    patch,
    apply,
    settle,
    remove: async (target) => {
      await waitFor(async () => (await client.delete(await get(target), { propagation: "Background" })) !== "changed");
    },
    /** Makes a namespace with these objects, and waits until it has settled. */
    async namespace(name: string, objects: any[] = []) {
      await apply([namespaceOf(name), ...objects]);
      await settle(name);
    },
    /** Waits until discovery lists the kind of a CRD, and its objects can be read. */
    served: async ({ spec: { group, names } }) => {
      const kind = { apiVersion: `${group}/v1`, kind: names.kind };
      await waitFor(async () => (await client.discovery.refresh()).resources.some((one) => one.kind === kind.kind));
      await waitFor(() => client.list(kind));
    },
    /** Waits until Kubernetes has deleted all that is in a terminating namespace, and only finalizers hold the rest. */
    swept: (name: string) =>
      until(namespaceOf(name), ({ status }) =>
        status.conditions?.some(({ reason }) => reason === "SomeFinalizersRemain"),
      ),
    /** Acts as an operator: removes the finalizer of a terminating object, once the operator's Deployment has a replica. */
    async cleanUp(instance, deployment) {
      await until(instance, ({ metadata }) => metadata.deletionTimestamp);
      await until(deployment, ({ metadata, spec }) => !metadata.deletionTimestamp && spec.replicas > 0);
      await patch(instance, { metadata: { finalizers: null } });
    },
  };
}
