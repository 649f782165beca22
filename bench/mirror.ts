// How soon a change to one of 1,000 sources reaches its copy, between two control planes.
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { MIRROR } from "../src/model/mirror.ts";
import { defineKind } from "../src/model/object.ts";
import { Informers } from "../src/runtime/informer.ts";
import { stderrLogger } from "../src/runtime/logger.ts";
import { waitFor } from "../src/testing/index.ts";
import { startCluster, type Cluster } from "../test/support/cluster.ts";
import { inParallel, isReady, percentile, range, round, setUp, withCluster } from "./support.ts";

const [SOURCES, SECRETS, CHANGES] = [1000, 20, 100];
const TIMEOUT_MS = 600_000;
const SECRET = { apiVersion: "v1", kind: "Secret" };

async function measure(hub: Cluster, member: Cluster) {
  const bench = await setUp(member);
  const { name, namespace } = bench;
  const Source = await hub.defineCrd({ kind: "Source" });
  const Copy = defineKind<{ spec: { size: number } }>(bench.App.apiVersion, bench.App.kind);
  const sourceAt = (index: number) => ({ ...Source, namespace, name: `source-${index}` });
  await hub.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
  await inParallel(range(SECRETS), (n) =>
    hub.apply({ ...SECRET, metadata: { name: `login-${n}` }, stringData: { n: `${n}` } }, namespace),
  );
  await inParallel(range(SOURCES), (n) =>
    hub.client.create({
      ...Source,
      metadata: { namespace, name: sourceAt(n).name },
      spec: { size: 1, login: `login-${n % SECRETS}` },
    }),
  );
  await member.apply(
    { ...SECRET, metadata: { name: "hub" }, stringData: { kubeconfig: readFileSync(hub.kubeconfig, "utf8") } },
    namespace,
  );

  const operator = await bench.operator("--no-leader-election");
  const since = (began: number) => performance.now() - began;
  const started = performance.now();
  await member.apply({
    ...MIRROR,
    metadata: { name, labels: { bench: name } },
    spec: {
      source: { ...Source, kubeconfigSecretRef: { namespace, name: "hub" } },
      copy: Copy,
      companions: [{ ...SECRET, name: "$(.spec.login)" }],
      deletionPolicy: "Delete",
    },
  });
  const isComplete = async () => {
    const status = (await member.client.get({ ...MIRROR, name }))?.status;
    return status?.copies === SOURCES && isReady({ ...status });
  };
  await waitFor(isComplete, { timeout: TIMEOUT_MS });
  const firstCopy = since(started);

  const changes = new EventEmitter();
  const copies = new Informers(member.client, stderrLogger).subscribe(
    Copy,
    {},
    { reads: "all", onChange: (_, copy) => copy?.spec.size === 2 && changes.emit(copy.metadata.name) },
  );
  await waitFor(() => copies.synced);
  const times = [];
  for (const index of range(CHANGES)) {
    const source = sourceAt((index * SOURCES) / CHANGES);
    const began = performance.now();
    const arrived = once(changes, source.name, { signal: AbortSignal.timeout(TIMEOUT_MS) }).then(() => since(began));
    await hub.client.patch(source, { merge: { spec: { size: 2 } } });
    times.push(await arrived);
  }
  copies.close();

  const deleted = performance.now();
  await member.remove({ ...MIRROR, name });
  await member.gone({ ...MIRROR, name }, TIMEOUT_MS);
  const result = {
    sources: SOURCES,
    "change, median ms": round(percentile(times, 0.5), 1),
    "change, p99 ms": round(percentile(times, 0.99), 1),
    "copy all, s": round(firstCopy / 1000, 1),
    "tear down all, s": round(since(deleted) / 1000, 1),
    "peak MB": operator.peakMb(),
  };
  await operator.stop();
  return result;
}

export async function run(): Promise<void> {
  await withCluster(async (member) => {
    const hub = await startCluster({ controllerManager: false });
    try {
      console.table([await measure(hub, member)]);
    } finally {
      await hub.stop();
    }
  });
}
