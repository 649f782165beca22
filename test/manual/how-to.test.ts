// Runs the commands of the README and of the start and how-to pages, as printed, and compares their output with the pages'.
// `npm run manual` rewrites the output in the pages. Each test sets up what its page describes, and before each command
// waits until the cluster is in the state that the page shows.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { connect } from "../../src/lifecycle/connect.ts";
import { binOf } from "../../src/model/protection/retain-marks.ts";
import { object, RBAC } from "../support/cases-kit.ts";
import { asYaml, helm, writeChart } from "../support/helm.ts";
import { cleanup, type Running, scratch, spawnCli, spawnProgram, waitFor } from "../support/index.ts";
import { openPage, type Reader } from "./how-to/reader.ts";
import { deploymentOf, diskOf, namespaceOf, operatorOf, stageOn, type Stage } from "./how-to/stage.ts";

// The pages show the output of the default release of Kubernetes.
const onDefaultRelease = describe.skipIf(process.env.LASTRITES_KUBE_VERSION);

/** All pages share one sandbox. A pooled control plane would show `undo` the deletions of earlier tests. */
let sandbox: Running;
let cluster: { bin: string; kubeconfig: string };
let stage: Stage;
/** The output of the commands with which the sandbox page starts, which have to run before any other page. */
const openingCommands = new Map<string, string>();

const topics = operatorOf("Topic", "streams");
const buckets = operatorOf("Bucket", "storage");
const caches = operatorOf("Cache", "caching");
const reports = operatorOf("Report", "reporting");
const followed: string[] = [];

beforeAll(async () => {
  sandbox = await spawnCli(["sandbox"]);
  openingCommands.set("lastrites sandbox", await sandbox.waitForOutput("Press Ctrl-C", 300_000));
  const [, kubeconfig, bin] = /KUBECONFIG=(\S+)\n.*PATH":(\S+)/.exec(sandbox.output);
  cluster = { bin, kubeconfig };
  stage = stageOn(connect({ kubeconfig }));
  const words = ["apply", "-f", "examples/shop/crd.yaml"];
  const { stdout } = await spawnProgram(`${bin}/kubectl`, words, { kubeconfig, env: { HOME: scratch().dir } }).exited;
  openingCommands.set(`kubectl ${words.join(" ")}`, stdout);
  await stage.apply([topics.crd, caches.crd, reports.crd]);
  await Promise.all([topics.crd, caches.crd, reports.crd, operatorOf("Queue", "shop").crd].map(stage.served));
});

afterAll(async () => {
  await stage?.client.close();
  await sandbox.kill("SIGINT");
  await cleanup();
});

function page(path: string, follow: (reader: Reader, expect) => Promise<void>) {
  followed.push(path);
  test.concurrent(path, async ({ expect }) => {
    const reader = await openPage(path, expect);
    reader.kubeconfig = cluster.kubeconfig;
    await follow(reader, expect);
    reader.close();
  });
}

/** These charts have no `crds` folder, so `helm` has nothing to apply first. */
const installChart = (name: string, namespace: string, objects: object[]) =>
  helm({ ...cluster, apply: async () => [] }, ["install", name, writeChart(objects), "-n", namespace]);

function saveChart(reader: Reader, objects: object[]) {
  reader.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
  reader.write("chart/templates/all.yaml", asYaml(objects));
}

