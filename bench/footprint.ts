// What the operator costs when it is large, busy or idle.
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, isReady, observe, range, round, setUp, withCluster } from "./support.ts";

const IDLE_SECONDS = 15;
const isWrite = ({ verb, resource }: { verb: string; resource?: string }) =>
  !["get", "list", "watch"].includes(verb) && resource !== "leases";

/** Memory and writes of an operator with leader election that restarts over guarded ConfigMaps, and then stays idle. */
async function idleAfterRestart(cluster: Cluster) {
  const bench = await setUp(cluster);
  const target = { apiVersion: "v1", kind: "ConfigMap" };
  await bench.rule({ target: { ...target, selector: { matchLabels: { app: "bench" } } }, dependents: [bench.Thing] });
  const rows = [];
  let made = 0;
  for (const size of [1000, 10_000, 100_000]) {
    await inParallel(range(size - made), (index) => {
      const metadata = {
        namespace: bench.namespace,
        name: `map-${made + index}`,
        labels: { app: "bench" },
        finalizers: [bench.finalizer],
      };
      return cluster.client.create({ ...target, metadata }, { metadataOnly: true });
    });
    made = size;
    const first = await bench.operator();
    await bench.status(({ targets }) => targets === size);
    const startCpu = first.cpuSeconds();
    await first.stop();
    const second = await bench.operator();
    await sleep(IDLE_SECONDS * 1000 + size / 10);
    const memory = { "peak MB": second.peakMb(), "then MB": second.nowMb() };
    await second.stop();
    rows.push({
      objects: size,
      "start CPU s": round(startCpu),
      ...memory,
      "writes but the Lease": (await second.requests()).filter(isWrite).length,
    });
  }
  return rows;
}

/** Memory while 10,000 targets are created and deleted, 1,000 at a time. */
async function churn(cluster: Cluster) {
  const bench = await setUp(cluster);
  await bench.rule({ dependents: [{ ...bench.Thing, match: { labels: { app: "$(name)" } } }] });
  const [apps, operator] = [await observe(cluster, bench.App), await bench.operator("--no-leader-election")];
  const after: Record<string, number> = {};
  for (const batch of range(10)) {
    const names = range(1000).map((index) => `app-${batch}-${index}`);
    await inParallel(names, (name) => bench.create(bench.App, name));
    await apps.until(({ guarded }) => guarded === names.length);
    await inParallel(names, (name) => bench.remove(bench.App, name));
    await apps.until(({ left }) => left === 0);
    if (batch % 2 === 1) after[`MB after ${batch + 1},000`] = operator.nowMb();
  }
  apps.close();
  await operator.stop();
  return after;
}

/** Each rule guards 20 of 2,000 objects of one kind, so the work grows with the rules. */
async function manyRules(cluster: Cluster, rules: number) {
  const bench = await setUp(cluster);
  await inParallel(range(2000), (index) =>
    bench.create(bench.App, `app-${index}`, { labels: { team: `${index % 100}` } }),
  );
  const names = range(rules).map((index) => `${bench.name}-${index}`);
  const dependents = [{ ...bench.Thing, match: { labels: { app: "$(name)" } } }];
  await inParallel(range(rules), (team) =>
    bench.rule({ target: { ...bench.App, selector: { matchLabels: { team: `${team}` } } }, dependents }, names[team]),
  );
  const operator = await bench.operator("--no-leader-election");
  for (const name of names) await bench.status((status) => isReady(status) && status.targets === 20, name);
  const cost = { rules, "CPU s": round(operator.cpuSeconds()), "peak MB": operator.peakMb() };
  await operator.stop();
  return { ...cost, requests: (await operator.requests()).length };
}

export async function run(): Promise<void> {
  await withCluster(async (cluster) => {
    console.table([await churn(cluster)]);
    console.table([await manyRules(cluster, 10), await manyRules(cluster, 100)]);
    console.table(await idleAfterRestart(cluster));
  });
}
