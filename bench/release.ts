// How soon a held target goes after its last dependent, and what holding costs.
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, isReady, observe, percentile, range, round, setUp, withCluster } from "./support.ts";

/** Targets that are guarded already, of which the first `held` are being deleted. Dependents point at them by a field. */
async function setUpHeldTargets(
  cluster: Cluster,
  { targets, dependents, held }: { targets: number; dependents: number; held: number },
) {
  const bench = await setUp(cluster);
  const { App, Thing, namespace } = bench;
  await inParallel(range(targets), (index) => bench.create(App, `app-${index}`, { finalizers: [bench.finalizer] }));
  await inParallel(range(dependents), (index) =>
    cluster.client.create({ ...Thing, metadata: { namespace, name: `thing-${index}` }, spec: { app: `app-${index}` } }),
  );
  await bench.rule({ dependents: [{ ...Thing, match: { fields: { ".spec.app": "$(name)" } } }] });
  const operator = await bench.operator("--no-leader-election");
  await bench.status(isReady);
  await inParallel(range(held), (index) => bench.remove(App, `app-${index}`));
  await bench.status(({ heldTargets }) => heldTargets === held);
  return { ...bench, operator, apps: await observe(cluster, App) };
}

/** The time from a dependent's DELETE until its target is gone. Each is replaced, so that there are always 100 dependents. */
async function latency(cluster: Cluster, targets: number) {
  const bench = await setUpHeldTargets(cluster, { targets, dependents: 100, held: 100 });
  const times = [];
  for (const index of range(100)) {
    const began = performance.now();
    await bench.remove(bench.Thing, `thing-${index}`);
    await bench.apps.until(({ left }) => left === targets - index - 1);
    times.push(performance.now() - began);
    await bench.create(bench.Thing, `other-${index}`);
  }
  bench.apps.close();
  await bench.operator.stop();
  return {
    targets,
    dependents: 100,
    "median ms": round(percentile(times, 0.5), 1),
    "p99 ms": round(percentile(times, 0.99), 1),
  };
}

/** 100 targets are freed at once among 10,000 dependents, which a consistent read has to go through. */
async function manyDependents(cluster: Cluster) {
  const bench = await setUpHeldTargets(cluster, { targets: 100, dependents: 10_000, held: 100 });
  const listing = performance.now();
  await cluster.client.list(bench.Thing, { namespace: bench.namespace });
  const [oneList, auditPosition, began] = [
    performance.now() - listing,
    bench.operator.auditPosition(),
    performance.now(),
  ];
  await inParallel(range(100), (index) => bench.remove(bench.Thing, `thing-${index}`));
  await bench.apps.until(({ left }) => left === 0);
  const seconds = (performance.now() - began) / 1000;
  bench.apps.close();
  await bench.operator.stop();
  const pages = (await bench.operator.requests(auditPosition)).filter(
    ({ verb, resource }) => verb === "list" && resource === "things",
  );
  return {
    freed: 100,
    dependents: 10_000,
    "one list s": round(oneList / 1000),
    "all gone s": round(seconds),
    lists: pages.length / 10,
  };
}

/** The whole life of 1,000 targets: guarded, deleted, held, and released when their dependents go. */
async function wholeLife(cluster: Cluster) {
  const bench = await setUp(cluster);
  const { App, Thing } = bench;
  const all = range(1000);
  await inParallel(all, (index) => bench.create(App, `app-${index}`));
  await inParallel(all, (index) => bench.create(Thing, `thing-${index}`, { labels: { app: `app-${index}` } }));
  await bench.rule({ dependents: [{ ...Thing, match: { labels: { app: "$(name)" } } }] });
  const [apps, operator] = [await observe(cluster, App), await bench.operator("--no-leader-election")];
  await bench.status(isReady);
  await inParallel(all, (index) => bench.remove(App, `app-${index}`));
  await bench.status(({ heldTargets }) => heldTargets === all.length);
  await inParallel(all, (index) => bench.remove(Thing, `thing-${index}`));
  await apps.until(({ left }) => left === 0);
  await bench.status(({ targets }) => targets === 0);
  apps.close();
  await operator.stop();
  const requests = await operator.requests();
  const events = requests.filter(({ resource }) => resource === "events").length;
  return { "targets held, then released": all.length, "requests each": round(requests.length / all.length, 3), events };
}

export async function run(): Promise<void> {
  await withCluster(async (cluster) => {
    console.table([await latency(cluster, 1000), await latency(cluster, 10_000)]);
    console.table([await wholeLife(cluster)]);
    console.table([await manyDependents(cluster)]);
  });
}