onDefaultRelease("pages that run side by side", () => {
  page("docs/start/install.md", (reader) => reader.run("--version"));

  followed.push("README.md");
  page("docs/start/sandbox.md", async (reader, expect) => {
    reader.quote(openingCommands);
    reader.quote(openingCommands);
    await reader.run("shop.yaml");
    await stage.settle("shop", { podsRun: false });
    await reader.run("plan", 2);
    await reader.run("delete");
    await stage.swept("shop");
    await stage.until(diskOf("shop", "database", "disk-7").volume, ({ status }) => status.phase === "Released");
    await reader.run("why", 2);
    await reader.run("undo", 0, "y");

    const readme = await openPage("README.md", expect);
    while (readme.hasMore()) readme.quote(reader.printed);
    readme.close();
  });

  page("docs/how-to/stuck.md", async (reader) => {
    const topic = topics.instance("payments", "invoices");
    await Promise.all([stage.namespace("payments"), stage.namespace("streams", topics.scaledDown)]);
    await stage.apply([topic], topics.name);
    await stage.remove(namespaceOf("payments"));
    await stage.swept("payments");
    await reader.run("why", 2);
    await reader.run("fix", 2);
    await Promise.all([reader.run("--apply"), stage.cleanUp(topic, topics.deployment)]);
  });

  page("docs/how-to/preview-a-delete.md", async (reader) => {
    const { volume, claim } = diskOf("analytics", "warehouse", "disk-3");
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "warehouse" } }];
    await stage.namespace("analytics", [volume, claim, deploymentOf("analytics", "reports", { volumes })]);
    await reader.run("plan");
    await reader.run("delete", 0, "y");
  });

  page("docs/how-to/undo.md", async (reader) => {
    const settings = object("v1", "ConfigMap", { namespace: "billing", name: "settings" });
    const token = object("v1", "Secret", { namespace: "billing", name: "token" });
    await stage.namespace("billing", [settings, token]);
    await stage.namespace("storefront", [
      object("v1", "Secret", { namespace: "storefront", name: "database" }, { stringData: { password: "example" } }),
      object("v1", "Service", { namespace: "storefront", name: "web" }, { spec: { ports: [{ port: 80 }] } }),
      deploymentOf("storefront", "web"),
    ]);
    for (const one of [settings, token, namespaceOf("storefront")]) await stage.remove(one);
    await stage.until(namespaceOf("storefront"), (stored) => !stored);
    await reader.run("undo ns/", 0, "y");
    await reader.run("undo -n");
  });

  page("docs/how-to/check-a-pull-request.md", async (reader) => {
    const { volume, claim } = diskOf("wiki", "pages", "disk-5");
    await stage.namespace("wiki", [volume]);
    await installChart("wiki", "wiki", [claim]);
    await stage.settle("wiki");
    saveChart(reader, [diskOf("wiki", "wiki-pages", "disk-6").claim]);
    await reader.run("snapshot");
    await reader.run("helm template");
    await reader.run("plan", 2);
  });

  page("docs/how-to/find-hazards.md", async (reader) => {
    saveChart(reader, [buckets.crd, ...buckets.objects]);
    await reader.run("audit", 2);
  });

  page("docs/how-to/one-namespace.md", async (reader) => {
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "admin" };
    const subjects = [{ kind: "User", name: "alice" }];
    await stage.namespace("team-a", [
      object(RBAC, "RoleBinding", { namespace: "team-a", name: "admin" }, { roleRef, subjects }),
      deploymentOf("team-a", "api"),
    ]);
    const config = parse(readFileSync(cluster.kubeconfig, "utf8"));
    config.users[0].user.as = "alice";
    config.contexts[0].context.namespace = "team-a";
    reader.kubeconfig = scratch().write("alice.json", JSON.stringify(config));
    // Kubernetes fills in the role admin in several steps, and the API server learns of each a moment later.
    const alice = connect({ kubeconfig: reader.kubeconfig });
    for (const [apiVersion, kind] of [
      ["v1", "Pod"],
      ["v1", "Secret"],
      [RBAC, "Role"],
    ]) {
      await waitFor(() => alice.list({ apiVersion, kind }, { namespace: "team-a" }));
    }
    await alice.close();
    await reader.run("plan", 3);
    await reader.run("delete", 0, "y");
  });

  page("docs/how-to/alerts.md", async (reader) => {
    await stage.namespace("archive");
    await stage.apply([reports.instance("archive", "yearly")], reports.name);
    await stage.namespace("reporting", reports.scaledDown);
    await stage.remove(namespaceOf("archive"));
    await stage.swept("archive");
    const monitor = reader.start("monitor");
    reader.port = Number(await waitFor(() => /"port":(\d+)/.exec(reader.read("monitor.log"))?.[1]));
    const metrics = async () => (await fetch(`http://127.0.0.1:${reader.port}/metrics`)).text();
    await waitFor(async () => (await metrics()).includes('name="archive"'));
    await reader.run("curl");
    await monitor.kill();
    await reader.run("helm template");
  });
});

