import { join } from "node:path";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { POLICY, POLICY_BINDING } from "../../src/model/admission.ts";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { helmHome } from "../support/helm.ts";
import { spawnProgram, waitFor } from "../support/index.ts";

export const root = (...path) => join(import.meta.dirname, "../..", ...path);
export const CHART = root("charts/lastrites");
export const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
export const SECRET = { apiVersion: "v1", kind: "Secret" };
export const POD = { apiVersion: "v1", kind: "Pod" };
export const LEASE = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" };

export const documents = (yaml) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? []);

export function helm({ bin, kubeconfig }, ...words) {
  return spawnProgram(join(bin, "helm"), words, { kubeconfig, env: helmHome() });
}

/** The standard output of a program that must succeed. */
export async function output(running) {
  const { code, stdout, stderr } = await (running.exited ?? running);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** Waits until a rule or Mirror is ready in its latest version. */
export function isReady(cluster, name, kind = DELETION_RULE) {
  return waitFor(async () => {
    const { metadata, status } = await cluster.client.get({ ...kind, name });
    const ready = status?.conditions?.find(({ type }) => type === "Ready");
    if (status?.observedGeneration === metadata.generation && ready?.status === "True") return true;
    throw new Error(`${name} is not ready: ${ready?.message}`);
  });
}

export const finalizersOf = async (cluster, object) => (await cluster.get(object))?.metadata.finalizers ?? [];

export const policiesIn = async ({ client }) => [
  ...(await client.list(POLICY)),
  ...(await client.list(POLICY_BINDING)),
];

/** Every finalizer with our name in it on these kinds, as kubectl sees them. */
export async function oursOn(cluster, kinds) {
  const all = await cluster.kubectl(["get", kinds, "-A", "-o", "jsonpath={.items[*].metadata.finalizers[*]}"]);
  return all.split(" ").filter((finalizer) => finalizer.includes("lastrites"));
}
