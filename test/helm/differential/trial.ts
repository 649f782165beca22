// What the trials with Helm and with Argo CD share: editing live objects, waiting for the end, and comparing it with the plan.
import type { PlanReport } from "../../../src/analysis/plan/index.ts";
import { formatSnapshot, openSnapshot } from "../../../src/kube/snapshot/format.ts";
import { takeSnapshot } from "../../../src/kube/snapshot/take.ts";
import { conditionsOf } from "../../../src/model/conditions.ts";
import { describe, isTerminating, type KubeObject } from "../../../src/model/object.ts";
import type { Snapshot } from "../../../src/model/snapshot.ts";
import { compare, type Mismatch } from "../../differential/compare.ts";
import { object, ownerReference } from "../../support/cases-kit.ts";
import type { Cluster } from "../../support/cluster.ts";
import { waitFor } from "../../support/wait-for.ts";
import { MARKS, PIN, type Scenario, type Tool } from "./scenario.ts";

export interface Trial {
  scenario: Scenario;
  before: KubeObject[];
  report: PlanReport;
  after: ReadonlyMap<string, KubeObject>;
  mismatches: Mismatch[];
}

/** How long a cluster that disagrees with a plan may stand still before that counts as its last word. */
const PATIENCE_MS = 60_000;
const LISTS = ["deleted", "stuck", "kept", "orphaned"] as const;

export async function editLive(cluster: Cluster, { name: home, edits, tenants }: Scenario, tool: Tool): Promise<void> {
  const { key, keeps, others } = MARKS[tool];
  for (const tenant of tenants)
    await waitFor(() => cluster.client.discovery.refresh().then(() => cluster.apply(tenant)));
  for (const { manifest, edit } of edits) {
    const { namespaced } = await cluster.client.discovery.resolve(manifest);
    const live = await cluster.get({
      ...manifest,
      metadata: { ...manifest.metadata, namespace: namespaced ? home : undefined },
    });
    const set = (metadata: object) => cluster.client.patch(live, { merge: { metadata } });
    const dependent = (more = {}) =>
      cluster.client.create(
        object("v1", "ConfigMap", {
          namespace: home,
          name: `${live.metadata.name}-child`,
          ownerReferences: [ownerReference(live)],
          ...more,
        }),
      );
    if (edit === "mark" || edit === "misspell" || edit === "unmark")
      await set({ annotations: { [key]: { mark: keeps, misspell: others[0], unmark: null }[edit] } });
    else if (edit === "disown")
      await set({ annotations: { "meta.helm.sh/release-name": null, "argocd.argoproj.io/tracking-id": null } });
    else if (edit === "pin") await set({ finalizers: [...(live.metadata.finalizers ?? []), PIN] });
    else if (edit === "dependent") await dependent();
    else if (edit === "pinned dependent") await dependent({ finalizers: [PIN] });
    else if (edit === "delete") await cluster.remove(live).then(() => cluster.gone(live));
  }
}

/** Sends a deletion through the collector's queue, which has then seen all that came before. */
async function flush(cluster: Cluster): Promise<void> {
  const name = cluster.unique("flush");
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", uid: name }];
  await cluster.gone(
    await cluster.client.create(object("v1", "ConfigMap", { namespace: "default", name, ownerReferences }) as any),
  );
}

const isOf =
  ({ name }: Scenario) =>
  ({ kind, metadata }: KubeObject) =>
    kind !== "Event" &&
    kind !== "Application" &&
    new RegExp(`(^|\\.)${name}(-|$)`).test(metadata.namespace ?? metadata.name) &&
    kind !== "APIService";