onDefaultRelease("the page that adds and removes a kind, which other pages would find unreadable for a moment", () => {
  page("docs/how-to/uninstall-an-operator.md", async (reader) => {
    const [bucket, cache] = [buckets.instance("photos", "originals"), caches.instance("photos", "thumbnails")];
    await Promise.all([
      stage.namespace("storage"),
      stage.namespace("photos"),
      stage.namespace("caching", caches.objects),
    ]);
    await installChart("buckets", "storage", [buckets.crd, ...buckets.objects]);
    await Promise.all([stage.served(buckets.crd), stage.settle("storage")]);
    await Promise.all([stage.apply([bucket], buckets.name), stage.apply([cache], caches.name)]);
    reader.write("cache-operator.yaml", asYaml([caches.crd, ...caches.objects]));
    await reader.run("plan --release", 2);
    await Promise.all([reader.run("delete --release", 0, "destroy"), stage.cleanUp(bucket, buckets.deployment)]);
    await waitFor(async () =>
      (await stage.client.discovery.refresh()).resources.every(({ kind }) => kind !== "Bucket"),
    );
    await reader.run("delete -f");
  });
});

onDefaultRelease("pages that add rules and policies, which the plans above would report", () => {
  page("docs/how-to/protect-data.md", async (reader) => {
    const [ledger, uploads] = [diskOf("accounts", "ledger", "disk-1"), diskOf("media", "uploads", "disk-2")];
    await Promise.all([
      stage.namespace("accounts", Object.values(ledger)),
      stage.namespace("media", Object.values(uploads)),
    ]);
    await reader.run("rbac");
    await reader.run("--apply");
    const accounts = await stage.get(namespaceOf("accounts"));
    const dryRun = { propagation: "Background", dryRun: true } as const;
    await waitFor(() =>
      stage.client.delete(accounts, dryRun).then(
        () => false,
        (error) => /Protection/.test(error.message),
      ),
    );
    await reader.run("delete ns/", 1);
    await reader.run("--retain-for");
    await stage.until(uploads.volume, ({ spec }) => spec.persistentVolumeReclaimPolicy === "Retain");
    await reader.run("delete pvc/");
    await stage.until(uploads.volume, (volume) => binOf([volume])[0]?.expiry);
    await reader.run("protect -n");
  });

  page("docs/how-to/wait-for-another-object.md", async (reader) => {
    const secret = object("v1", "Secret", { namespace: "mail", name: "tls" });
    const volumes = [{ name: "tls", secret: { secretName: "tls" } }];
    await stage.namespace("mail", [secret, deploymentOf("mail", "smtp", { volumes })]);
    await reader.run("rbac");
    await reader.run("apply");
    const rule = object("lastrites.dev/v1alpha1", "DeletionRule", { name: "secret-in-use" });
    await stage.until(rule, ({ status }) =>
      status.conditions.some(({ type, status }) => type + status === "ReadyTrue"),
    );
    await reader.run("wait");
    await reader.run("delete");
    await stage.until(rule, ({ status }) => status.held.length === 1);
    await reader.run("why", 2);
  });
});

test("every start and how-to page is followed, or has no command", async () => {
  const pages = ["docs/start", "docs/how-to"].flatMap((dir) => readdirSync(dir).map((name) => `${dir}/${name}`));
  for (const path of pages.filter((one) => !followed.includes(one))) (await openPage(path, expect)).close();
});

test("Ctrl-C removes the sandbox", async () => {
  expect(await sandbox.kill("SIGINT")).toMatchObject({ code: 0 });
  expect(existsSync(cluster.kubeconfig)).toBe(false);
});
