// Which webhooks and policies a write meets, by our matching and by the API server's.
import fc from "fast-check";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { beforeAll, describe, expect, test } from "vitest";
import { Client } from "../../src/kube/client.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { collectionPath, named, objectPath } from "../../src/kube/url.ts";
import { gatesFor, refuserIn } from "../../src/model/admission.ts";
import { Graph } from "../../src/model/graph.ts";
import { refOf } from "../../src/model/object.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const SEED = Number(process.env.LASTRITES_ADMISSION_SEED ?? 1);
const GATES = Number(process.env.LASTRITES_ADMISSION_GATES ?? 45);
const ADMISSION = "admissionregistration.k8s.io/v1";
const EVERYTHING = { apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"] };

let closedUrl: string;
beforeAll(async () => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  closedUrl = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await once(server.close(), "close");
});

/** The manifests of a webhook that nobody answers for, or of a policy that denies everything. */
function gate(type: string, name: string, { resourceRules, excludeResourceRules, ...match }: any, more: any = {}) {
  const { matchConditions, binding, clientConfig = { url: closedUrl } } = more;
  const head = (kind: string) => ({ apiVersion: ADMISSION, kind, metadata: { name } });
  if (type === "policy") {
    const matchConstraints = { ...match, resourceRules, excludeResourceRules };
    const spec = { matchConstraints, matchConditions, validations: [{ expression: "false" }] };
    return [
      { ...head("ValidatingAdmissionPolicy"), spec },
      {
        ...head("ValidatingAdmissionPolicyBinding"),
        spec: { policyName: name, validationActions: ["Deny"], matchResources: binding },
      },
    ];
  }
  const rules = resourceRules.map((rule) => ({ ...rule, resourceNames: undefined }));
  const webhook = {
    ...match,
    name,
    rules,
    matchConditions,
    clientConfig,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  return [{ ...head(`${type}WebhookConfiguration`), webhooks: [webhook] }];
}

const autoscaler = (metadata: object) => ({
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  metadata,
  spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "absent" } },
});

