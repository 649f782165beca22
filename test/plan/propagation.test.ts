// Every cell of the DeleteOptions table, against the server. No collector runs, so the finalizers stay to be read.
import { expect, test } from "vitest";
import { objectPath } from "../../src/kube/url.ts";
import { refOf } from "../../src/model/object.ts";
import { policyAfterDelete } from "../../src/model/propagation.ts";
import { CONTAINERS } from "../support/cases-kit.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster({ controllerManager: false });

const REQUESTS = [
  {},
  { propagationPolicy: "Orphan" },
  { propagationPolicy: "Background" },
  { propagationPolicy: "Foreground" },
  { orphanDependents: true },
  { orphanDependents: false },
] as const;
const FINALIZERS = { Background: [], Orphan: ["orphan"], Foreground: ["foregroundDeletion"] };

const labels = { app: "a" };
const template = { metadata: { labels }, spec: { containers: CONTAINERS } };
const workload = { selector: { matchLabels: labels }, template };
const job = { template: { spec: { containers: CONTAINERS, restartPolicy: "Never" } } };
const of =
  (apiVersion, kind, rest = {}) =>
  (name) => ({ apiVersion, kind, metadata: { name }, ...rest });
const schema = { openAPIV3Schema: { type: "object" } };
let widget;

const KINDS = {
  ConfigMap: of("v1", "ConfigMap"),
  "a custom resource": async (name) => ({
    ...(await (widget ??= cluster.defineCrd({ kind: "Widget" }))),
    metadata: { name },
  }),
  Deployment: of("apps/v1", "Deployment", { spec: workload }),
  StatefulSet: of("apps/v1", "StatefulSet", { spec: workload }),
  CronJob: of("batch/v1", "CronJob", { spec: { schedule: "@daily", jobTemplate: { spec: job } } }),
  Job: of("batch/v1", "Job", { spec: job }),
  ReplicationController: of("v1", "ReplicationController", { spec: { template } }),
  "an unscheduled Pod": of("v1", "Pod", { spec: template.spec }),
  "a scheduled Pod": of("v1", "Pod", {
    spec: { ...template.spec, nodeName: "n", terminationGracePeriodSeconds: 3600 },
  }),
  Event: of("v1", "Event", { involvedObject: { kind: "Pod", namespace: "default", name: "p" } }),
  Namespace: of("v1", "Namespace"),
  "a Namespace that has been swept": of("v1", "Namespace"),
  CRD: (name) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${name}.example.com` },
    spec: {
      group: `${name}.example.com`,
      scope: "Cluster",
      names: { kind: "Thing", plural: "things" },
      versions: [{ name: "v1", served: false, storage: true, schema }],
    },
  }),
};

async function send(object, body) {
  const path = objectPath(await cluster.client.discovery.resolve(object), object.metadata);
  // The server's own controllers write to a new CRD, and its first DELETE does not retry a conflict.
  await waitFor(() => cluster.client.request("DELETE", path, { body }));
  return cluster.get(refOf(object));
}

test.concurrent.each(Object.keys(KINDS))("%s", async (kind) => {
  const cells = Object.keys(FINALIZERS).flatMap((had) =>
    REQUESTS.flatMap((request) => [false, true].map((repeated) => ({ had, request, repeated }))),
  );
  await Promise.all(
    cells.map(async ({ had, request, repeated }) => {
      const manifest = await KINDS[kind](cluster.unique("cell"));
      manifest.metadata.finalizers = ["example.com/keep", ...FINALIZERS[had]];
      let before: any = await cluster.client.create(manifest);
      if (repeated) before = await send(before, { propagationPolicy: had });
      if (repeated && kind.includes("swept")) {
        const body = { ...before, spec: {} };
        before = await cluster.client.request("PUT", `/api/v1/namespaces/${before.metadata.name}/finalize`, { body });
      }
      const after = await send(before, request);
      const carried = after.metadata.finalizers.filter((name) => name === "orphan" || name === "foregroundDeletion");
      expect(carried, JSON.stringify({ had, request, repeated })).toEqual(
        FINALIZERS[policyAfterDelete(before, request)],
      );
    }),
  );
});
