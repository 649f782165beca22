// Deployers through the command line, on small stand-ins for their CRDs. No controller runs: test/argo-cd has the real one.
import { beforeAll, expect, test } from "vitest";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { refOf } from "../../src/model/object.ts";
import { argumentsOf, kit, object } from "../support/cases-kit.ts";
import {
  ARGO_FINALIZER,
  entryOf,
  EVERYTHING_PERMITTED,
  fluxInventory,
  fluxLabelled,
  tracked,
} from "../support/deployers.ts";
import { useCluster, waitFor } from "../support/index.ts";

const cluster = useCluster();
const ARGO = "argoproj.io/v1alpha1";

beforeAll(() =>
  Promise.all([
    ...["Application", "AppProject"].map((kind) =>
      cluster.defineCrd({ kind, group: "argoproj.io", version: "v1alpha1" }),
    ),
    cluster.defineCrd({ kind: "Kustomization", group: "kustomize.toolkit.fluxcd.io" }),
  ]),
);

async function json(...args: string[]) {
  const { code, stdout } = await cluster.runCli([...args, "-o", "json"]);
  return { code, ...JSON.parse(stdout) };
}
const kinds = (entries) => entries.map((entry) => entry.object.kind);

test.concurrent("a Kustomization is followed out of its namespace to a disk, and its variables stay out of snapshots", async () => {
  const { namespace, storage, patch, setStatus, runController } = kit(cluster);
  const [home, shop] = await Promise.all([namespace("flux"), namespace("shop")]);
  const { name } = home.metadata;
  const [{ volume }] = await Promise.all([storage(shop), runController(name, "kustomize-controller")]);
  await patch(shop, { metadata: { labels: fluxLabelled(shop, "apps", "kustomize", name).metadata.labels } });
  const apps = await cluster.apply(
    object(
      "kustomize.toolkit.fluxcd.io/v1",
      "Kustomization",
      { namespace: await cluster.namespace(), name: "apps", finalizers: ["finalizers.fluxcd.io"] },
      { spec: { prune: true, postBuild: { substitute: { dsn: "hunter2" } } } },
    ),
  );
  await setStatus(apps, fluxInventory([shop]));
  expect(kinds((await json("plan", ...argumentsOf(apps))).kept)).toEqual(["Namespace"]);

  const { labels } = fluxLabelled(shop, "apps", "kustomize", apps.metadata.namespace).metadata;
  await patch(shop, { metadata: { labels } });
  const report = await json("plan", ...argumentsOf(apps), "--fail-on", "data-loss");
  expect(kinds(report.deleted)).toEqual(expect.arrayContaining(["Namespace", "PersistentVolumeClaim"]));
  expect(report).toMatchObject({
    code: 2,
    stuck: [],
    dataLoss: [
      { object: refOf(volume), confidence: "certain", reason: expect.stringContaining("deletionPolicy: Orphan") },
    ],
  });
  expect(JSON.stringify(await takeSnapshot(cluster.client, { focus: [refOf(apps)] }))).not.toContain("hunter2");
});

test.concurrent("deleting the namespace of Argo CD undeploys nothing, from delete through why to fix", async () => {
  const { namespace, setStatus, marked, runController } = kit(cluster);
  const home = await namespace("argocd");
  const here = (name: string, more = {}) => ({ namespace: home.metadata.name, name, ...more });
  const settings = tracked(
    object("v1", "ConfigMap", { namespace: await cluster.namespace(), name: "settings" }),
    "shop",
  );
  const [deployed, app] = await cluster.apply([
    settings,
    object(ARGO, "Application", here("shop", { finalizers: [ARGO_FINALIZER] }), { spec: { project: "default" } }),
    object(ARGO, "AppProject", here("default"), { spec: EVERYTHING_PERMITTED }),
  ]);
  await setStatus(app, { controllerNamespace: home.metadata.name, resources: [entryOf(settings)] });
  await runController(home.metadata.name, "argocd-application-controller");

  const attempt = await json("delete", ...argumentsOf(home), "--yes");
  expect(attempt).toMatchObject({ code: 2, outcome: "blocked", sent: [], refused: [{ object: refOf(app) }] });

  await cluster.remove(home);
  await marked(app);
  const cause = await waitFor(async () => {
    const [first] = (await json("why", ...argumentsOf(home))).targets[0].causes;
    return first.code === "CleanupUnsafe" && first;
  });
  expect(cause).toMatchObject({ culprit: refOf(app), related: [refOf(deployed)] });

  await cluster.runCli(["fix", ...argumentsOf(home), "--apply", "--force", "--yes"]);
  await cluster.gone(home);
  expect((await cluster.get(deployed)).metadata.deletionTimestamp).toBeUndefined();
});