test("random rules, selectors and scopes match as they do on the server", async ({ onTestFinished }) => {
  const group = `${cluster.unique("matching")}.example.com`;
  const schema = { openAPIV3Schema: { type: "object" } };
  const definition = await cluster.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: ["v1", "v1beta1", "v1alpha1"].map((name) => ({
        name,
        schema,
        served: name !== "v1alpha1",
        storage: name === "v1",
      })),
    },
  });
  await waitFor(() => cluster.client.list({ apiVersion: `${group}/v1beta1`, kind: "Widget" }));
  const [red, plain] = [await cluster.namespace("red", { color: "red" }), await cluster.namespace()];
  const a = { name: "a", namespace: red };
  const b = { name: "b", namespace: plain, labels: { color: "red" } };
  const objects = [
    definition,
    await cluster.get({ apiVersion: "v1", kind: "Namespace", name: red }),
    await cluster.get({ apiVersion: "v1", kind: "Namespace", name: plain }),
    ...(await cluster.apply([
      { apiVersion: `${group}/v1`, kind: "Widget", metadata: a },
      { apiVersion: `${group}/v1beta1`, kind: "Widget", metadata: { ...b, finalizers: ["example.com/hold"] } },
      autoscaler(b),
      { apiVersion: "v1", kind: "Event", metadata: a, involvedObject: { kind: "Pod", ...a } },
      {
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind: "ClusterRole",
        metadata: { name: group, labels: { color: "blue" } },
      },
      { apiVersion: ADMISSION, kind: "ValidatingWebhookConfiguration", metadata: { name: group } },
      gate("policy", group, { resourceRules: [EVERYTHING] })[0],
    ])),
  ];

  const some = (...values: string[]) => fc.subarray(values, { minLength: 1 });
  const starOr = (weight: number, ...values: string[]) =>
    fc.oneof({ weight, arbitrary: fc.constant(["*"]) }, { weight: 2, arbitrary: some(...values) });
  const rarely = <T>(arbitrary: fc.Arbitrary<T>) =>
    fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
  const rule = fc.record({
    operations: starOr(3, "DELETE", "UPDATE", "CREATE"),
    apiGroups: starOr(3, "", group, "autoscaling", "events.k8s.io", "apiextensions.k8s.io"),
    apiVersions: fc.constantFrom(["*"], ["v1"], ["v2"], ["v1beta1"], ["v1alpha1"], ["v9", "v2beta2"], ["v1", "v2"]),
    resources: fc.oneof(
      fc.constantFrom(["*"], ["*/*"], ["*", "*/status"], ["*/finalize", "widgets"], ["namespaces/*", "widgets/*"]),
      some("widgets", "events", "horizontalpodautoscalers", "namespaces", "namespaces/finalize"),
    ),
    scope: rarely(fc.constantFrom("Namespaced", "Cluster")),
    resourceNames: rarely(some("a", "b", red)),
  });
  const selector = rarely(
    fc.constantFrom<object>(
      { matchLabels: { color: "red" } },
      { matchExpressions: [{ key: "color", operator: "DoesNotExist" }] },
      { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: [red] }] },
    ),
  );
  const match = fc.record({
    matchPolicy: fc.constantFrom("Exact", "Equivalent"),
    resourceRules: fc.array(rule, { minLength: 1, maxLength: 3 }),
    excludeResourceRules: fc.option(fc.array(rule, { maxLength: 2 }), { nil: undefined }),
    namespaceSelector: selector,
    objectSelector: selector,
  });
  const types = ["Mutating", "Validating", "policy"];
  const random = fc.sample(fc.tuple(fc.constantFrom(...types, "policy"), match, rarely(match)), {
    seed: SEED,
    numRuns: GATES,
    unbiased: true,
  });
  // One gate of each type that takes everything comes last. Once those three refuse, the server knows the others.
  const drawn = [...random, ...types.map((type) => [type, { resourceRules: [EVERYTHING] }, undefined] as const)];

  // Each gate applies to one user, so that a dry run as that user asks that gate alone, and no other test meets it.
  const gates = [];
  for (const [index, [type, constraints, binding]] of drawn.entries()) {
    const name = `gate-${index}.${group}`;
    const matchConditions = [{ name: "user", expression: `request.userInfo.username == "${name}"` }];
    const manifests = gate(type, name, constraints, { matchConditions, binding });
    const stored = await cluster.apply(manifests);
    const headers = { "Impersonate-User": name, "Impersonate-Group": "system:masters" };
    const client = new Client({ ...cluster.client.connection, headers }, { concurrency: 2 });
    gates.push({ name, manifests, client });
    onTestFinished(async () => {
      await Promise.all([client.close(), ...stored.map((one) => cluster.remove(one))]);
    });
  }

  const graph = new Graph(await takeSnapshot(cluster.client));
  const dryRun = { dryRun: "All" };
  const patch = { query: dryRun, body: {}, contentType: "application/merge-patch+json" };
  const writes = [];
  for (const object of objects) {
    const inGraph = graph.byUid(object.metadata.uid) ?? object;
    const versions = graph.snapshot.resources.filter(
      (one) => one.kind === object.kind && graph.resource(one) === graph.resource(object),
    );
    const add = (operation, sender, apiVersion, method, path, options) =>
      writes.push({ object: { ...inGraph, apiVersion }, operation, sender, request: [method, path, options] });
    for (const version of versions) {
      const path = objectPath(version, object.metadata);
      add("DELETE", "user", version.apiVersion, "DELETE", path, { query: dryRun });
      add("UPDATE", "user", version.apiVersion, "PATCH", path, patch);
      if (version.apiVersion === object.apiVersion && object.metadata.finalizers)
        add("UPDATE", "controller", inGraph.apiVersion, "PATCH", path, patch);
    }
    const preferred = graph.resource(object);
    const path = objectPath(preferred, object.metadata);
    if (preferred.namespaced) {
      const query = { ...dryRun, fieldSelector: named(object.metadata.name) };
      add("DELETE", "sweep", object.apiVersion, "DELETE", collectionPath(preferred, object.metadata.namespace), {
        query,
      });
    } else if (object === definition) {
      add("FINALIZE", undefined, object.apiVersion, "PATCH", `${path}/status`, patch);
    } else if (object.kind === "Namespace") {
      add("FINALIZE", undefined, object.apiVersion, "PUT", `${path}/finalize`, { query: dryRun, body: object });
    }
  }
  const isRefused = ({ name, client }, { request }) =>
    client.request(...request).then(
      () => false,
      (error) => (refuserIn(error.message)?.name === name ? true : Promise.reject(error)),
    );
  for (const last of gates.slice(-types.length)) await waitFor(() => isRefused(last, writes[0]));

  let refusals = 0;
  for (const one of gates.slice(0, GATES)) {
    const label = ({ object, operation, sender, request }) => `${sender} ${operation} ${object.kind} ${request[1]}`;
    const answers = await Promise.all(writes.map((write) => isRefused(one, write)));
    const refused = writes.filter((_, index) => answers[index]);
    const predicted = writes.filter(({ object, operation, sender }) =>
      gatesFor(graph, object, operation, sender).some(({ name }) => name === one.name),
    );
    expect(predicted.map(label), `seed ${SEED}: ${JSON.stringify(one.manifests)}`).toEqual(refused.map(label));
    refusals += refused.length;
  }
  // Gates that matched nothing, or everything, would agree with almost any matching.
  expect(refusals / (GATES * writes.length)).toBeGreaterThan(0.1);
  expect(refusals / (GATES * writes.length)).toBeLessThan(0.9);
});