/** Gives the cluster once two rounds in a row have changed nothing and `agrees` does, or once nothing has changed for `PATIENCE_MS`. */
function settle(cluster: Cluster, scenarios: Scenario[], agrees: (snapshot: Snapshot) => boolean): Promise<Snapshot> {
  let [last, changed] = ["", Date.now()];
  return waitFor(
    async () => {
      await flush(cluster);
      const snapshot = await takeSnapshot(cluster.client);
      const objects = scenarios.flatMap((scenario) => snapshot.objects.filter(isOf(scenario)));
      const now = JSON.stringify(
        objects.map(({ metadata: m }) => [m.uid, m.deletionTimestamp, m.finalizers, m.ownerReferences]),
      );
      if (now !== last) return void ([last, changed] = [now, Date.now()]);
      const isUnswept = (one: KubeObject) =>
        one.kind === "Namespace" && isTerminating(one) && conditionsOf(one).length === 0;
      return (Date.now() - changed > PATIENCE_MS || (!objects.some(isUnswept) && agrees(snapshot))) && snapshot;
    },
    { timeout: 10 * 60_000, interval: 1000, message: "the cluster to settle" },
  );
}

/** The settled cluster, as a job with no credentials would get it: saved, and opened again. */
export async function savedSnapshot(cluster: Cluster, scenarios: Scenario[]): Promise<Snapshot> {
  await settle(cluster, scenarios, () => true);
  const text = [...formatSnapshot(await takeSnapshot(cluster.client, { allReleases: true }))].join("");
  return openSnapshot(JSON.parse(text), "snapshot");
}

/** `compare`, and also: what the plan is certain stays is still alive, and so is whatever it does not delete. */
export function mismatchesOf({ report, before }: Pick<Trial, "report" | "before">, after: Trial["after"]): Mismatch[] {
  const isAlive = (uid = "") => after.has(uid) && !isTerminating(after.get(uid)!);
  const claims = report.orphaned.filter(({ object: { kind } }) => kind === "PersistentVolumeClaim");
  const lost = [...report.kept, ...claims].filter(
    (entry) => entry.confidence === "certain" && !isAlive(entry.object.uid),
  );
  const orphaned = report.orphaned.filter((entry) => !claims.includes(entry));
  return [
    ...compare({ ...report, orphaned }, { before, after, refused: new Set(), named: new Set() }),
    ...lost.map((entry): Mismatch => ({ type: "wrong certain", text: `${describe(entry.object)} was not kept` })),
  ];
}

/** Waits for the end of what was planned on `snapshot`, and compares. */
export async function judge(
  cluster: Cluster,
  snapshot: Snapshot,
  planned: Pick<Trial, "scenario" | "report">[],
): Promise<Trial[]> {
  const trials = planned.map((one) => ({ ...one, before: snapshot.objects.filter(isOf(one.scenario)) }));
  const byUid = ({ objects }: Snapshot) => new Map(objects.map((one) => [one.metadata.uid, one]));
  const agrees = (now: Snapshot) => trials.every((trial) => mismatchesOf(trial, byUid(now)).length === 0);
  const after = byUid(
    await settle(
      cluster,
      planned.map(({ scenario }) => scenario),
      agrees,
    ),
  );
  return trials.map((trial) => ({ ...trial, after, mismatches: mismatchesOf(trial, after) }));
}

/** For each list of the plans: how many entries it had, and how many of them were certain. */
export function tally(trials: Trial[]): Record<string, { entries: number; certain: number }> {
  return Object.fromEntries(
    LISTS.map((list) => {
      const entries = trials.flatMap(({ report }) => report[list] as { confidence: string }[]);
      return [
        list,
        { entries: entries.length, certain: entries.filter(({ confidence }) => confidence === "certain").length },
      ];
    }),
  );
}

/** All that it takes to understand a mismatch. */
export function account({ scenario, report, mismatches }: Trial): string {
  const brief = ({ kind, metadata }) => `${kind} ${metadata.name} ${JSON.stringify(metadata.annotations ?? {})}`;
  return [
    `seed ${scenario.seed}: ${scenario.next ? "change" : "uninstall"}, ${scenario.policy}`,
    ...mismatches.map(({ type, text }) => `  ${type}: ${text}`),
    ...scenario.manifests.map(
      (one) => `  had ${brief(one)}: ${scenario.edits.find(({ manifest }) => manifest === one)?.edit}`,
    ),
    ...(scenario.next ?? []).map((one) => `  next ${brief(one)}`),
    ...LISTS.map(
      (list) =>
        `  ${list}: ${report[list].map((e) => e.object.name + (e.confidence === "likely" ? "?" : "")).join(" ")}`,
    ),
  ].join("\n");
}
