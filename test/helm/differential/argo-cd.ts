// Has the real Argo CD sync generated manifests, previews the next commit, has it synced, and compares.
import { deployerSubject, previewChange } from "../../../src/inspect/change.ts";
import { Graph } from "../../../src/model/graph.ts";
import { APPLICATION, ARGO_NAMESPACE, IN_CLUSTER, startArgoCd } from "../../support/argo-cd.ts";
import { object } from "../../support/cases-kit.ts";
import type { Cluster } from "../../support/cluster.ts";
import { waitFor } from "../../support/wait-for.ts";
import { scenarioOf } from "./scenario.ts";
import { editLive, judge, savedSnapshot, type Trial } from "./trial.ts";

const TIMEOUT_MS = 300_000;

export async function runArgoTrials(cluster: Cluster, seeds: number[]): Promise<Trial[]> {
  const scenarios = seeds.map((seed) => scenarioOf(seed, "argo"));
  const names = scenarios.map(({ name }) => name);
  const argo = await startArgoCd(cluster);
  const all = (isDone: (application: any) => boolean) =>
    waitFor(async () => (await cluster.client.list(APPLICATION)).every(isDone), {
      timeout: TIMEOUT_MS,
      message: argo.logs,
    });
  try {
    const first = await argo.commit(Object.fromEntries(scenarios.map(({ name, manifests }) => [name, manifests])));
    for (const { name, policy } of scenarios) {
      const syncOptions = policy === "Foreground" ? [] : [`PrunePropagationPolicy=${policy.toLowerCase()}`];
      const spec = {
        destination: { server: IN_CLUSTER, namespace: name },
        syncPolicy: { automated: { prune: true }, syncOptions },
      };
      await cluster.apply([object("v1", "Namespace", { name }), argo.application(name, {}, spec)]);
    }
    await argo.synced(names, first, TIMEOUT_MS);
    await Promise.all(scenarios.map((scenario) => editLive(cluster, scenario, "argo")));
    await Promise.all(names.map((name) => argo.refresh(name)));
    await all(({ metadata }) => !metadata.annotations?.["argocd.argoproj.io/refresh"]);

    const snapshot = await savedSnapshot(cluster, scenarios);
    const graph = new Graph(snapshot);
    const planned = scenarios.map((scenario) => {
      const subject = deployerSubject(
        graph,
        graph.find({ ...APPLICATION, namespace: ARGO_NAMESPACE, name: scenario.name })!,
      );
      const loaded = scenario.next!.map((manifest) => ({ manifest, file: "next", line: 1 }));
      return { scenario, report: previewChange(snapshot, subject, loaded, true) };
    });
    const second = await argo.commit(Object.fromEntries(scenarios.map(({ name, next }) => [name, next!])));
    await Promise.all(names.map((name) => argo.refresh(name, "hard")));
    // A sync whose prune hangs never ends, so it is enough that it has reported on its objects.
    await all(
      ({ status: { operationState } }) =>
        operationState.syncResult?.revision === second && operationState.syncResult.resources,
    );
    return await judge(cluster, snapshot, planned);
  } finally {
    await argo.stop();
  }
}
