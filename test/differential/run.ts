// Builds many random graphs on one control plane, plans a delete in each, makes them for real, and compares.
import { plan, type PlanReport } from "../../src/analysis/plan/index.ts";
import { hasStatus } from "../../src/kube/errors.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { objectPath } from "../../src/kube/url.ts";
import { Graph } from "../../src/model/graph.ts";
import type { Propagation } from "../../src/model/marks.ts";
import { isTerminating, refOf, type KubeObject } from "../../src/model/object.ts";
import { guard } from "../../src/model/rules/guard.ts";
import { rulesIn, viewOfGraph } from "../../src/model/rules/in-graph.ts";
import type { Cluster } from "../support/cluster.ts";
import { compare, type Mismatch } from "./compare.ts";
import { isNamespaced, scenarioOf, type Scenario } from "./scenario.ts";
import { settle, type Objects } from "./settle.ts";
import { AWAY, HOME, KEEPERS, KINDS, SPECS, startStage } from "./stage.ts";

export interface Trial {
  scenario: Scenario;
  before: KubeObject[];
  after: (KubeObject | undefined)[];
  report: PlanReport;
  mismatches: Mismatch[];
}

/** As kubectl deletes: once, and whatever state the object is in. Answers whether admission let it through. */
async function send({ client }: Cluster, object: KubeObject, propagationPolicy: Propagation): Promise<boolean> {
  const path = objectPath(await client.discovery.resolve(object), object.metadata);
  try {
    await client.request("DELETE", path, { body: { propagationPolicy } });
    return true;
  } catch (error) {
    if (!hasStatus(error, 404, 422)) throw error;
    return error.status === 404;
  }
}

