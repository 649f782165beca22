// Installs generated charts with the real Helm, previews an uninstall or an upgrade, does it, and compares.
import pLimit from "p-limit";
import { planUninstall } from "../../../src/analysis/plan/uninstall.ts";
import { previewChange, releaseSubject } from "../../../src/inspect/change.ts";
import { readManifests } from "../../../src/kube/manifests/read.ts";
import { Graph } from "../../../src/model/graph.ts";
import { findRelease } from "../../../src/model/helm.ts";
import { scratch } from "../../support/cli.ts";
import type { Cluster } from "../../support/cluster.ts";
import { helm, writeChart } from "../../support/helm.ts";
import { scenarioOf, type Scenario } from "./scenario.ts";
import { editLive, judge, savedSnapshot, type Trial } from "./trial.ts";

export async function runHelmTrials(cluster: Cluster, seeds: number[]): Promise<Trial[]> {
  const scenarios = seeds.map((seed) => scenarioOf(seed, "helm"));
  const each = <T>(work: (scenario: Scenario) => Promise<T>) => pLimit(4).map(scenarios, work);
  await each(async (scenario) => {
    const { name, manifests, crds } = scenario;
    await helm(cluster, ["install", name, writeChart(manifests, crds), "-n", name, "--create-namespace"]);
    await editLive(cluster, scenario, "helm");
  });

  const snapshot = await savedSnapshot(cluster, scenarios);
  const planned = await each(async (scenario) => {
    const { name, next, crds, policy } = scenario;
    const release = findRelease(snapshot.helmReleases, { namespace: name, name })!;
    if (!next) {
      const report = planUninstall(new Graph(snapshot), release, policy);
      await helm(cluster, ["uninstall", name, "-n", name, `--cascade=${policy.toLowerCase()}`]);
      return { scenario, report };
    }
    const chart = writeChart(next, crds);
    const rendered = scratch().write(`${name}.yaml`, await helm(cluster, ["template", name, chart, "-n", name]));
    const report = previewChange(snapshot, releaseSubject(release), await readManifests([rendered]), true);
    await helm(cluster, ["upgrade", name, chart, "-n", name, "--force-conflicts", "--take-ownership"]);
    return { scenario, report };
  });
  return judge(cluster, snapshot, planned);
}