describe.concurrent("Kubernetes' own deletes use the preferred version, and the sweep gives no name", () => {
  const rule = (fields: object) => ({
    ...EVERYTHING,
    resources: ["horizontalpodautoscalers"],
    operations: ["DELETE"],
    ...fields,
  });
  const exact = (version: string) => ({ matchPolicy: "Exact", resourceRules: [rule({ apiVersions: [version] })] });
  const byName = [rule({ resourceNames: ["app"] })];

  test.for([
    ["sweep", "Exact on another version", "Validating", exact("v1"), undefined],
    ["sweep", "Exact on the preferred version", "Validating", exact("v2"), "WebhookUnavailable"],
    ["sweep", "resourceNames", "policy", { resourceRules: byName }, undefined],
    [
      "sweep",
      "an exclusion by name",
      "policy",
      { resourceRules: [rule({})], excludeResourceRules: byName },
      "PolicyDenies",
    ],
    ["collector", "Exact on another version", "Validating", exact("v1"), undefined],
    ["collector", "Exact on the preferred version", "Validating", exact("v2"), "WebhookUnavailable"],
    ["collector", "resourceNames", "policy", { resourceRules: byName }, "PolicyDenies"],
  ] as const)("the %s, and %s", async ([sender, , type, match, code], { expect, onTestFinished }) => {
    const namespace = await cluster.namespace();
    const owner = await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name: "owner" } });
    const { namespace: _, ...reference } = refOf(owner);
    const ownerReferences = sender === "collector" ? [{ ...reference, blockOwnerDeletion: true }] : undefined;
    const object = await cluster.apply({
      ...autoscaler({ namespace, name: "app", ownerReferences }),
      apiVersion: "autoscaling/v1",
    });
    const name = `${namespace}.example.com`;
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
    const clientConfig = { service: { namespace, name: "absent" } };
    const stored = await cluster.apply(gate(type, name, { ...match, namespaceSelector }, { clientConfig }));
    onTestFinished(async () => {
      await Promise.all(stored.map((one) => cluster.remove(one)));
    });
    const isRefused = (path: string) =>
      cluster.client.request("DELETE", path, { query: { dryRun: "All" } }).then(
        () => false,
        (error) => refuserIn(error.message)?.name === name,
      );
    const paths = ["v1/@", "v2/@", "v2/@/app"].map(
      (path) => `/apis/autoscaling/${path.replace("@", `namespaces/${namespace}/horizontalpodautoscalers`)}`,
    );
    await waitFor(async () => (await Promise.all(paths.map(isRefused))).includes(true));

    const target = sender === "sweep" ? { apiVersion: "v1", kind: "Namespace", name: namespace } : refOf(owner);
    const run = async (command: string, ...flags: string[]) =>
      JSON.parse(
        (await cluster.runCli([command, `${target.kind}/${target.name}`, "-n", namespace, "-o", "json", ...flags]))
          .stdout,
      );
    const cascade = sender === "sweep" ? "Background" : "Foreground";
    const { stuck } = await run("plan", `--cascade=${cascade}`, "--probe");
    expect(stuck.some((entry) => entry.object.name === target.name)).toBe(code !== undefined);

    await cluster.remove(target, cascade);
    if (!code) return cluster.gone(object);
    const blamed = async () =>
      (await run("why")).targets[0].causes.map((cause) => `${cause.code} ${cause.culprit.name}`);
    await expect.poll(blamed, { interval: 2000 }).toContain(`${code} ${name}`);
    expect((await cluster.get(object)).metadata.deletionTimestamp).toBeUndefined();
  });
});
