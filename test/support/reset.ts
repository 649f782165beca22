// Returns a used control plane to the state that it had when new, and checks that the API server has noticed.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Agent, request } from "undici";
import type { ControlPlane } from "../../src/testing/index.ts";
import { readKeys, restoreKeys } from "./stored-keys.ts";
import { waitFor } from "./wait-for.ts";

/** The API server may create these after it has reported itself ready. */
const LATE_KEYS = [
  "/registry/namespaces/kube-node-lease",
  "/registry/namespaces/kube-public",
  "/registry/services/specs/default/kubernetes",
  "/registry/configmaps/kube-system/extension-apiserver-authentication",
  "/registry/configmaps/kube-system/kube-apiserver-legacy-service-account-token-tracking",
];
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const RBAC = "/apis/rbac.authorization.k8s.io/v1";

/** Records the state of a new control plane with no controller manager. Gives the function that restores that state. */
export async function recordCleanState(plane: ControlPlane): Promise<() => Promise<void>> {
  const api = apiOf(plane);
  const keys = await waitFor(async () => {
    const found = await readKeys(plane.etcd);
    return LATE_KEYS.every((key) => found.has(key)) && found;
  });
  const groups = await servedGroups(api);
  const files = new Set(readdirSync(plane.dir));

  return async function reset() {
    await restoreKeys(plane.etcd, keys);
    await waitForAdmissionAndRbac(api, plane.server);
    await waitFor(
      async () => {
        // Also removes the markers, and any APIService that the server registered again before it saw its CRD go.
        await restoreKeys(plane.etcd, keys);
        assert.deepEqual(await servedGroups(api), groups);
        assert.deepEqual([...(await readKeys(plane.etcd)).keys()], [...keys.keys()]);
        return true;
      },
      { message: "discovery and etcd to be as they were at the start" },
    );
    // kubectl's discovery cache is among these files.
    for (const name of readdirSync(plane.dir)) if (!files.has(name)) rmSync(join(plane.dir, name), { recursive: true });
    truncateSync(join(plane.dir, "audit.log"));
  };
}

type Api = ReturnType<typeof apiOf>;

/** Plain requests as the administrator, so that a bug in our own client cannot pass for a clean control plane. */
function apiOf({ server, ca, tokens }: ControlPlane) {
  const dispatcher = new Agent({ connect: { ca } });
  return async (path: string, body?: object, accept = "application/json"): Promise<any> => {
    const headers = { accept, authorization: `Bearer ${tokens.admin}`, "content-type": "application/json" };
    const method = body ? "POST" : "GET";
    return (await request(server + path, { dispatcher, method, headers, body: JSON.stringify(body) })).body.json();
  };
}

/** The group versions in plain and in aggregated discovery, which the server updates separately. */
async function servedGroups(api: Api): Promise<string[][]> {
  const { groups } = await api("/apis");
  const { items = [] } = await api(
    "/apis",
    undefined,
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json",
  );
  return [
    groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion)).toSorted(),
    items.flatMap(({ metadata, versions }) => versions.map(({ version }) => `${metadata.name}/${version}`)).toSorted(),
  ];
}

/**
 * The API server enforces webhooks, policies and role bindings from caches, which lag by up to a second. Each cache
 * takes changes in order: once a new marker is in force, the objects deleted before it no longer are.
 * A marker matches only its own random name, so it affects no test while it lingers.
 */
async function waitForAdmissionAndRbac(api: Api, server: string): Promise<void> {
  const create = async (path: string, name: string, content: object) => {
    const isStored = async () => (await api(path, { metadata: { name }, ...content })).metadata.uid;
    await waitFor(isStored, { message: `a marker to be stored at ${path}` });
  };
  const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
  const selectorFor = (name: string) => ({ matchLabels: { marker: name } });
  const refusesConfigMap = (name: string) => async () => {
    const metadata = { name: "marked", labels: { marker: name } };
    return (await api("/api/v1/namespaces/default/configmaps?dryRun=All", { metadata })).message?.includes(name);
  };

  async function webhook(resource: string, name: string) {
    // The call fails, since no authority is given for the server's certificate.
    const fields = { clientConfig: { url: server }, admissionReviewVersions: ["v1"], sideEffects: "None", rules };
    const webhooks = [{ name: `${name}.example.com`, objectSelector: selectorFor(name), ...fields }];
    await create(`${ADMISSION}/${resource}`, name, { webhooks });
    await waitFor(refusesConfigMap(name), { message: `a marker in ${resource} to be enforced` });
  }

  async function policy(name: string) {
    if ((await api(`${ADMISSION}/validatingadmissionpolicies`)).code === 404) return;
    const matchConstraints = { resourceRules: rules, objectSelector: selectorFor(name) };
    const spec = { matchConstraints, validations: [{ expression: "false" }] };
    await create(`${ADMISSION}/validatingadmissionpolicies`, name, { spec });
    const binding = { policyName: name, validationActions: ["Deny"] };
    await create(`${ADMISSION}/validatingadmissionpolicybindings`, name, { spec: binding });
    await waitFor(refusesConfigMap(name), { message: "a marker policy to be enforced" });
  }

  async function roleBinding(resource: string, name: string) {
    const roleRef = { kind: "ClusterRole", name: "cluster-admin" };
    await create(`${RBAC}/${resource}`, name, { roleRef, subjects: [{ kind: "User", name }] });
    const spec = { user: name, resourceAttributes: { namespace: "default", verb: "get", resource: "pods" } };
    const isAllowed = async () =>
      (await api("/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
    await waitFor(isAllowed, { message: `a marker in ${resource} to be enforced` });
  }

  await Promise.all([
    webhook("mutatingwebhookconfigurations", randomUUID()),
    webhook("validatingwebhookconfigurations", randomUUID()),
    policy(randomUUID()),
    roleBinding("clusterrolebindings", randomUUID()),
    roleBinding("namespaces/default/rolebindings", randomUUID()),
  ]);
}
