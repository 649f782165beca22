// Has the real Argo CD deploy random trees of Applications, plans a delete in each, makes it, and compares.
import { plan, type PlanReport } from "../../src/analysis/plan/index.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { Graph } from "../../src/model/graph.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../src/model/object.ts";
import { compare, type Mismatch } from "../differential/compare.ts";
import { awaitsSweep } from "../differential/settle.ts";
import { APPLICATION, ARGO_NAMESPACE, startArgoCd, type ArgoCd } from "../support/argo-cd.ts";
import { kit } from "../support/cases-kit.ts";
import { startCluster, type Cluster } from "../support/cluster.ts";
import { waitFor } from "../support/wait-for.ts";
import { NARROW_PROJECT, PIN, prefixOf, SHARED, treeOf, type Tree } from "./tree.ts";

export type Tracking = "annotation" | "label";

export interface Trial {
  tree: Tree;
  before: KubeObject[];
  after: ReadonlyMap<string, KubeObject>;
  report: PlanReport;
  mismatches: Mismatch[];
}

const KINDS = [
  ...["Namespace", "ConfigMap", "Secret", "ServiceAccount"].map((kind) => ({ apiVersion: "v1", kind })),
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" },
  { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  APPLICATION,
];
const REFRESH = "argocd.argoproj.io/refresh";
/** How long a cluster that disagrees with a plan may stand still before that counts as its last word. */
const PATIENCE_MS = 45_000;

const applicationCalled = (name: string) => ({ ...APPLICATION, namespace: ARGO_NAMESPACE, name });

async function edit(cluster: Cluster, { edits }: Tree): Promise<void> {
  for (const { manifest, edit: what } of edits) {
    const object = await cluster.get({ ...manifest.metadata, apiVersion: manifest.apiVersion, kind: manifest.kind });
    const { namespace = SHARED, name, uid, labels, annotations } = object.metadata;
    const beside = (metadata: object) =>
      cluster.client.create({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { namespace, name: `${name}-extra`, ...metadata },
      });
    const ownerReferences = [{ apiVersion: object.apiVersion, kind: object.kind, name, uid, blockOwnerDeletion: true }];
    if (what === "delete") await cluster.remove(object);
    else if (what === "copy") await beside({ labels, annotations });
    else if (what === "dependent") await beside({ ownerReferences, labels, annotations });
    else if (what === "pinned dependent") await beside({ ownerReferences, finalizers: [PIN] });
    else await cluster.client.patch(object, { merge: { metadata: { labels: null, annotations: null } } });
  }
}

/** Has Argo CD compare each of these Applications with the cluster again, and waits until it has. */
async function refreshAll(cluster: Cluster, argo: ArgoCd, names: string[]): Promise<void> {
  await Promise.all(names.map((name) => argo.refresh(name)));
  const isAsked = ({ metadata }: KubeObject) => metadata.annotations?.[REFRESH] !== undefined;
  await waitFor(async () => !(await cluster.client.list(APPLICATION)).some(isAsked), {
    timeout: 240_000,
    message: argo.logs,
  });
}

/** Sends a deletion through Argo CD's queue and one through the collector's. Both have then seen what came before. */
async function flush(cluster: Cluster, argo: ArgoCd): Promise<void> {
  const name = cluster.unique("flush");
  const finalizers = ["resources-finalizer.argocd.argoproj.io"];
  const application = await cluster.client.create(argo.application(name, { finalizers }, { syncPolicy: {} }));
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", uid: name }];
  const orphan = await cluster.client.create({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: SHARED, name, ownerReferences },
  });
  await cluster.remove(application);
  await Promise.all([cluster.gone(application, 120_000), cluster.gone(orphan)]);
}

/** Waits until two flushes in a row change nothing and `agrees` does, or until nothing has changed for `PATIENCE_MS`. */
function settle(cluster: Cluster, argo: ArgoCd, agrees: (objects: Map<string, KubeObject>) => boolean) {
  let [last, changed, quietRounds] = ["", Date.now(), 0];
  return waitFor(
    async () => {
      await flush(cluster, argo);
      const all = (await Promise.all(KINDS.map((kind) => cluster.client.list(kind)))).flat();
      const objects = new Map(all.map((object) => [object.metadata.uid, object]));
      const now = JSON.stringify(all.map(({ metadata: m }) => [m.uid, m.deletionTimestamp, m.finalizers]));
      if (now !== last) [last, changed, quietRounds] = [now, Date.now(), -1];
      if (Date.now() - changed > PATIENCE_MS) return objects;
      if (
        ++quietRounds >= 2 &&
        !all.some((one) => one.kind === "Namespace" && awaitsSweep(one, all)) &&
        agrees(objects)
      )
        return objects;
      // Argo CD does not hear of every object that goes, and would look again only at its next periodic sync.
      for (const one of all.filter((each) => each.kind === APPLICATION.kind && isTerminating(each))) {
        const annotations = { "example.com/woken": String(Date.now()) };
        await cluster.client.patch(one, { merge: { metadata: { annotations } } });
      }
      return undefined;
    },
    { timeout: 10 * 60_000, message: () => `the cluster to settle\n${argo.logs()}` },
  );
}

