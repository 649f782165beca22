// Builds what a file in projects/ describes: small CRDs, their objects, and a controller that looks healthy and does nothing.
import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { CRD, guessPlural } from "../../src/model/kinds.ts";
import { groupOf } from "../../src/model/object.ts";
import { CONTAINERS, kit, object, ownerReference, RBAC } from "../support/cases-kit.ts";
import { type Cluster, waitFor } from "../support/index.ts";

const folder = new URL("projects/", import.meta.url);

/**
 * Objects are named `Kind/name`. A project's namespace has the name of its file.
 * - `controllers`: the Deployments to run. The first is the field manager of every finalizer.
 * - `kinds`: `GROUP/VERSION Kind`, followed by `Cluster` if it is cluster-scoped.
 * - `crdLabels`: labels for their CRDs, by kind.
 * - `objects`: by name. `owner` makes an ownerReference, `volume: true` binds a claim to a volume with policy Delete,
 *   and `uid(Kind/name)` in a text is the uid of an object above.
 * - `plans`: what `plan` must give for `delete`. `deleted` is what goes with it, and the other lists have a part of each
 *   reason. A list that is left out must be empty. With `scoped`, a scan for only those objects must give the same.
 * - `hang`: after `stop` (of the controller), `patch` and `lose`, the user deletes `delete`. The controller would go on to
 *   delete `next`, and to release `release`. `plan` before, and `why` after, must both give `culprit`.
 */
export const PROJECTS = readdirSync(folder).map((file) => ({
  name: file.replace(".yaml", ""),
  ...parse(readFileSync(new URL(file, folder), "utf8"), { merge: true }),
}));

const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const SIZED = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
const SCHEMA = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };

const TEMPLATE = { metadata: { labels: { app: "none" } }, spec: { containers: CONTAINERS } };
const WORKLOAD = { replicas: 0, selector: { matchLabels: { app: "none" } }, template: TEMPLATE };
/** The least that the server accepts. */
const SPECS = {
  Pod: { containers: CONTAINERS },
  Service: { ports: [{ port: 80 }] },
  Deployment: WORKLOAD,
  StatefulSet: WORKLOAD,
  PersistentVolumeClaim: { ...SIZED, resources: { requests: { storage: "1Gi" } } },
  PersistentVolume: {
    ...SIZED,
    storageClassName: "unclaimed",
    capacity: { storage: "1Gi" },
    csi: { driver: "disks.example.com", volumeHandle: "1" },
  },
};

export async function defineKinds(cluster: Cluster, projects) {
  const lines = new Map(projects.flatMap(({ kinds = [], crdLabels }) => kinds.map((line) => [line, crdLabels])));
  await Promise.all(
    [...lines].map(async ([line, labels]: any) => {
      const [apiVersion, kind, scope = "Namespaced"] = line.split(" ");
      const [[group, version], plural] = [apiVersion.split("/"), guessPlural(kind)];
      const annotations = { "api-approved.kubernetes.io": "unapproved, a stand-in for tests" };
      const versions = [{ name: version, served: true, storage: true, schema: SCHEMA }];
      const names = { kind, plural, singular: kind === kind.toLowerCase() ? `${kind}-one` : undefined };
      await cluster.apply({
        ...CRD,
        metadata: { name: `${plural}.${group}`, annotations, labels: labels?.[kind] },
        spec: { group, scope, names, versions },
      });
    }),
  );
  return waitFor(async () => {
    const { resources } = await cluster.client.discovery.refresh();
    const served = new Set(resources.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`));
    return [...lines.keys()].every((line: any) => served.has(line.split(" ", 2).join(" "))) && resources;
  });
}

/** Gives the stored objects by `Kind/name`, and the controllers' Deployments. */
export async function build(
  cluster: Cluster,
  resources,
  { name: namespace, controllers, kinds = [] as string[], objects },
) {
  const { setStatus } = kit(cluster);
  const own = resources.filter(({ apiVersion, kind }) =>
    kinds.some((line) => `${line} `.startsWith(`${apiVersion} ${kind} `)),
  );
  const resourceOf = (kind) => [...own, ...resources].find((one) => one.kind === kind && one.preferred);
  await cluster.apply([namespace, `${namespace}-system`].map((name) => object("v1", "Namespace", { name })));
  await cluster.apply(object("v1", "ServiceAccount", { name: "default", namespace }));
  const stored = {};

  async function create(key, { owner, volume, labels, annotations, finalizers, ...body }) {
    const [kind, name] = key.split("/");
    const { apiVersion, namespaced, subresources } = resourceOf(kind);
    const ownerReferences = owner && [ownerReference(stored[owner], { controller: true })];
    const metadata = {
      name,
      namespace: namespaced ? namespace : undefined,
      labels,
      annotations,
      finalizers,
      ownerReferences,
    };
    const rest = JSON.parse(
      JSON.stringify({ metadata, ...body }).replace(/uid\((.*?)\)/g, (_, of) => stored[of].metadata.uid),
    );
    const spec = SPECS[kind]
      ? { ...SPECS[kind], ...(volume && { volumeName: `${namespace}-${name}` }), ...rest.spec }
      : rest.spec;
    const made = (stored[key] = await cluster.client.create(
      { apiVersion, kind, ...rest, spec },
      { fieldManager: controllers[0] },
    ));
    const status = kind === "Pod" ? READY : rest.status;
    if (status && subresources.includes("status")) await setStatus(made, status);
    if (!volume) return;
    await create(`PersistentVolume/${namespace}-${name}`, {
      annotations: { "pv.kubernetes.io/provisioned-by": "disks.example.com" },
      spec: {
        ...SIZED,
        persistentVolumeReclaimPolicy: "Delete",
        claimRef: { namespace, name, uid: made.metadata.uid },
      },
    } as any);
  }
  for (const [key, body] of Object.entries(objects)) await create(key, (body ?? {}) as any);

  const held = Object.values<any>(stored).filter(({ metadata }) => metadata.finalizers);
  const rules = held.map((one) => ({
    apiGroups: [groupOf(one.apiVersion)],
    resources: [resourceOf(one.kind).plural],
    verbs: ["*"],
  }));
  const deployments = await Promise.all(
    controllers.map((name) => runController(cluster, `${namespace}-system`, name, rules)),
  );
  return { stored, deployments };
}

async function runController(cluster: Cluster, namespace: string, name: string, rules: object[]) {
  const labels = { program: name };
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: CONTAINERS } };
  const role = `${namespace}-${name}`;
  const grant = {
    roleRef: { apiGroup: groupOf(RBAC), kind: "ClusterRole", name: role },
    subjects: [{ kind: "ServiceAccount", namespace, name }],
  };
  const [deployment] = (
    await cluster.apply([
      object("v1", "ServiceAccount", { name, namespace }),
      object(RBAC, "ClusterRole", { name: role }, { rules }),
      object(RBAC, "ClusterRoleBinding", { name: role }, grant),
      object("apps/v1", "Deployment", { name, namespace }, { spec: { selector: { matchLabels: labels }, template } }),
    ])
  ).slice(-1);
  const pods = () =>
    cluster.client.list({ apiVersion: "v1", kind: "Pod" }, { namespace, selector: { matchLabels: labels } });
  await kit(cluster).setStatus(await waitFor(async () => (await pods())[0]), READY);
  return deployment;
}
