// Charts and releases for tests: real ones through the real Helm, and hand-built records.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { make } from "./cases-offline.ts";
import { scratch, spawnProgram } from "./cli.ts";
import { annotated, labelled } from "./deployers.ts";
import { refOf } from "../../src/model/object.ts";
import { waitFor } from "./wait-for.ts";

export const asYaml = (objects: any[]) =>
  objects.map((object) => `---\n${typeof object === "string" ? object : JSON.stringify(object)}\n`).join("");

/** Writes a chart with these objects or YAML texts in `templates/` and `crds/`, and gives its folder. */
export function writeChart(templates: any[], crds: any[] = []): string {
  const folder = mkdtempSync(join(scratch().dir, "chart-"));
  const files = {
    "Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    "templates/all.yaml": asYaml(templates),
    ...(crds.length > 0 && { "crds/all.yaml": asYaml(crds) }),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** A home folder for one run of Helm. Runs that share a discovery cache overwrite each other's with older answers. */
export const helmHome = () => ({ HOME: mkdtempSync(join(scratch().dir, "helm-")) });

/** Helm reads discovery once, as soon as a chart's CRDs are established, and discovery may not list their kinds by then. */
async function serveDefinitions(cluster, chart: string) {
  const folder = join(chart, "crds");
  const files = existsSync(folder) ? readdirSync(folder) : [];
  const definitions = await cluster.apply(asYaml(files.map((file) => readFileSync(join(folder, file), "utf8"))));
  for (const { spec } of definitions) {
    await waitFor(() =>
      cluster.client.list({ apiVersion: `${spec.group}/${spec.versions[0].name}`, kind: spec.names.kind }),
    );
  }
}

/** The standard output of a `helm` that must succeed. */
export async function helm(cluster, words: string[], env = {}): Promise<string> {
  const [verb, , chart] = words;
  if (verb === "install") await serveDefinitions(cluster, chart!);
  const quick = verb === "install" || verb === "upgrade" ? ["--disable-openapi-validation"] : [];
  const options = { kubeconfig: cluster.kubeconfig, env: { ...helmHome(), ...env } };
  const { code, stdout, stderr } = await spawnProgram(join(cluster.bin, "helm"), [...words, ...quick], options).exited;
  if (code !== 0) throw new Error(`helm ${words.join(" ")}: ${stderr}`);
  return stdout;
}

export function definition(kind: string, group: string, metadata = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, ...metadata },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
}

/** The Secret in which Helm stores a revision of the release shop/web. `stored` is its JSON, or the bytes to compress. */
export function recordOf(stored: object | Buffer = {}, revision = 1, status = "deployed") {
  const json = Buffer.isBuffer(stored)
    ? stored
    : JSON.stringify({ name: "web", namespace: "shop", info: { status }, ...stored });
  return make("Secret", `shop/sh.helm.release.v1.web.v${revision}`, {
    metadata: { labels: { owner: "helm", name: "web", status, version: String(revision) } },
    data: { release: btoa(gzipSync(json).toString("base64")) },
  });
}

/** The object with the marks that Helm gives to what it installs for shop/web. */
export const installed = (object) =>
  labelled(annotated(object, { "meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop" }), {
    "app.kubernetes.io/managed-by": "Helm",
  });

export const memberOf = (object, policy?: string): any => ({ ...refOf(object), uid: undefined, policy });

/** The release shop/web, as a snapshot has it. */
export function releaseWith(members: any[], more = {}): any {
  const listed = members.map((one) => (one.metadata ? memberOf(one) : one));
  const identity = { name: "web", namespace: "shop", record: refOf(recordOf()), revision: 1, status: "deployed" };
  return { ...identity, members: listed, hooks: [], crds: [], ...more };
}