/** `compare`, and also: what the plan is certain that a deployer keeps is still alive. */
export function mismatchesOf({ report, before }: Pick<Trial, "report" | "before">, after: Trial["after"]): Mismatch[] {
  const isAlive = (uid = "") => after.has(uid) && !isTerminating(after.get(uid)!);
  const lost = report.kept.filter(({ object, confidence }) => confidence === "certain" && !isAlive(object.uid));
  return [
    ...compare(report, { before, after, refused: new Set(), named: new Set() }),
    ...lost.map(({ object }): Mismatch => ({ type: "wrong certain", text: `${describe(object)} was not kept` })),
  ];
}

export async function runTrials(seeds: number[], tracking: Tracking): Promise<Trial[]> {
  const cluster = await startCluster();
  let stopArgo = async () => {};
  try {
    const argo = await startArgoCd(cluster, { "application.resourceTrackingMethod": tracking });
    stopArgo = argo.stop;
    const trees = seeds.map((seed) => treeOf(seed, argo));
    const names = trees.flatMap(({ folders }) => Object.keys(folders));
    await cluster.apply([{ apiVersion: "v1", kind: "Namespace", metadata: { name: SHARED } }, NARROW_PROJECT]);
    // The controller runs outside the cluster, and a plan is certain only if it finds a healthy workload.
    await kit(cluster).runController(ARGO_NAMESPACE, "argocd-application-controller");
    const revision = await argo.commit(Object.assign({}, ...trees.map(({ folders }) => folders)));
    await cluster.apply(trees.map(({ root }) => root));
    await argo.synced(names, revision, 360_000);

    await Promise.all(trees.map((tree) => edit(cluster, tree)));
    for (const name of trees.flatMap(({ narrowed }) => narrowed)) {
      await cluster.client.patch(applicationCalled(name), {
        merge: { spec: { project: NARROW_PROJECT.metadata.name } },
      });
    }
    await refreshAll(cluster, argo, names);

    const graph = new Graph(await takeSnapshot(cluster.client));
    const planned = trees.map((tree) => {
      const target = refOf(graph.find(applicationCalled(tree.target))!);
      const isOfTree = ({ kind, metadata }: KubeObject) =>
        metadata.name.startsWith(prefixOf(tree.seed)) && KINDS.some((one) => one.kind === kind);
      return { tree, target, report: plan(graph, [target]), before: graph.snapshot.objects.filter(isOfTree) };
    });
    await Promise.all(planned.map(({ target }) => cluster.remove(target)));
    const after = await settle(cluster, argo, (now) => planned.every((one) => mismatchesOf(one, now).length === 0));
    return planned.map((one) => ({ ...one, after, mismatches: mismatchesOf(one, after) }));
  } finally {
    await stopArgo();
    await cluster.stop();
  }
}

/** For each list of the plans: how many entries it had, and how many of them were certain. */
export function tally(trials: Trial[]) {
  const of = (list: "deleted" | "stuck" | "kept") => {
    const entries = trials.flatMap(({ report }) => report[list] as { confidence: string }[]);
    return { entries: entries.length, certain: entries.filter(({ confidence }) => confidence === "certain").length };
  };
  return { deleted: of("deleted"), stuck: of("stuck"), kept: of("kept") };
}

/** All that it takes to understand a mismatch. */
export function account({ tree, before, after, report, mismatches }: Trial): string {
  const state = (object?: KubeObject) => (!object ? "gone" : isTerminating(object) ? "terminating" : "live");
  const lists = (["deleted", "stuck", "kept"] as const).map(
    (list) => `  ${list}: ${report[list].map((e) => e.object.name + (e.confidence === "likely" ? "?" : "")).join(" ")}`,
  );
  return [
    `seed ${tree.seed}: delete of ${tree.target}`,
    ...mismatches.map(({ type, text }) => `  ${type}: ${text}`),
    ...before.map((object: any) => {
      const { uid, labels, annotations, finalizers } = object.metadata;
      const marks = JSON.stringify(
        [labels, annotations, finalizers, object.spec?.project, object.spec?.syncPolicy?.syncOptions].filter(Boolean),
      );
      return `  ${describe(object)} ${marks.replaceAll("argocd.argoproj.io", "")}: ${state(object)} => ${state(after.get(uid))}`;
    }),
    ...lists,
  ].join("\n");
}