async function build({ client }: Cluster, { members }: Scenario): Promise<KubeObject[]> {
  const home = members[0]!.kind === "Namespace" ? members[0]!.name : HOME;
  const made: KubeObject[] = [];
  for (const { name, kind, away, keeper, carries, labels, annotations } of members) {
    const { finalizer, manager } = keeper ? KEEPERS[keeper] : { finalizer: undefined, manager: undefined };
    const namespace = isNamespaced(kind) ? (away ? AWAY : home) : undefined;
    const metadata = { name, namespace, labels, annotations, finalizers: [finalizer ?? [], carries ?? []].flat() };
    made.push(await client.create({ ...KINDS[kind], metadata, spec: SPECS[kind] }, { fieldManager: manager }));
  }
  for (const [index, { owners }] of members.entries()) {
    const ownerReferences = owners.map(({ member, blocks, flaw }) => {
      const { apiVersion, kind, name, uid } = refOf(made[member]!);
      return {
        apiVersion: flaw === "unserved-version" ? `${apiVersion}beta9` : apiVersion,
        kind,
        name,
        uid: flaw === "stale-uid" ? `former-${uid}` : uid,
        blockOwnerDeletion: blocks,
      };
    });
    if (owners.length === 0) continue;
    // A flawed reference on an earlier member may already have set off a cascade that took this one.
    await client.patch(refOf(made[index]!), { merge: { metadata: { ownerReferences } } }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  return made;
}

function isGuarded(graph: Graph): boolean {
  return rulesIn(graph).every(({ rule }) => {
    const view = viewOfGraph(rule, graph);
    return graph.ofKind(rule.target).every((target) => {
      const { add, remove } = guard(rule, target, view);
      return isTerminating(target) || add.length + remove.length === 0;
    });
  });
}

export async function runTrials(seeds: number[]): Promise<Trial[]> {
  const scenarios = seeds.map(scenarioOf);
  const runs = new Set(scenarios.filter((s) => s.unknownRuns).flatMap((s) => s.members.map(({ name }) => name)));
  const cluster = await startStage();
  try {
    const built = await Promise.all(scenarios.map((scenario) => build(cluster, scenario)));
    let graph!: Graph;
    const prepare = () =>
      settle(
        cluster,
        ({ metadata }) => runs.has(metadata.name),
        async () => isGuarded((graph = new Graph(await takeSnapshot(cluster.client)))),
      );
    await prepare();
    await Promise.all(
      scenarios.flatMap(({ members }, n) =>
        members.flatMap(({ deletedEarlier }, index) =>
          deletedEarlier ? send(cluster, built[n]![index]!, deletedEarlier) : [],
        ),
      ),
    );
    await prepare();

    const planned = scenarios.map((scenario, n) => {
      const current = (objects: KubeObject[]) => objects.flatMap(({ metadata }) => graph.byUid(metadata.uid) ?? []);
      const targets = current(scenario.targets.map((index) => built[n]![index]!));
      const report = plan(graph, targets.map(refOf), { cascade: scenario.cascade });
      const named = new Set(targets.map(({ metadata }) => metadata.uid));
      return { scenario, targets, report, named, before: current(built[n]!), refused: new Set<string>() };
    });
    await Promise.all(
      planned.map(async ({ scenario, targets, refused }) => {
        for (const target of targets)
          if (!(await send(cluster, target, scenario.cascade))) refused.add(target.metadata.uid);
      }),
    );
    const agrees = (after: Objects) => planned.every((one) => compare(one.report, { ...one, after }).length === 0);
    const after = await settle(cluster, ({ metadata }) => runs.has(metadata.name), agrees);
    return planned.map((one) => ({
      ...one,
      after: one.before.map(({ metadata }) => after.get(metadata.uid)),
      mismatches: compare(one.report, { ...one, after }),
    }));
  } finally {
    await cluster.stop();
  }
}

export function tally(trials: Trial[]) {
  const mismatches = trials.flatMap((trial) => trial.mismatches);
  const of = (list: "deleted" | "stuck" | "orphaned" | "refused") => {
    const entries = trials.flatMap(({ report }) => report[list] as { confidence: string }[]);
    return { entries: entries.length, certain: entries.filter(({ confidence }) => confidence === "certain").length };
  };
  const lists = { deleted: of("deleted"), stuck: of("stuck"), orphaned: of("orphaned"), refused: of("refused") };
  const sum = (field: "entries" | "certain") => Object.values(lists).reduce((total, list) => total + list[field], 0);
  return {
    wrongCertain: mismatches.filter(({ type }) => type === "wrong certain").length,
    unlisted: mismatches.filter(({ type }) => type === "unlisted").length,
    certainShare: sum("certain") / sum("entries"),
    lists,
  };
}

/** All that it takes to understand a mismatch. */
export function account({ scenario, before, after, report, mismatches }: Trial): string {
  const state = (object: KubeObject | undefined) => {
    if (!object) return "gone";
    const { deletionTimestamp, finalizers = [], ownerReferences = [] } = object.metadata;
    const owners = ownerReferences.map(
      (o) =>
        `${o.name}${o.blockOwnerDeletion ? "!" : ""}${o.uid.startsWith("former") ? "(stale)" : ""}${o.apiVersion.endsWith("beta9") ? "(unserved)" : ""}`,
    );
    return `${deletionTimestamp ? "terminating" : "live"} [${finalizers.join()}] owners [${owners.join()}]`;
  };
  const lists = (["deleted", "stuck", "orphaned", "refused"] as const).map(
    (list) => `  ${list}: ${report[list].map((e) => e.object.name + (e.confidence === "likely" ? "?" : "")).join(" ")}`,
  );
  return [
    `seed ${scenario.seed}: ${scenario.cascade} delete of ${scenario.targets.join(", ")}`,
    ...mismatches.map(({ type, text }) => `  ${type}: ${text}`),
    ...before.map((object, index) => {
      const { namespace = "", name, labels = {}, annotations = {} } = object.metadata;
      const marks = [...Object.keys({ ...labels, ...annotations }), labels.awaits ?? ""].join(" ");
      return `  ${object.kind} ${namespace}/${name} ${marks}: ${state(object)} => ${state(after[index])}`;
    }),
    ...lists,
  ].join("\n");
}
